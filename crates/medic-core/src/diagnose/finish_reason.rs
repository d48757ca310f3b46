//! The word with which a server ends a reply, when dsh doesn't know it and so reports a failure.

use super::provider::RuleMatch;
use super::{Case, found};
use crate::cause::Cause;
use crate::cause::Certainty::{Guess, Likely};
use crate::evidence::{Ending, Failure};

/// What dsh's adapters put before such a word.
const LEADS: [&str; 5] =
    ["finish_reason: ", "stop reason: ", "stop reason ", "model stopped: ", "Response incomplete: "];
const MAX_WORD_BYTES: usize = 64;

enum Meaning {
    Failure(Cause),
    Cap,
    End,
}

/// The first row with a part in the word gives its meaning, so `stop_error` is a failure and `stop_sequence` an end.
const MEANINGS: [(&str, Meaning); 6] = [
    ("context window", Meaning::Failure(Cause::ContextOverflow)),
    (
        "filter sensitive safety recitation refus block prohibit moderat guardrail spii",
        Meaning::Failure(Cause::ContentFilter),
    ),
    ("resource overload busy capacity", Meaning::Failure(Cause::Overloaded)),
    (
        "err fail abort cancel time interrupt malform network except invalid unexpected incomplete disconnect unfinish",
        Meaning::Failure(Cause::ServerError),
    ),
    ("length max limit truncat", Meaning::Cap),
    ("eos eot eog end stop complet finish done normal success tool function", Meaning::End),
];

/// The word, in lower case, if that is all that dsh complains of.
fn word_in(failure: &Failure) -> Option<String> {
    let word = LEADS.iter().find_map(|lead| failure.message.rsplit_once(lead))?.1.trim();
    let is_one_word = word.len() <= MAX_WORD_BYTES && word.chars().all(|c| c.is_ascii_graphic() && c != '"');
    is_one_word.then(|| word.to_ascii_lowercase())
}

fn meaning_of(word: &str) -> Option<&'static Meaning> {
    let row = MEANINGS.iter().find(|(parts, _)| parts.split(' ').any(|part| word.contains(part)));
    row.map(|(_, meaning)| meaning)
}

/// How the reply really ended, if dsh's failure is only another word for its end or for the output limit.
pub fn true_ending(failure: &Failure) -> Option<Ending> {
    match meaning_of(&word_in(failure)?)? {
        Meaning::Failure(_) => None,
        Meaning::Cap => Some(Ending::MaxTokens),
        Meaning::End => Some(Ending::Done),
    }
}

/// The word, if we don't know what it means either.
pub fn unknown_finish_word(failure: &Failure) -> Option<String> {
    word_in(failure).filter(|word| meaning_of(word).is_none())
}

pub(super) fn failed_finish(case: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    if case.evidence.status() >= Some(300) {
        return None;
    }
    Some(match meaning_of(&word_in(failure)?) {
        Some(Meaning::Failure(cause)) => found(*cause, Likely),
        Some(Meaning::Cap | Meaning::End) if case.evidence.first_content_ms.is_none() => {
            found(Cause::EmptyResponse, Likely)
        }
        Some(Meaning::Cap | Meaning::End) => found(Cause::MalformedStream, Likely),
        None => found(Cause::ServerError, Guess),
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
