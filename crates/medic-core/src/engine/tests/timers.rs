//! Giving a slow prompt more time, and a stalled reply less.

use serde_json::{Value, json};

use super::OK;
use super::provider::{Answer, Arrival};
use super::trace::Trace;
use super::world::{Task, World, task};

const MINUTE_MS: u64 = 60_000;

fn play(config: &Value, steps: u32, provider: impl FnMut(&Arrival) -> Answer) -> Trace {
    World::new(config, provider).task(Task { steps, ..task("a", 0) }).play()
}

#[test]
fn a_timer_that_fired_twice_is_doubled_and_later_steps_start_with_what_sufficed() {
    let trace = play(&Value::Null, 3, |_| Answer::Slow { ms: 17 * MINUTE_MS, is_alive: false });
    assert_eq!(
        (trace.failures(), trace.reasons(), trace.remedies.len()),
        (3, vec!["completed"], 1),
        "{}",
        trace.printed
    );
}

#[test]
fn a_local_server_that_is_alive_does_not_have_to_fail_first() {
    let slow = |_: &Arrival| Answer::Slow { ms: 17 * MINUTE_MS, is_alive: true };
    assert_eq!(play(&Value::Null, 3, slow).failures(), 0);
    assert_eq!(play(&json!({ "repair": false }), 1, slow).reasons(), ["error"]);
}

#[test]
fn a_server_that_looks_alive_and_never_answers_is_retried_in_the_end() {
    let hangs_once = |it: &Arrival| if it.attempts == 0 { Answer::Slow { ms: u64::MAX, is_alive: true } } else { OK };
    assert_eq!(play(&Value::Null, 1, hangs_once).served_at()[0] / MINUTE_MS, 30);
}

#[test]
fn a_stall_is_ended_early_once_and_only_on_a_route_with_a_record() {
    let pause_at = |step, usual_ms| {
        let trace =
            play(&Value::Null, step, |it| Answer::Pause(if it.step == step { 4 * MINUTE_MS } else { usual_ms }));
        assert_eq!(trace.reasons(), ["completed"]);
        trace.requests.into_iter().map(|(_, it)| it).filter(|it| matches!(it, Answer::Cut(_))).collect::<Vec<_>>()
    };
    assert_eq!(
        [pause_at(20, 100), pause_at(21, 100), pause_at(21, 30_000)],
        [vec![], vec![Answer::Cut(60_000)], vec![Answer::Cut(150_000)]]
    );
}

#[test]
fn ending_a_stall_never_uses_up_one_of_the_users_retries() {
    let pauses_last = |it: &Arrival| if it.step == 21 { Answer::Pause(2 * MINUTE_MS) } else { OK };
    let world = World::with_own_policy(&Value::Null, &json!({ "maxRetries": 0 }), pauses_last);
    assert_eq!(world.task(Task { steps: 21, ..task("a", 0) }).play().reasons(), ["completed"]);
}
