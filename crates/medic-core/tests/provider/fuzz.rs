//! Seeded fuzzing of the body and wait parsers. `PROPTEST_CASES` sets a longer run.

use medic_core::cause::Retry;
use medic_core::diagnose::provider::{MAX_MESSAGE_BYTES, SHORT_WAIT_MS, embedded_error};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{corpus, rule_match, rule_match_with};

/// Random bytes rarely get past a parser's first check, so input is built from pieces that do.
const PIECES: &str = "{|}|[|]|(|)|\"|'|\\|\\u|\\ud83d|:|,|.|-|+| |\n|\r\n|\u{feff}|{\"error\":|\"message\":\"|\"raw\":|\
    data: |event: error|error: |<html>|</html>|<script|<|>|429 |0|1|60|1798891230|\
    99999999999999999999999999999999999999999|\
    ms|s|m|h|天|秒|后|é|’|retry in |resets at |2027-01-02|9999-12-31|T|23:59:59|pm|UTC|+99:99|Sat, 02 Jan 2027 |GMT|\
    limit |requested |per minute|r=0;t=|://";
const HEADERS: [&str; 7] =
    ["retry-after", "retry-after-ms", "date", "ratelimit", "x-ratelimit-reset", "x-ratelimit-remaining", "server"];

fn soup(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES.split('|').collect::<Vec<_>>()), 0..pieces).prop_map(|pieces| pieces.concat())
}

fn real_body() -> impl Strategy<Value = String> {
    let cases = corpus::parse(include_str!("cases.jsonl")).unwrap();
    select(cases.into_iter().map(|case| case.body).collect::<Vec<_>>())
}

fn split(text: &str, index: Index) -> (&str, &str) {
    let boundaries: Vec<_> = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).collect();
    text.split_at(*index.get(&boundaries))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn any_reply_is_classified(
        status in any::<Option<u16>>(),
        headers in prop::collection::vec((select(&HEADERS[..]), soup(6)), 0..4),
        body in prop_oneof![soup(40), any::<String>()],
    ) {
        let headers: Vec<_> = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let found = rule_match_with(status, &headers, &body);
        prop_assert!(found.message.len() <= MAX_MESSAGE_BYTES);
        prop_assert!(found.retry != Retry::Yes || found.wait_ms.unwrap_or(0) <= SHORT_WAIT_MS);
        prop_assert!(embedded_error(&body).is_none_or(|error| body.contains(error)));
    }

    #[test]
    fn damaged_real_bodies_are_classified(body in real_body(), at in any::<Index>(), damage in soup(4)) {
        let (before, after) = split(&body, at);
        for body in [before.to_owned(), format!("{before}{damage}{after}")] {
            embedded_error(&body);
            prop_assert!(rule_match(429, &body).message.len() <= MAX_MESSAGE_BYTES);
        }
    }

    #[test]
    fn no_output_passes_for_an_error(output in prop_oneof![soup(20), real_body()], at in any::<Index>()) {
        let stream = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": output}}]}));
        prop_assert_eq!(embedded_error(split(&stream, at).1), None);
    }

    #[test]
    fn a_written_duration_reads_back(hours in 0_u64..1000, minutes in 0_u64..60, ms in 0_u64..60_000) {
        let body = format!("Try again in {hours}h{minutes}m{}.{:03}s.", ms / 1000, ms % 1000);
        prop_assert_eq!(rule_match(429, &body).wait_ms, Some((hours * 60 + minutes) * 60_000 + ms));
    }
}
