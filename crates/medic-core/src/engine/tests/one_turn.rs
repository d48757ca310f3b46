//! When one conversation retries, compacts and stops.

use serde_json::{Value, json};

use super::provider::{Answer, Arrival, OVERFLOW, refuse, throttled};
use super::world::{Event, Task, World, task};
use super::{OK, UNREACHABLE, broke, busy, loading, until};
use crate::diagnose::provider::Headers;
use crate::record::{Outcome, Purpose};

const NEVER: u64 = u64::MAX;

fn raw(status: u16, body: &str) -> Answer {
    Answer::Refuse { status, body: body.into(), headers: Headers::new() }
}

/// Serves the first step, and gives `fault` to every later one.
fn after_one_success(fault: Answer) -> World<'static> {
    World::new(&Value::Null, move |it| if it.step == 1 { OK } else { fault.clone() })
        .task(Task { steps: 2, ..task("a", 0) })
}

#[test]
fn a_stated_wait_above_the_longest_delay_is_waited_out() {
    let trace = World::new(&Value::Null, until(1, throttled(900_000))).turn("a", 0).play();
    assert_eq!((trace.served_at(), trace.outcomes), (vec![900_055], vec![Outcome::Saved]));
    assert_eq!(trace.countdowns[0].1.delay_ms, 900_050);
}

#[test]
fn a_very_long_stated_wait_is_tested_before_it_is_served() {
    let world = |end| World::new(&Value::Null, until(end, throttled(3_000_000))).turn("a", 0).play();
    assert_eq!(world(1).served_at(), [555]);
    assert_eq!((world(60_000).failures(), world(60_000).served_at()), (6, vec![3_017_130]));
}

#[test]
fn a_return_that_can_be_seen_is_met_within_one_check() {
    for (fault, requests) in [(UNREACHABLE, 1), (loading(), 2)] {
        let trace = World::new(&Value::Null, until(47_000, fault)).turn("a", 0).play();
        assert_eq!(trace.failures(), requests);
        assert!((47_000..47_300).contains(&trace.served_at()[0]));
    }
}

#[test]
fn a_health_check_that_is_wrong_costs_little() {
    let mut starts = until(9000, loading());
    let always_up =
        World::new(&Value::Null, |it| if it.purpose.is_none() { OK } else { starts(it) }).turn("a", 0).play();
    assert!((5..8).contains(&always_up.failures()) && always_up.served_at()[0] < 13_000);
    let always_down = World::new(&Value::Null, |it| if it.purpose.is_none() { busy() } else { starts(it) });
    assert_eq!(always_down.turn("a", 0).play().served_at(), [17_055]);
}

#[test]
fn a_refusing_route_gets_two_minutes_unless_it_has_answered_before() {
    let trace = World::new(&Value::Null, until(NEVER, UNREACHABLE)).turn("a", 0).play();
    assert!(trace.printed.contains("never answered") && (120_000..121_000).contains(&trace.ended_at()), "{trace:?}");
    let down_later = |it: &Arrival| if (1000..600_000).contains(&it.at) { UNREACHABLE } else { OK };
    assert_eq!(World::new(&Value::Null, down_later).turn("a", 0).turn("a", 1000).play().reasons(), ["completed"; 2]);
}

#[test]
fn a_limiter_that_counts_refusals_without_saying_so_is_outlasted() {
    let mut seen = vec![0, 0];
    let two_a_minute = |arrival: &Arrival| {
        let recent = seen.iter().filter(|at| arrival.at - **at < 60_000).count();
        seen.push(arrival.at);
        if recent < 2 { OK } else { refuse(429, "Too many requests") }
    };
    assert_eq!(World::new(&Value::Null, two_a_minute).turn("a", 0).play().reasons(), ["completed"]);
}

#[test]
fn a_lasting_refusal_is_sent_as_often_as_its_proof_needs() {
    let too_large = refuse(429, "Request too large on tokens per min (TPM): Limit 30000, Requested 31538.");
    let whole_answer = raw(200, r#"{"choices":[{"message":{"content":"Hello, stream ended without"}}]}"#);
    // The counts are on a new route, and on one that has just worked.
    let cases = [
        (refuse(401, "Incorrect API key provided"), 1, 6),
        (broke(), 1, 6),
        (raw(404, ""), 1, 6),
        // Repairs are tried for this one too.
        (raw(400, ""), 12, 12),
        (refuse(400, "Content Exists Risk"), 1, 1),
        (refuse(500, "decode() failed: vk::Queue::submit: ErrorDeviceLost"), 6, 6),
        (refuse(429, "You have reached your weekly usage limit"), 6, 6),
        (Answer::Socket("ENOTFOUND"), 6, 51),
        (too_large, 1, 1),
        (raw(200, "<!doctype html><html><title>New API</title></html>"), 1, 6),
        (Answer::Socket("ERR_SSL_WRONG_VERSION_NUMBER"), 1, 51),
        (Answer::Cut(100), 11, 11),
        (Answer::Empty, 11, 11),
        (whole_answer, 3, 6),
    ];
    for (fault, on_new_route, after_success) in cases {
        let new = World::new(&Value::Null, until(NEVER, fault.clone())).turn("a", 0).play();
        let counts = (new.failures(), after_one_success(fault.clone()).play().failures());
        assert_eq!(counts, (on_new_route, after_success), "{fault:?}\n{}", new.printed);
    }
}

#[test]
fn a_confirmed_refusal_says_how_it_is_known_and_the_next_turn_stops_at_once() {
    let trace = after_one_success(broke()).task(Task { steps: 2, ..task("b", 0) }).play();
    assert!(trace.printed.contains("The route gave the same answer 6 times in 17 s. next: stop"), "{}", trace.printed);
    let runs_dry = |it: &Arrival| if it.at == 0 { OK } else { broke() };
    assert_eq!(World::new(&Value::Null, runs_dry).turn("a", 0).turn("a", 1000).turn("a", 60_000).play().failures(), 7);
}

#[test]
fn a_server_that_is_restarted_after_a_gpu_fault_is_watched() {
    let restarts = |it: &Arrival| match it.at {
        ..10_000 => refuse(500, "CUDA error: an illegal memory access was encountered"),
        10_000..90_000 => UNREACHABLE,
        _ => OK,
    };
    assert!((90_000..90_300).contains(&World::new(&Value::Null, restarts).turn("a", 0).play().served_at()[0]));
}

#[test]
fn a_captive_portal_is_outlasted_on_a_route_that_has_just_worked() {
    let portal = |it: &Arrival| {
        if (1000..300_000).contains(&it.at) { Answer::Socket("DEPTH_ZERO_SELF_SIGNED_CERT") } else { OK }
    };
    assert_eq!(World::new(&Value::Null, portal).turn("a", 0).turn("a", 60_000).play().reasons(), ["completed"; 2]);
}

#[test]
fn what_the_user_listed_is_retried_for_as_long_as_they_said() {
    let own = json!({ "maxRetries": 90, "retryableCodes": ["AUTH"], "maxDelayMs": 60_000 });
    let rejected = || until(NEVER, refuse(401, "Incorrect API key provided"));
    assert_eq!(World::with_own_policy(&Value::Null, &own, rejected()).turn("a", 0).play().failures(), 91);
    let added_to_ours = json!({ "maxRetries": 8, "retryableCodes": ["AUTH"] });
    assert_eq!(World::new(&added_to_ours, rejected()).turn("a", 0).play().failures(), 9);
}

#[test]
fn ten_paid_retries_outlast_forty_minutes_of_cut_streams() {
    let trace = World::new(&Value::Null, until(2_400_000, Answer::Cut(100))).turn("a", 0).play();
    assert_eq!((trace.failures(), trace.reasons()), (10, vec!["completed"]));
}

#[test]
fn an_error_in_place_of_a_reply_is_not_paid_for() {
    let only_an_error = raw(200, "data: {\"error\":{\"message\":\"Overloaded\"}}\n\n");
    assert_eq!(World::new(&Value::Null, until(NEVER, only_an_error)).turn("a", 0).play().failures(), 51);
}

#[test]
fn words_alone_compact_only_a_request_that_is_large_and_refused_again() {
    let play = |tokens| {
        let vague = |it: &Arrival| {
            if it.purpose == Some(Purpose::Step) && it.tokens == tokens {
                refuse(400, "输入内容过长")
            } else {
                OK
            }
        };
        let trace = World::new(&Value::Null, vague).task(Task { tokens, ..task("a", 0) }).play();
        (trace.failures(), trace.compactions.len())
    };
    assert_eq!([play(12_000), play(70_000)], [(12, 0), (3, 1)]);
}

#[test]
fn dsh_keeps_its_compaction_whatever_we_read() {
    let play = |fault: Answer| {
        let too_long =
            |it: &Arrival| if it.purpose == Some(Purpose::Step) && it.tokens > 5000 { fault.clone() } else { OK };
        let trace = World::new(&Value::Null, too_long).turn("a", 0).play();
        (trace.failures(), trace.compactions.len(), trace.ends[0].1)
    };
    assert_eq!(play(refuse(402, "Add credits. Too many tokens for the free tier")), (1, 1, "completed"));
    assert_eq!(play(refuse(429, "Too many tokens per minute")), (2, 1, "completed"));
}

#[test]
fn other_plugins_are_shown_a_failure_when_dsh_alone_would_have_given_up() {
    let offers = |fault| World::new(&Value::Null, until(30_000, fault)).turn("a", 0).play().offers;
    assert!((12_000..17_050).contains(&offers(busy())[0].0));
    assert_eq!(offers(throttled(1000))[..1], [(5, "RATE_LIMIT".into())]);
    assert_eq!(offers(refuse(403, "This model is not in your plan")), [(5, "AUTH".into())]);
    assert!(offers(refuse(500, "The input is too long")).iter().all(|(_, code)| code != OVERFLOW));
}

#[test]
fn sleep_counts_toward_a_stated_wait_and_not_against_the_budget() {
    for stops_clock in [true, false] {
        let unattended = || Event::Sleep { ms: 28_800_000, stops_clock };
        let stated = World::new(&Value::Null, until(1, throttled(600_000))).turn("a", 0).at(1000, unattended()).play();
        assert_eq!(stated.served_at(), [28_801_000]);
        let outage = World::new(&Value::Null, until(28_900_000, busy())).turn("a", 0).at(30_000, unattended()).play();
        assert_eq!(outage.reasons(), ["completed"]);
    }
}

#[test]
fn sleep_is_not_blamed_on_a_timer() {
    let silent = || World::new(&Value::Null, until(1, Answer::Silent)).turn("a", 0);
    assert!(silent().play().printed.starts_with("[idle-watchdog]"));
    for stops_clock in [true, false] {
        let trace = silent().at(1000, Event::Sleep { ms: 3_600_000, stops_clock }).play();
        assert!(trace.printed.starts_with("[machine-slept]") && trace.reasons() == ["completed"], "{}", trace.printed);
    }
}

#[test]
fn the_user_can_end_any_wait() {
    let world = || World::new(&Value::Null, until(1, throttled(600_000))).turn("a", 0);
    assert_eq!(world().at(700, Event::RetryNow("a".into())).play().served_at(), [700]);
    assert_eq!(world().at(700, Event::NewKey).play().served_at(), [700]);
    let trace = world().at(700, Event::Cancel("a".into())).turn("a", 800).play();
    assert_eq!((trace.served_at(), trace.outcomes), (vec![800], vec![Outcome::Cancelled]));
}
