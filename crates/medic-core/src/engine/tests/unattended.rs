//! Unattended tasks.

use serde_json::{Value, json};

use super::provider::{Answer, Arrival, refuse, throttled};
use super::trace::Trace;
use super::world::{Event, Task, World, task};
use super::{OK, UNREACHABLE, broke, busy, until};
use crate::record::Outcome;

const MINUTE: u64 = 60_000;
const HOUR: u64 = 60 * MINUTE;

fn unattended<'a>(provider: impl FnMut(&Arrival) -> Answer + 'a) -> World<'a> {
    World::new(&json!({ "unattended": true }), provider)
}

/// The time after each request until the next, for the requests that were sent within `times`.
fn gaps(trace: &Trace, times: std::ops::Range<u64>) -> Vec<u64> {
    let pairs = trace.requests.windows(2).filter(|pair| times.contains(&pair[0].0.at));
    pairs.map(|pair| pair[1].0.at - pair[0].0.at).collect()
}

/// Each step takes ten minutes, and the night has four faults.
fn troubled_night(arrival: &Arrival) -> Answer {
    match arrival.at / HOUR {
        0 if arrival.at > 20 * MINUTE => throttled(3 * HOUR - arrival.at),
        1 | 2 => throttled(3 * HOUR - arrival.at),
        4 | 5 => UNREACHABLE,
        7 => broke(),
        9 => refuse(401, "Incorrect API key provided"),
        _ => Answer::Serve(10 * MINUTE),
    }
}

#[test]
fn one_switch_gets_a_task_through_a_night_of_faults() {
    let play = |world: World<'_>| world.task(Task { steps: 24, ..task("a", 0) }).at(10 * HOUR, Event::NewKey).play();
    let trace = play(unattended(troubled_night));
    assert_eq!((trace.reasons(), &trace.outcomes[..]), (vec!["completed"], &[Outcome::Saved][..]));
    let late_ms = |hour: u64| trace.served_at().into_iter().find_map(|at| at.checked_sub(hour * HOUR)).unwrap();
    assert!([3, 6, 10].iter().all(|hour| late_ms(*hour) < 2000) && late_ms(8) <= 5 * MINUTE);
    assert!(!trace.printed.contains("of 50") && trace.countdowns.iter().all(|(_, it)| it.max_retries.is_none()));

    let attended = play(World::new(&Value::Null, troubled_night));
    assert_eq!(attended.reasons(), ["error"]);
    assert!(attended.printed.contains("come back in 2 h 39 min (2027-01-15 11:0"), "{}", attended.printed);
}

#[test]
fn a_fault_is_asked_about_each_minute_at_first_and_then_every_five_for_twelve_hours() {
    for fault in [busy(), broke(), refuse(429, "You have reached your weekly usage limit")] {
        let trace = unattended(until(u64::MAX, fault)).turn("a", 0).play();
        assert!(gaps(&trace, 0..29 * MINUTE).iter().all(|gap| *gap <= MINUTE + 10));
        assert!(gaps(&trace, HOUR..11 * HOUR).iter().all(|gap| gap.abs_diff(5 * MINUTE) <= 10));
        assert_eq!((trace.reasons(), trace.ended_at() / MINUTE), (vec!["error"], 720));
        assert!(trace.printed.contains("kept trying for 12 h 0 min"));
    }
}

#[test]
fn a_longer_max_wait_extends_the_night_and_a_shorter_one_does_not_cut_it() {
    let hours = |max_wait_ms: u64| {
        let world = World::new(&json!({ "unattended": true, "maxWaitMs": max_wait_ms }), until(u64::MAX, broke()));
        world.turn("a", 0).play().ended_at() / HOUR
    };
    assert_eq!([hours(MINUTE), hours(20 * HOUR)], [12, 20]);
}

#[test]
fn a_stale_stated_wait_is_checked_every_fifteen_minutes() {
    let trace = unattended(until(HOUR + MINUTE, throttled(72 * HOUR))).turn("a", 0).play();
    assert!(gaps(&trace, MINUTE..HOUR).iter().all(|gap| gap.abs_diff(15 * MINUTE) <= 10));
    assert_eq!((trace.reasons(), trace.ended_at() / MINUTE), (vec!["completed"], 75));
}

#[test]
fn past_their_budget_paid_attempts_go_on_at_two_an_hour() {
    let trace = unattended(until(5 * HOUR, Answer::Empty)).turn("a", 0).play();
    assert!(gaps(&trace, HOUR..5 * HOUR).iter().all(|gap| gap.abs_diff(30 * MINUTE) <= 10));
    assert_eq!((trace.reasons(), trace.failures()), (vec!["completed"], 19));
}

#[test]
fn free_refusals_leave_the_paid_budget_whole() {
    let provider = |it: &Arrival| match it.at {
        at if at < 2 * HOUR => busy(),
        at if at < 2 * HOUR + 5 * MINUTE + 1000 => Answer::Empty,
        _ => OK,
    };
    assert!(unattended(provider).turn("a", 0).play().ended_at() < 2 * HOUR + 16 * MINUTE);
}

#[test]
fn a_request_that_is_itself_at_fault_still_stops() {
    for fault in [
        refuse(400, "Content Exists Risk"),
        refuse(404, "The model `m` does not exist"),
        refuse(413, "Request too large"),
    ] {
        let trace = unattended(until(u64::MAX, fault)).turn("a", 0).play();
        assert!(trace.reasons() == ["error"] && trace.ended_at() < MINUTE);
    }
}

#[test]
fn a_gateway_that_loses_a_model_which_it_has_served_is_waited_for() {
    let gone = refuse(404, "The model `m` does not exist");
    let trace = unattended(|it| if (1..HOUR).contains(&it.at) { gone.clone() } else { OK });
    assert_eq!(trace.task(Task { steps: 2, ..task("a", 0) }).play().reasons(), ["completed"]);
}

#[test]
fn the_switch_outlasts_a_providers_own_policy_and_holds_for_that_provider_alone() {
    let ends = |provider: &str| {
        let config = json!({ "providers": { provider: { "unattended": true } } });
        World::with_own_policy(&config, &json!({ "maxRetries": 2 }), until(HOUR, busy())).turn("a", 0).play().ends[0].1
    };
    assert_eq!([ends("main"), ends("other")], ["completed", "error"]);
}

#[test]
fn with_both_routes_down_whichever_is_mended_first_takes_the_task() {
    for mended in ["main", "spare"] {
        let config = json!({ "unattended": true, "fallback": [{ "provider": "spare", "model": "s" }] });
        let provider = |it: &Arrival| if it.at > 2 * HOUR && it.route.provider == mended { OK } else { broke() };
        let trace = World::new(&config, provider).turn("a", 0).play();
        assert!(trace.reasons() == ["completed"] && trace.ended_at() <= 2 * HOUR + 6 * MINUTE);
    }
}

#[test]
fn keep_trying_holds_for_one_turn_of_one_conversation_and_reaches_a_late_reset() {
    let provider = |it: &Arrival| match it.at / HOUR {
        0..30 => throttled(30 * HOUR - it.at),
        30 => OK,
        _ => broke(),
    };
    let world = World::new(&Value::Null, provider).at(0, Event::KeepTrying("a".into(), Some(30 * HOUR)));
    let trace = world.turn("a", 1).turn("b", 1).turn("a", 31 * HOUR).play();
    let ends: Vec<_> = trace.ends.iter().map(|(id, reason, at)| (id.as_str(), *reason, at / HOUR)).collect();
    assert_eq!(ends, [("b", "error", 0), ("a", "completed", 30), ("a", "error", 31)]);
}

#[test]
fn a_long_wait_raises_one_alert_and_a_lost_turn_another() {
    let alerts = |end| World::new(&Value::Null, until(end, busy())).turn("a", 0).play().alerts;
    assert_eq!([alerts(MINUTE), alerts(10 * MINUTE), alerts(u64::MAX)], [vec![], vec![false], vec![false, true]]);
}
