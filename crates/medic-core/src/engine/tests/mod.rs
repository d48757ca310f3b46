mod properties;
mod world;

use serde_json::{Value, json};
use world::{Answer, Arrival, World};

use crate::record::Outcome;

const OK: Answer = Answer::Serve(100);
const BUSY: Answer = Answer::Refuse(503, "The server is overloaded", None);
const LOADING: Answer = Answer::Refuse(503, "Loading model", None);
const BROKE: Answer = Answer::Refuse(402, "Insufficient Balance", None);

fn throttled(wait_ms: u64) -> Answer {
    Answer::Refuse(429, "Rate limit reached", Some(wait_ms))
}

fn until(end: u64, fault: Answer) -> impl FnMut(&Arrival) -> Answer {
    move |arrival| if arrival.at < end && arrival.provider == "main" { fault.clone() } else { OK }
}

fn with_fallback() -> Value {
    json!({ "fallback": [{ "provider": "spare", "model": "s" }] })
}

#[test]
fn a_healthy_route_admits_everyone_at_once_and_says_nothing() {
    let story = World::new(&Value::Null, |_| OK).turns_at_once(50).play();
    assert_eq!((story.served_at(), story.printed.as_str()), (vec![0; 50], ""));
}

#[test]
fn a_stated_wait_above_the_longest_delay_is_waited_out() {
    let story = World::new(&Value::Null, until(1, throttled(900_000))).turn("a", 0).play();
    assert_eq!((story.served_at(), story.outcomes), (vec![900_055], vec![Outcome::Saved]));
    assert_eq!(story.countdowns[0].1.delay_ms, 900_050);
}

#[test]
fn a_return_that_can_be_seen_is_met_within_one_check() {
    for fault in [Answer::Unreachable, LOADING] {
        let story = World::new(&Value::Null, until(47_000, fault)).turn("a", 0).play();
        assert_eq!(story.refusals(), 1);
        assert!((47_000..47_300).contains(&story.served_at()[0]));
    }
}

#[test]
fn a_health_check_that_knows_nothing_leaves_the_usual_backoff() {
    let mut loading = until(9000, LOADING);
    let story = World::new(&Value::Null, |it| if it.is_probe { OK } else { loading(it) }).turn("a", 0).play();
    assert!((5..8).contains(&story.refusals()) && story.served_at()[0] < 13_000);
}

#[test]
fn a_refusing_route_gets_two_minutes_unless_it_has_answered_before() {
    let story = World::new(&Value::Null, until(600_000, Answer::Unreachable)).turn("a", 0).play();
    assert_eq!(story.ends, [("a".into(), "error", 120_010)]);
    let down_later = |it: &Arrival| if (1000..600_000).contains(&it.at) { Answer::Unreachable } else { OK };
    assert_eq!(World::new(&Value::Null, down_later).turn("a", 0).turn("a", 1000).play().reasons(), ["completed"; 2]);
}

#[test]
fn a_limiter_that_counts_refusals_without_saying_so_is_outlasted() {
    let mut seen = vec![0, 0];
    let two_a_minute = |arrival: &Arrival| {
        let recent = seen.iter().filter(|at| arrival.at - **at < 60_000).count();
        seen.push(arrival.at);
        if recent < 2 { OK } else { Answer::Refuse(429, "Too many requests", None) }
    };
    assert_eq!(World::new(&Value::Null, two_a_minute).turn("a", 0).play().reasons(), ["completed"]);
}

#[test]
fn a_cooldown_holds_back_the_others_and_one_goes_first() {
    let story =
        World::new(&Value::Null, until(1, throttled(20_000))).turn("a", 0).turn("b", 1000).turn("c", 2000).play();
    assert_eq!((story.refusals(), story.served_at()), (1, vec![20_055, 20_060, 20_060]));
    assert_eq!(story.countdowns.iter().map(|(_, event)| event.delay_ms).collect::<Vec<_>>(), [20_050, 19_055, 18_055]);
}

#[test]
fn eight_turns_try_a_dead_route_no_more_often_than_one() {
    let refusals = |turns| World::new(&Value::Null, until(80_000, BUSY)).turns_at_once(turns).play().refusals();
    assert!(refusals(8) <= refusals(1) + 8, "{} against {}", refusals(8), refusals(1));
}

#[test]
fn a_bad_request_never_counts_against_the_route() {
    let picky =
        |it: &Arrival| if it.session == "bad" { Answer::Refuse(400, "Unknown parameter: foo", None) } else { OK };
    let story =
        World::new(&json!({ "mode": "always" }), picky).turn("bad", 0).turn("good", 500).cancel("bad", 9000).play();
    assert_eq!(story.served_at(), [500]);
}

#[test]
fn a_concurrency_limit_is_learned_from_the_first_refusals() {
    let two_slots = |it: &Arrival| {
        if it.serving < 2 { Answer::Serve(3000) } else { Answer::Refuse(429, "Too many requests", None) }
    };
    let story = World::new(&Value::Null, two_slots).turns_at_once(8).play();
    assert_eq!((story.refusals(), story.ends[7].2), (7, 12_020));
}

#[test]
fn a_learned_limit_rises_again() {
    let tight_at_first = |it: &Arrival| if it.at == 0 && it.serving > 0 { BUSY } else { Answer::Serve(60_000) };
    let story = World::new(&Value::Null, tight_at_first).turns_at_once(8).play();
    assert!(story.served_at()[7] < 10_000, "{:?}", story.served_at());
}

#[test]
fn a_limit_set_by_hand_queues_in_order_of_arrival() {
    let story = World::new(&json!({ "providers": { "main": { "maxConcurrent": 1 } } }), |_| OK)
        .turn("b", 0)
        .turn("c", 1)
        .turn("a", 2)
        .play();
    assert_eq!(
        story.ends,
        [("b".into(), "completed", 105), ("c".into(), "completed", 210), ("a".into(), "completed", 315)]
    );
}

#[test]
fn the_user_can_end_any_wait() {
    let world = || World::new(&Value::Null, until(1, throttled(600_000))).turn("a", 0);
    assert_eq!(world().retry_now("a", 700).play().served_at(), [700]);
    assert_eq!(world().turn("b", 100).retry_now("b", 700).play().served_at()[0], 700);
    let story = world().cancel("a", 700).turn("a", 800).play();
    assert_eq!((story.served_at(), story.outcomes), (vec![800], vec![Outcome::Cancelled]));
}

#[test]
fn a_hopeless_route_is_left_for_one_turn_and_tried_again_in_the_next() {
    let story = World::new(&with_fallback(), until(5000, BROKE)).turn("a", 0).turn("a", 1000).turn("a", 6000).play();
    assert_eq!(story.providers(), ["main", "spare", "main", "spare", "main"]);
    assert!(story.printed.contains("next: fall back to spare/s") && story.printed.contains("main/m has recovered"));
}

#[test]
fn a_long_stated_wait_is_spent_on_the_fallback_and_a_short_one_in_place() {
    let turns = |wait_ms| {
        World::new(&with_fallback(), until(1, throttled(wait_ms)))
            .turn("a", 0)
            .turn("a", 30_000)
            .turn("a", 700_000)
            .play()
    };
    assert_eq!(turns(600_000).providers(), ["main", "spare", "spare", "main"]);
    assert_eq!(turns(20_000).providers(), ["main"; 4]);
}

#[test]
fn a_turn_returns_to_a_slow_route_when_its_fallback_is_hopeless() {
    let mut main = until(1, throttled(600_000));
    let story =
        World::new(&with_fallback(), |it| if it.provider == "spare" { BROKE } else { main(it) }).turn("a", 0).play();
    assert_eq!((story.providers(), story.served_at()), (vec!["main", "spare", "main"], vec![600_055]));
}

#[test]
fn refused_content_never_goes_to_the_fallback() {
    let story =
        World::new(&with_fallback(), until(1, Answer::Refuse(400, "Content Exists Risk", None))).turn("a", 0).play();
    assert_eq!((story.providers(), story.reasons()), (vec!["main"], vec!["error"]));
}

#[test]
fn with_recover_off_nothing_is_held_or_repeated() {
    let config = json!({ "recover": false, "providers": { "main": { "maxConcurrent": 1 } } });
    let story = World::new(&config, until(1, throttled(5000))).turn("a", 0).turn("b", 10).turn("c", 10).play();
    assert_eq!((story.served_at(), story.countdowns.len()), (vec![10, 10], 0));
}
