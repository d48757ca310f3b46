//! The text that the "Make a rule" button suggests: a part of the error that will repeat, and that other errors lack.

use medic_core::cause::Cause;
use medic_core::verdict::Verdict;

const MAX_CHARS: usize = 80;
/// The shortest part worth suggesting. It counts UTF-8 bytes, so three Chinese characters are enough.
const MIN_BYTES: usize = 8;
/// A suggestion never includes these. They surround a remark, or replace text that we masked or cut.
const BREAKS: [char; 7] = ['(', ')', '（', '）', '[', ']', '…'];
const PUNCTUATION: [char; 10] = [' ', ':', ',', '.', ';', '-', '：', '，', '。', '；'];
/// Words that a provider puts in all its errors.
const COMMON_WORDS: [&str; 27] = [
    "api",
    "code",
    "correlation",
    "error",
    "failed",
    "http",
    "id",
    "message",
    "redacted",
    "ref",
    "req",
    "request",
    "requestid",
    "status",
    "tid",
    "trace",
    "traceid",
    "type",
    "请求",
    "请求id",
    "请求失败",
    "请求编号",
    "请稍后再试",
    "请稍后重试",
    "错误",
    "错误码",
    "错误代码",
];
/// When the provider sent no message, the evidence has dsh's code and message after these words.
const REPORTED: &str = "dsh reported \"";

/// The error text that rules are matched against, as far as the verdict has kept it.
pub(crate) fn error_text(verdict: &Verdict) -> Option<&str> {
    // Rules don't apply to these causes.
    if matches!(verdict.cause, Cause::CompactionFailed | Cause::ToolTimeout | Cause::MachineSlept) {
        return None;
    }
    let evidence = &verdict.evidence.en;
    let dshs_message = || {
        let (_code, rest) = evidence.split_once(REPORTED)?.1.split_once(' ')?;
        Some(rest.split_once("\"; ").map_or(rest.trim_end_matches('"'), |(message, _)| message))
    };
    let socket_error = || evidence.split("; ").find(|fact| socket_code(fact).is_some());
    verdict.quote.as_deref().or_else(dshs_message).or_else(socket_error)
}

/// A code of Node's, such as `ECONNRESET` or `UND_ERR_SOCKET`.
fn socket_code(text: &str) -> Option<&str> {
    let is_code = |word: &&str| word.len() > "HTTP".len() && (word.starts_with('E') || word.contains('_'));
    text.split(|c: char| !c.is_ascii_uppercase() && c != '_').find(is_code)
}

/// The parts between numbers, ids and brackets. Chinese has no spaces, so an id ends where its ASCII ends.
fn stable_parts(text: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let (mut parts, mut part_start, mut word_start) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices().chain([(text.len(), ')')]).filter(|(_, c)| !is_in_word(*c)) {
        if text[word_start..at].contains(|c: char| c.is_ascii_digit()) {
            parts.push(&text[part_start..word_start]);
            part_start = at;
        }
        word_start = at + c.len_utf8();
        if BREAKS.contains(&c) {
            parts.push(&text[part_start..at]);
            part_start = word_start;
        }
    }
    parts
}

/// The length of a text without its common words.
fn distinctive_bytes(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !COMMON_WORDS.contains(&word.to_lowercase().as_str())).map(str::len).sum()
}

fn distinctive_part(error: &str) -> &str {
    let best = stable_parts(error).into_iter().rev().max_by_key(|part| distinctive_bytes(part));
    if let Some(best) = best
        && distinctive_bytes(best) >= MIN_BYTES
    {
        return best;
    }
    // The error has no distinctive words, so we keep its number. We stop at a bracket, which usually holds an id.
    error.split(BREAKS).find(|part| distinctive_bytes(part) > 0).unwrap_or(error)
}

/// Absent when no rule could match the failure.
pub(crate) fn rule_text(verdict: &Verdict) -> Option<String> {
    let error = error_text(verdict)?;
    let part = match socket_code(error) {
        Some(code) if verdict.quote.is_none() => code,
        // dsh's message is the same for every empty reply except for the status, so we keep the number.
        _ if verdict.quote.is_none() && verdict.evidence.en.starts_with("HTTP ") => error.split(['[', '…']).next()?,
        _ => distinctive_part(error),
    };
    let part: String = part.trim_matches(PUNCTUATION).chars().take(MAX_CHARS).collect();
    Some(part.trim_end().into())
}

#[cfg(test)]
mod tests {
    use medic_core::config::dsh::DshSettings;
    use medic_core::config::settings::Settings;
    use medic_core::diagnose::{Context, diagnose};
    use medic_core::evidence::{Ending, Evidence, Failure, Wire};
    use serde_json::{Value, json};

    use super::*;

    fn verdict(message: &str, wire: &Value, config: &Value) -> Verdict {
        let failure = Failure { code: "PI_AI_ERROR".into(), message: message.into(), ..Failure::default() };
        let body = wire["body"].as_str().unwrap_or_default().into();
        let wire = Some(Wire { body, ..serde_json::from_value(wire.clone()).unwrap() });
        let evidence = Evidence { ending: Ending::Failed { failure }, wire, ..Evidence::default() };
        let (dsh, settings) = (&DshSettings::default(), &Settings::read(config).0);
        diagnose(&evidence, &Context { dsh, settings, ..Context::default() }).unwrap().verdict
    }

    #[test]
    fn the_suggestion_is_distinctive_and_a_rule_with_it_matches() {
        let said = |words: &str| json!({ "status": 500, "body": json!({ "error": { "message": words } }).to_string() });
        let reset = json!({ "error": { "code": "ECONNRESET", "message": "read ECONNRESET" } });
        let cases = [
            ("", said("Pool 7 is being drained for maintenance (ref a1b2c3)"), "is being drained for maintenance"),
            ("", said("错误1302：当前分组上游负载已饱和"), "当前分组上游负载已饱和"),
            ("", said("渠道3已被管理员停用 (request id: 2026010212345)"), "已被管理员停用"),
            ("", said("错误1302 (request id: 2026010212345)"), "错误1302"),
            ("", said("E4711"), "E4711"),
            ("500 status code (no body)", json!({ "status": 500 }), "500 status code (no body)"),
            ("Connection error.", reset, "ECONNRESET"),
        ];
        for (message, wire, expected) in cases {
            assert_eq!(rule_text(&verdict(message, &wire, &Value::Null)).as_deref(), Some(expected));
            let config = json!({ "rules": [{ "match": expected, "cause": "gpu-fault" }] });
            assert_eq!(verdict(message, &wire, &config).cause, Cause::GpuFault, "{expected}");
        }
    }
}
