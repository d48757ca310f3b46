//! Reads the finish reason, the word with which a server ends a reply. dsh reports a failure for a word it doesn't
//! know.

use crate::cause::Cause;
use crate::cause::Certainty::{Guess, Likely};
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;
use crate::evidence::{Ending, Failure};

/// What dsh's adapters put before such a word.
const PREFIXES: [&str; 5] =
    ["finish_reason: ", "stop reason: ", "stop reason ", "model stopped: ", "Response incomplete: "];
const MAX_WORD_BYTES: usize = 64;

enum FinishKind {
    Failure(Cause),
    OutputLimit,
    Done,
}

/// Each row lists parts of words. The first row that matches wins, so `stop_error` is a failure and `stop_sequence` is
/// not.
const FINISH_KINDS: [(&str, FinishKind); 6] = [
    ("context window", FinishKind::Failure(Cause::ContextOverflow)),
    (
        "filter sensitive safety recitation refus block prohibit moderat guardrail spii",
        FinishKind::Failure(Cause::ContentFilter),
    ),
    ("resource overload busy capacity", FinishKind::Failure(Cause::Overloaded)),
    (
        "err fail abort cancel time interrupt malform network except invalid unexpected incomplete disconnect unfinish",
        FinishKind::Failure(Cause::ServerError),
    ),
    ("length max limit truncat", FinishKind::OutputLimit),
    ("eos eot eog end stop complet finish done normal success tool function", FinishKind::Done),
];

/// The finish reason in lower case, if dsh's error is only about that word.
fn word_in(failure: &Failure) -> Option<String> {
    let word = PREFIXES.iter().find_map(|prefix| failure.message.rsplit_once(prefix))?.1.trim();
    let is_one_word = word.len() <= MAX_WORD_BYTES && word.chars().all(|c| c.is_ascii_graphic() && c != '"');
    if is_one_word { Some(word.to_ascii_lowercase()) } else { None }
}

fn kind_of(word: &str) -> Option<&'static FinishKind> {
    let row = FINISH_KINDS.iter().find(|(parts, _)| parts.split(' ').any(|part| word.contains(part)));
    row.map(|(_, kind)| kind)
}

/// How the reply really ended, if the finish reason only means "done" or "output limit reached".
pub fn true_ending(failure: &Failure) -> Option<Ending> {
    match kind_of(&word_in(failure)?)? {
        FinishKind::Failure(_) => None,
        FinishKind::OutputLimit => Some(Ending::MaxTokens),
        FinishKind::Done => Some(Ending::Done),
    }
}

/// The finish reason, if neither dsh nor we know what it means.
pub fn unknown_finish_word(failure: &Failure) -> Option<String> {
    let word = word_in(failure)?;
    if kind_of(&word).is_none() { Some(word) } else { None }
}

pub(super) fn failed_finish(call: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    if call.evidence.status() >= Some(300) {
        return None;
    }
    Some(match kind_of(&word_in(failure)?) {
        Some(FinishKind::Failure(cause)) => RuleMatch::new(*cause, Likely),
        Some(FinishKind::OutputLimit | FinishKind::Done) if call.evidence.first_content_ms.is_none() => {
            RuleMatch::new(Cause::EmptyResponse, Likely)
        }
        Some(FinishKind::OutputLimit | FinishKind::Done) => RuleMatch::new(Cause::MalformedStream, Likely),
        None => RuleMatch::new(Cause::ServerError, Guess),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::{Context, diagnose};
    use crate::evidence::Evidence;

    #[test]
    fn a_finish_reason_is_read_by_its_parts_under_any_adapter() {
        let cases = [
            ("Provider finish_reason: eos_token", Ok(Ending::Done)),
            ("Unhandled stop reason: STOP", Ok(Ending::Done)),
            ("DeepSeek Messages: unsupported stop reason end_of_turn", Ok(Ending::Done)),
            ("Provider finish_reason: MAX_TOKENS", Ok(Ending::MaxTokens)),
            ("Provider finish_reason: network_error", Err(Cause::ServerError)),
            ("Provider finish_reason: unexpected_end", Err(Cause::ServerError)),
            ("model stopped: insufficient_system_resource", Err(Cause::Overloaded)),
            ("Provider finish_reason: sensitive", Err(Cause::ContentFilter)),
            ("Provider finish_reason: model_context_window_exceeded", Err(Cause::ContextOverflow)),
            ("Provider finish_reason: quux", Err(Cause::ServerError)),
            ("Anthropic stream ended without a stop reason", Err(Cause::StreamTruncated)),
        ];
        for (message, expected) in cases {
            let failure = Failure { message: message.into(), code: "PI_AI_ERROR".into(), ..Failure::default() };
            let cause = diagnose(&Evidence::logged(failure.clone()), &Context::default()).unwrap().verdict.cause;
            assert_eq!(true_ending(&failure).ok_or(cause), expected, "{message}");
        }
    }
}
