//! What holds for any mix of conversations, faults and settings. `World::play` itself checks that no waiter is lost.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::provider::{Answer, refuse, throttled};
use super::trace::Trace;
use super::world::{Event, World};
use super::{UNREACHABLE, broke, busy, loading};

fn answer() -> impl Strategy<Value = Answer> {
    prop_oneof![
        (1..30_000u64).prop_map(Answer::Serve),
        (1..200_000u64).prop_map(throttled),
        proptest::sample::select(vec![refuse(500, "Internal error"), UNREACHABLE, Answer::Cut(50)]),
        proptest::sample::select(vec![busy(), loading(), broke()]),
    ]
}

/// dsh refuses to load a log whose retry events break these.
fn assert_valid_for_dsh(trace: &Trace) {
    let mut chains = HashMap::new();
    for (session, event) in &trace.countdowns {
        let (id, count) =
            chains.entry((session, event.mark.turn, &event.policy_key)).or_insert((&event.mark.retry_id, 0));
        *count += 1;
        assert_eq!((&event.mark.retry_id, event.mark.retry, event.provider.as_str()), (*id, *count, "main"));
        assert!(event.max_retries.is_some_and(|most| u64::from(*count) <= most));
    }
    let ids: std::collections::HashSet<_> = chains.values().map(|(id, _)| id).collect();
    assert_eq!(ids.len(), chains.len());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_turn_ends_within_its_budgets_and_never_before_a_stated_wait(
        script in proptest::collection::vec(answer(), 1..30),
        turns in proptest::collection::vec((0..60_000u64, proptest::option::weighted(0.2, 1..100_000u64)), 1..9),
        (max_retries, max_wait_ms) in (0..12usize, 0..400_000u64),
        max_concurrent in proptest::option::of(1..4usize),
        has_fallback: bool,
    ) {
        let fallback = if has_fallback { json!([{ "provider": "spare", "model": "s" }]) } else { json!([]) };
        let config = json!({
            "maxRetries": max_retries, "maxWaitMs": max_wait_ms, "fallback": fallback,
            "providers": { "main": { "maxConcurrent": max_concurrent } },
        });
        let mut answers = script.iter().cycle();
        let mut world = World::new(&config, |_| answers.next().unwrap().clone());
        for (number, (start, cancel_after)) in turns.iter().enumerate() {
            world = world.turn(&number.to_string(), *start);
            if let Some(after) = cancel_after {
                world = world.at(start + after, Event::Cancel(number.to_string()));
            }
        }
        let trace = world.play();

        prop_assert_eq!(trace.ends.len(), turns.len());
        assert_valid_for_dsh(&trace);
        for (index, (request, answer)) in trace.requests.iter().enumerate() {
            prop_assert!(request.route.provider != "main" || max_concurrent.is_none_or(|most| request.serving < most));
            let failed_at = request.at + if *answer == Answer::Cut(50) { 55 } else { 5 };
            let later: Vec<_> = trace.requests[index + 1..].iter().map(|(it, _)| it).filter(|it| it.session == request.session).collect();
            let same_route: Vec<_> = later.iter().filter(|it| it.route == request.route).collect();
            prop_assert!(same_route.len() <= max_retries);
            // With others on the route, a retry that was due in time may still have to queue for a slot.
            prop_assert!(turns.len() > 1 || later.iter().all(|it| it.at <= failed_at + max_wait_ms));
            if let Answer::Refuse { headers, .. } = answer && let Some(wait_ms) = headers.get("retry-after-ms") {
                prop_assert!(same_route.iter().all(|it| it.at >= failed_at + wait_ms.parse::<u64>().unwrap()));
            }
        }
    }
}
