//! Gives a verdict on pasted text. We look for curl's output first, then for dsh's own error, then for a response body,
//! and last we try each paragraph and line.

use std::cmp::Reverse;

use medic_core::cause::Cause;
use medic_core::diagnose::Context;
use medic_core::diagnose::provider::{embedded_error, find_body, is_event_line};
use medic_core::evidence::{Ending, Evidence, Failure, Wire};
use medic_core::redact::Redactor;
use medic_core::verdict::Verdict;

use super::exchange::{self, Exchange};
use super::tidy::tidy;
use super::{command, dsh_error};

/// If the text has no known format, we try this many of its last lines.
const MAX_LINES_TRIED: usize = 200;
/// A status is looked for this many words before a body, as in `Error code: 429 - {…}`.
const MAX_WORDS_AFTER_STATUS: usize = 5;
/// One of these ends a whole reply in each API.
const STREAM_ENDS: [&str; 5] =
    ["[DONE]", "message_stop", "response.completed", "\"finish_reason\":\"", "\"finishReason\""];
const CAP_REASONS: [&str; 3] =
    ["\"finish_reason\":\"length\"", "\"stop_reason\":\"max_tokens\"", "\"reason\":\"max_output_tokens\""];
const REPLY_MEMBERS: [&str; 4] = ["\"choices\"", "\"candidates\"", "\"stop_reason\"", "\"output\""];

/// `None` when the text shows a request that succeeded.
pub(crate) fn diagnose(text: &str, context: &Context<'_>, redactor: &Redactor) -> Option<Verdict> {
    let text = tidy(text);
    let Exchange { wire, error } = exchange::read(&text);
    let verdict_on = |ending, wire: Option<Wire>| {
        let evidence = Evidence { ending, wire, ..Evidence::default() };
        medic_core::diagnose::diagnose(&evidence, context).map(|diagnosed| diagnosed.verdict)
    };
    if wire.status.is_some() || wire.proxy_status.is_some() || error.is_some() {
        let ending = ending_of(&wire, error.map(|message| redactor.mask(&message)));
        return verdict_on(ending, Some(Wire { body: redactor.mask(&wire.body), ..wire }));
    }
    // A pasted command gives us the key to mask and the hostname.
    let request = if wire.request_headers.is_empty() && wire.url.is_empty() { None } else { Some(wire) };
    let verdict_on_failure = |failure: Failure| {
        verdict_on(
            Ending::Failed { failure: Failure { message: redactor.mask(&failure.message), ..failure } },
            request.clone(),
        )
    };
    let verdict_on_message =
        |message: &str| verdict_on_failure(Failure { message: message.into(), ..Failure::default() });
    if let Some(failure) = dsh_error::find(&text) {
        return verdict_on_failure(failure);
    }
    let text = command::without_commands(&text);
    if let Some(found) = find_body(&text) {
        let status = status_at_end(&text[..found.start]);
        let is_reply = found.is_stream || REPLY_MEMBERS.iter().any(|member| found.text.contains(member));
        if is_reply && status.is_none() && embedded_error(found.text).is_none() {
            let wire = Wire { status: Some(200), body: found.text.into(), ..Wire::default() };
            return verdict_on(ending_of(&wire, None), Some(wire));
        }
        let message = embedded_error(found.text).unwrap_or(found.text).into();
        let verdict = verdict_on_failure(Failure { message, status, ..Failure::default() });
        // The braces may be part of a sentence, or of a stack trace.
        if verdict.as_ref().is_some_and(|verdict| verdict.cause != Cause::Unknown) || found.text == text.trim() {
            return verdict;
        }
    }
    most_certain(&text, verdict_on_message)
}

/// An error status among the last words of the last line of `text`.
fn status_at_end(text: &str) -> Option<u16> {
    let line = text.rsplit('\n').next().unwrap_or_default();
    let words = line.rsplit(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MAX_WORDS_AFTER_STATUS).filter_map(|word| word.parse().ok()).find(|status| (400..600).contains(status))
}

/// The most certain verdict on any paragraph or line. A paragraph wins a tie, because a long error may be wrapped over
/// several lines. A question comes last, because it is usually the user's own guess.
fn most_certain(text: &str, verdict_on: impl Fn(&str) -> Option<Verdict>) -> Option<Verdict> {
    let paragraphs = text.rsplit("\n\n").take(MAX_LINES_TRIED);
    let parts = paragraphs.chain(text.lines().rev().take(MAX_LINES_TRIED)).map(str::trim).filter(|it| !it.is_empty());
    let verdicts = parts.filter_map(|part| Some((part.ends_with(['?', '？']), verdict_on(part)?)));
    let known = verdicts.filter(|(_, verdict)| verdict.cause != Cause::Unknown);
    let best = known.min_by_key(|(is_question, verdict)| (*is_question, Reverse(verdict.certainty)));
    best.map(|(_, verdict)| verdict).or_else(|| verdict_on(text.trim()))
}

/// How dsh would report the end of this request. `error` is curl's error message.
fn ending_of(wire: &Wire, error: Option<String>) -> Ending {
    let failed =
        |code: &str, message| Ending::Failed { failure: Failure { code: code.into(), message, ..Failure::default() } };
    if error.is_some() || wire.status.is_none_or(|status| status >= 300) || embedded_error(&wire.body).is_some() {
        return failed("", error.unwrap_or_default());
    }
    let compact = wire.body.replace("\": \"", "\":\"");
    let has = |marks: &[&str]| marks.iter().any(|mark| compact.contains(mark));
    if has(&CAP_REASONS) {
        return Ending::MaxTokens;
    }
    if wire.body.lines().any(is_event_line) && !has(&STREAM_ENDS) {
        return failed("STREAM_CLOSED", "Stream ended without a final event".into());
    }
    Ending::Done
}
