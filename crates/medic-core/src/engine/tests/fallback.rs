//! Moving a turn to another route, and back.

use serde_json::{Value, json};

use super::provider::{Answer, Arrival, refuse, throttled};
use super::world::{Task, World, task};
use super::{OK, broke, until};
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
    let story = with_fallback(until(5000, broke())).turn("a", 0).turn("a", 1000).turn("a", 6000).play();
    assert_eq!(story.providers(), ["main", "spare", "main", "spare", "main"]);
    assert!(story.printed.contains("next: fall back to spare/s") && story.printed.contains("main/m has recovered"));
}

#[test]
fn a_long_stated_wait_is_spent_on_the_fallback_and_a_short_one_in_place() {
    let turns =
        |wait_ms| with_fallback(until(1, throttled(wait_ms))).turn("a", 0).turn("a", 30_000).turn("a", 700_000).play();
    assert_eq!(turns(600_000).providers(), ["main", "spare", "spare", "main"]);
    assert_eq!(turns(20_000).providers(), ["main"; 4]);
}

#[test]
fn another_conversation_tries_the_users_own_route_first() {
    let story = with_fallback(until(1, throttled(600_000))).turn("large", 0).turn("small", 1000).play();
    assert_eq!(story.providers(), ["main", "spare", "main"]);
}

#[test]
fn a_turn_returns_to_a_slow_route_when_its_fallback_is_hopeless() {
    let mut main = until(1, throttled(600_000));
    let story = with_fallback(|it| if it.route.provider == "spare" { broke() } else { main(it) }).turn("a", 0).play();
    assert_eq!((story.providers(), story.served_at()), (vec!["main", "spare", "main"], vec![600_055]));
}

#[test]
fn a_conversation_that_does_not_fit_the_fallback_waits_and_stays_whole() {
    for (known_window, providers) in [(32_768, &["main", "main"][..]), (200_000, &["main", "spare", "main"])] {
        let mut main = until(1, throttled(70_000));
        let mut world = with_fallback(|it| if it.route.provider == "spare" { overflow() } else { main(it) });
        world.windows.insert("s", known_window);
        let story = world.task(Task { tokens: 49_000, ..task("a", 0) }).play();
        assert_eq!(
            (story.providers(), story.served_at(), story.compactions.len()),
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
    let story = with_fallback(provider).turn("a", 0).play();
    assert_eq!((story.providers(), story.reasons()), (vec!["main", "main", "spare", "spare"], vec!["completed"]));
}

#[test]
fn refused_content_never_goes_to_the_fallback() {
    let story = with_fallback(until(1, refuse(400, "Content Exists Risk"))).turn("a", 0).play();
    assert_eq!((story.providers(), story.reasons()), (vec!["main"], vec!["error"]));
}
