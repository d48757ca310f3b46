//! Finds an error that dsh itself logged, printed or showed.

use std::sync::LazyLock;

use medic_core::diagnose::provider::find_body;
use medic_core::evidence::Failure;
use medic_store::logs;
use regex_lite::Regex;

use super::pattern::pattern;

/// What dsh's Web UI shows before an error.
const UI_LABELS: [&str; 4] = ["This turn failed", "本轮运行失败", "Failure reason:", "失败原因："];

/// The last such error in `text`.
pub(super) fn find(text: &str) -> Option<Failure> {
    logged(text).or_else(|| printed(text)).or_else(|| shown_in_ui(text))
}

/// A line of a session's log.
fn logged(text: &str) -> Option<Failure> {
    text.lines().rev().filter(|line| line.starts_with("{\"type\":\"")).find_map(logs::failure_in)
}

/// A headless run prints `dsh: CODE: message`.
fn printed(text: &str) -> Option<Failure> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([A-Z][A-Z0-9_]+): "));
    text.rmatch_indices("dsh: ").find_map(|(at, label)| {
        let rest = &text[at + label.len()..];
        let code = CODE.captures(&rest[..rest.bytes().take(80).take_while(u8::is_ascii).count()])?;
        let (message, _) = split_message(&rest[code[0].len()..]);
        Some(Failure { code: code[1].into(), message: message.into(), ..Failure::default() })
    })
}

/// dsh's Web UI shows a label, the message and the code. A copy has them on separate lines, or joined on one.
fn shown_in_ui(text: &str) -> Option<Failure> {
    let start = UI_LABELS.iter().filter_map(|label| Some(text.rfind(label)? + label.len())).max()?;
    let (line, rest) = split_message(text[start..].trim_start_matches([':', '：']).trim_start());
    let failure = |code: &str, message: &str| {
        Some(Failure { code: code.into(), message: message.trim().into(), ..Failure::default() })
    };
    let next_line = rest.trim_start().lines().next().unwrap_or_default();
    if is_code(next_line) {
        return failure(next_line, line);
    }
    let (message, last_word) = line.split_at(line.trim_end_matches(is_code_char).len());
    if !is_code(last_word) {
        return failure("", line);
    }
    // A message can end in a code of its own, as in `Error: connect ECONNREFUSED`. That code stays in the message.
    let ends_in_own_code = message.ends_with(' ') && !message.ends_with(". ") && message.split(' ').count() != 2;
    failure(last_word, if ends_in_own_code { line } else { message })
}

fn is_code(word: &str) -> bool {
    word.len() >= 4 && word.starts_with(char::is_uppercase) && word.chars().all(is_code_char)
}

fn is_code_char(c: char) -> bool {
    c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'
}

/// Splits `text` after its first line. If a body begins on that line and runs on, the split comes after the body.
fn split_message(text: &str) -> (&str, &str) {
    let mut end = text.find('\n').unwrap_or(text.len());
    if let Some(body) = find_body(text)
        && body.start < end
    {
        end = end.max(body.start + body.text.len());
    }
    text.split_at(end)
}
