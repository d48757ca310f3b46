//! Moving a turn to another route, and back.

use serde_json::{Value, json};

use super::provider::{Answer, Arrival, refuse, throttled};
use super::trace::Trace;
use super::world::{Task, World, task};
use super::{OK, broke, busy, until};
use crate::record::Purpose;

fn with_fallback<'a>(provider: impl FnMut(&Arrival) -> Answer + 'a) -> World<'a> {
    let config: Value = json!({ "fallback": [{ "provider": "spare", "model": "s" }] });
    World::new(&config, provider)
}

fn overflow() -> Answer {
    refuse(400, "This model's maximum context length is 32768 tokens. However, your messages resulted in 49000 tokens.")
}

#[test]
fn a_hopeless_route_is_left_for_one_turn_and_tried_again_in_the_next() {
    let trace = with_fallback(until(5000, broke())).turn("a", 0).turn("a", 1000).turn("a", 6000).play();
    assert_eq!(trace.providers(), ["main", "spare", "main", "spare", "main"]);
    assert!(trace.printed.contains("next: fall back to spare/s") && trace.printed.contains("main/m has recovered"));
}

#[test]
fn a_long_stated_wait_is_spent_on_the_fallback_and_a_short_one_in_place() {
    let turns =
        |wait_ms| with_fallback(until(1, throttled(wait_ms))).turn("a", 0).turn("a", 30_000).turn("a", 700_000).play();
    assert_eq!(turns(600_000).providers(), ["main", "spare", "main", "main"]);
    assert_eq!(turns(20_000).providers(), ["main"; 4]);
}

#[test]
fn another_conversation_tries_the_users_own_route_first() {
    let trace = with_fallback(until(1, throttled(600_000))).turn("large", 0).turn("small", 1000).play();
    assert_eq!(trace.providers(), ["main", "spare", "main"]);
}

#[test]
fn a_turn_returns_to_a_slow_route_when_its_fallback_is_hopeless() {
    let mut main = until(1, throttled(600_000));
    let trace = with_fallback(|it| if it.route.provider == "spare" { broke() } else { main(it) }).turn("a", 0).play();
    assert_eq!((trace.providers(), trace.served_at()), (vec!["main", "spare", "main"], vec![600_055]));
}

#[test]
fn a_conversation_that_does_not_fit_the_fallback_waits_and_stays_whole() {
    for (known_window, providers) in [(32_768, &["main", "main"][..]), (200_000, &["main", "spare", "main"])] {
        let mut main = until(1, throttled(70_000));
        let mut world = with_fallback(|it| if it.route.provider == "spare" { overflow() } else { main(it) });
        world.windows.insert("s", known_window);
        let trace = world.task(Task { tokens: 49_000, ..task("a", 0) }).play();
        assert_eq!(
            (trace.providers(), trace.served_at(), trace.compactions.len()),
            (providers.into(), vec![70_055], 0)
        );
    }
}

#[test]
fn a_compaction_falls_back_too() {
    let provider = |it: &Arrival| match (it.route.provider.as_str(), it.purpose) {
        ("main", Some(Purpose::Compaction)) => broke(),
        ("main", _) => overflow(),
        _ => OK,
    };
    let trace = with_fallback(provider).turn("a", 0).play();
    assert_eq!((trace.providers(), trace.reasons()), (vec!["main", "main", "spare", "spare"], vec!["completed"]));
}

#[test]
fn refused_content_never_goes_to_the_fallback() {
    let trace = with_fallback(until(1, refuse(400, "Content Exists Risk"))).turn("a", 0).play();
    assert_eq!((trace.providers(), trace.reasons()), (vec!["main"], vec!["error"]));
}

/// Each step takes 20 s, and `main` gives `fault` until `end`.
fn long_turn(end: u64, fault: &Answer, steps: u32) -> Trace {
    let provider =
        |it: &Arrival| if it.at < end && it.route.provider == "main" { fault.clone() } else { Answer::Serve(20_000) };
    with_fallback(provider).task(Task { steps, ..task("a", 0) }).play()
}

#[test]
fn after_one_refusal_the_users_own_route_gets_the_task_back_within_a_minute_or_so() {
    let trace = long_turn(1, &refuse(401, "Incorrect API key provided"), 19);
    assert_eq!(trace.providers().iter().filter(|it| **it == "spare").count(), 3);
    assert_eq!(trace.remedies, ["spare/s answered in place of main/m: The provider did not accept the API key."]);
}

#[test]
fn a_route_that_stays_down_is_tried_ever_more_rarely_and_costs_no_time() {
    for fault in [broke(), refuse(404, "The model `m` does not exist")] {
        let trace = long_turn(u64::MAX, &fault, 300);
        let tries = trace.requests.iter().filter(|(it, _)| it.route.provider == "main");
        let mut minutes: Vec<_> = tries.map(|(it, _)| it.at / 60_000).collect();
        minutes.dedup();
        assert_eq!(minutes, [0, 1, 3, 7, 15, 31, 61, 91]);
        assert!(trace.ended_at() < 300 * 20_000 + 10_000);
    }
}

#[test]
fn a_stated_wait_is_over_before_the_turn_goes_back() {
    let trace = long_turn(1, &throttled(600_000), 40);
    let back = trace.requests.iter().skip(1).find(|(it, _)| it.route.provider == "main").unwrap();
    assert!((600_000..621_000).contains(&back.0.at));
}

#[test]
fn two_flaky_relays_stand_in_for_each_other() {
    // They take turns at refusing, faster than a turn would go back by itself.
    let provider = |it: &Arrival| if (it.step % 2 == 1) == (it.route.provider == "main") { broke() } else { OK };
    let trace = with_fallback(provider).task(Task { steps: 10, ..task("a", 0) }).play();
    assert_eq!(trace.reasons(), ["completed"]);
}

#[test]
fn the_move_comes_at_the_minute_that_the_wait_line_names() {
    let trace = with_fallback(until(u64::MAX, busy())).turn("a", 0).play();
    assert!((60_000..60_100).contains(&trace.served_at()[0]));
}

#[test]
fn a_fallback_that_did_not_answer_is_not_said_to_have() {
    let trace = with_fallback(|_| broke()).turn("a", 0).play();
    assert_eq!((trace.reasons(), trace.remedies.len()), (vec!["error"], 0));
}
