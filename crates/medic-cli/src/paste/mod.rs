//! Finds the failure in what people paste, and leaves out the text around it.

mod body;
mod exchange;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::LazyLock;

use exchange::Exchange;
use medic_core::cause::Cause;
use medic_core::diagnose::Context;
use medic_core::diagnose::provider::embedded_error;
use medic_core::evidence::{Ending, Evidence, Failure, Wire};
use medic_core::redact::Redactor;
use medic_core::verdict::Verdict;
use medic_store::logs;
use regex_lite::Regex;

/// Text with no known shape is tried line by line, this far from its end.
const MAX_LINES_TRIED: usize = 200;
/// What dsh's Web UI shows before an error.
const UI_LABELS: [&str; 4] = ["This turn failed", "本轮运行失败", "Failure reason:", "失败原因："];
/// One of these ends a whole reply in each API.
const STREAM_ENDS: [&str; 5] =
    ["[DONE]", "message_stop", "response.completed", "\"finish_reason\":\"", "\"finishReason\""];
const CAP_REASONS: [&str; 3] =
    ["\"finish_reason\":\"length\"", "\"stop_reason\":\"max_tokens\"", "\"reason\":\"max_output_tokens\""];
const REPLY_MEMBERS: [&str; 4] = ["\"choices\"", "\"candidates\"", "\"stop_reason\"", "\"output\""];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants, and tests compile them")
}

/// `None` when the text shows a request that succeeded.
pub(crate) fn diagnose(text: &str, context: &Context<'_>, redactor: &Redactor) -> Option<Verdict> {
    let text = tidy(text);
    let Exchange { wire, error } = exchange::read(&text);
    let judge = |ending, wire: Option<Wire>| {
        let evidence = Evidence { ending, wire, ..Evidence::default() };
        medic_core::diagnose::diagnose(&evidence, context).map(|diagnosed| diagnosed.verdict)
    };
    if wire.status.is_some() || wire.proxy_status.is_some() || error.is_some() {
        let ending = ending_of(&wire, error.map(|message| redactor.mask(&message)));
        return judge(ending, Some(Wire { body: redactor.mask(&wire.body), ..wire }));
    }
    // A command that was pasted with its output names the key and the host.
    let request = (!wire.request_headers.is_empty() || !wire.url.is_empty()).then_some(wire);
    let judge_report = |failure: Failure| {
        judge(
            Ending::Failed { failure: Failure { message: redactor.mask(&failure.message), ..failure } },
            request.clone(),
        )
    };
    let judge_words = |message: &str| judge_report(Failure { message: message.into(), ..Failure::default() });
    if let Some(failure) = reported_by_dsh(&text) {
        return judge_report(failure);
    }
    let text = exchange::without_commands(&text);
    if let Some(found) = body::find(&text) {
        let is_reply = found.is_stream || REPLY_MEMBERS.iter().any(|member| found.text.contains(member));
        if is_reply && found.status.is_none() && embedded_error(found.text).is_none() {
            let wire = Wire { status: Some(200), body: found.text.into(), ..Wire::default() };
            return judge(ending_of(&wire, None), Some(wire));
        }
        let message = embedded_error(found.text).unwrap_or(found.text).into();
        let verdict = judge_report(Failure { message, status: found.status, ..Failure::default() });
        // The braces may be part of a sentence, or of a stack trace.
        if verdict.as_ref().is_some_and(|verdict| verdict.cause != Cause::Unknown) || found.text == text.trim() {
            return verdict;
        }
    }
    clearest(&text, judge_words)
}

/// The verdict of the paragraph or line that says most. A whole paragraph wins a tie, since errors get wrapped, and a
/// question comes last, since it is usually the user's own guess.
fn clearest(text: &str, judge: impl Fn(&str) -> Option<Verdict>) -> Option<Verdict> {
    let paragraphs = text.rsplit("\n\n").take(MAX_LINES_TRIED);
    let parts = paragraphs.chain(text.lines().rev().take(MAX_LINES_TRIED)).map(str::trim).filter(|it| !it.is_empty());
    let verdicts = parts.filter_map(|part| Some((part.ends_with(['?', '？']), judge(part)?)));
    let known = verdicts.filter(|(_, verdict)| verdict.cause != Cause::Unknown);
    let best = known.min_by_key(|(is_question, verdict)| (*is_question, Reverse(verdict.certainty)));
    best.map(|(_, verdict)| verdict).or_else(|| judge(text.trim()))
}

/// Undoes what terminals, editors and chat programs do to text: colour, line ends, indents, quoting and fences.
fn tidy(text: &str) -> String {
    let plain =
        anstream::adapter::strip_str(text).to_string().replace(['\u{a0}', '\u{3000}'], " ").replace('\u{feff}', "");
    // curl's progress meter ends its lines with a lone carriage return.
    let lines = || plain.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')).map(str::trim);
    // curl -v marks its request with `>` too, but never a response.
    let is_quoted = lines().any(|line| line.starts_with('>')) && !lines().any(|line| line.starts_with(['*', '<']));
    let unquoted = lines().map(|line| line.strip_prefix('>').filter(|_| is_quoted).map_or(line, str::trim_start));
    let mut tidied = String::with_capacity(plain.len());
    for line in unquoted {
        tidied.extend([if line.starts_with("```") { "" } else { line }, "\n"]);
    }
    tidied
}

/// How dsh would see an exchange end. `error` is curl's complaint.
fn ending_of(wire: &Wire, error: Option<String>) -> Ending {
    let failed =
        |code: &str, message| Ending::Failed { failure: Failure { code: code.into(), message, ..Failure::default() } };
    if error.is_some() || wire.status.is_none_or(|status| status >= 300) || embedded_error(&wire.body).is_some() {
        return failed("", error.unwrap_or_default());
    }
    let compact = wire.body.replace("\": \"", "\":\"");
    let has = |marks: &[&str]| marks.iter().any(|mark| compact.contains(mark));
    match () {
        () if has(&CAP_REASONS) => Ending::MaxTokens,
        () if body::is_stream(&wire.body) && !has(&STREAM_ENDS) => {
            failed("STREAM_CLOSED", "Stream ended without a final event".into())
        }
        () => Ending::Done,
    }
}

/// The last error that dsh itself printed, showed or logged.
fn reported_by_dsh(text: &str) -> Option<Failure> {
    static HEADLESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([A-Z][A-Z0-9_]+): "));
    let logged = text.lines().rev().filter(|line| line.starts_with("{\"type\":\"")).find_map(logs::failure_in);
    logged.or_else(|| {
        let printed = text.rmatch_indices("dsh: ").find_map(|(at, label)| {
            let rest = &text[at + label.len()..];
            let head = HEADLESS.captures(&rest[..rest.bytes().take(80).take_while(u8::is_ascii).count()])?;
            let (message, _) = body::message_at(&rest[head[0].len()..]);
            Some(Failure { code: head[1].into(), message: message.into(), ..Failure::default() })
        });
        printed.or_else(|| shown_in_ui(text))
    })
}

/// The page shows a label, the message and the code, which a copy runs together or puts on lines of their own.
fn shown_in_ui(text: &str) -> Option<Failure> {
    let start = UI_LABELS.iter().filter_map(|label| Some(text.rfind(label)? + label.len())).max()?;
    let (line, rest) = body::message_at(text[start..].trim_start_matches([':', '：']).trim_start());
    let is_code_char = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let is_code =
        |word: &&str| word.len() >= 4 && word.starts_with(char::is_uppercase) && word.chars().all(is_code_char);
    let attached = Some(&line[line.trim_end_matches(is_code_char).len()..]).filter(is_code);
    let apart = rest.trim_start().lines().next().filter(is_code);
    // An error can end in a code of its own, such as `connect ECONNREFUSED`, so a spaced word stays in the message.
    let glued = attached.filter(|_| apart.is_none()).and_then(|code| line.strip_suffix(code));
    let message = glued.filter(|rest| !rest.ends_with(' ') || rest.ends_with(". ") || rest.split(' ').count() == 2);
    Some(Failure {
        code: apart.or(attached).unwrap_or_default().into(),
        message: message.unwrap_or(line).trim().into(),
        ..Failure::default()
    })
}
