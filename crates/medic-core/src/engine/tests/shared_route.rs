//! Many conversations on one route.

use serde_json::{Value, json};

use super::provider::{Answer, Arrival, refuse, throttled};
use super::world::{Event, Task, World, task};
use super::{OK, busy, until};
use crate::record::Purpose;

fn too_many() -> Answer {
    refuse(429, "Too many requests")
}

#[test]
fn a_healthy_route_admits_everyone_at_once_and_says_nothing() {
    let trace = World::new(&Value::Null, |_| OK).tasks_at_once(50, 1).play();
    assert_eq!((trace.served_at(), trace.printed.as_str()), (vec![0; 50], ""));
}

#[test]
fn a_call_that_has_not_failed_is_sent_at_once() {
    for fault in [throttled(600_000), busy(), refuse(400, "Unknown parameter: foo")] {
        let picky = |it: &Arrival| if it.session == "large" { fault.clone() } else { OK };
        let world = World::new(&json!({ "mode": "always" }), picky).turn("large", 0).turn("small", 30_000);
        assert_eq!(world.at(40_000, Event::Cancel("large".into())).play().served_at(), [30_000]);
    }
}

#[test]
fn eight_turns_take_turns_at_a_dead_route_and_all_follow_the_first_success() {
    let trace = |turns| World::new(&Value::Null, until(300_000, busy())).tasks_at_once(turns, 1).play();
    let late_requests =
        |turns| trace(turns).requests.iter().filter(|(it, _)| (25_000..300_000).contains(&it.at)).count();
    assert!(late_requests(8) < 4 * late_requests(1), "{} against {}", late_requests(8), late_requests(1));
    let served_at = trace(8).served_at();
    assert!(served_at[7] - served_at[0] < 100, "{served_at:?}");
}

#[test]
fn a_real_limit_is_learned_and_costs_under_a_tenth_more_than_the_ideal() {
    for reply in [Answer::Serve(3000), Answer::ServeAtOnce(3000)] {
        for (steps, most_refusals) in [(1, 7), (5, 10)] {
            let two_slots = |it: &Arrival| if it.serving < 2 { reply.clone() } else { too_many() };
            let trace = World::new(&Value::Null, two_slots).tasks_at_once(8, steps).play();
            let ideal_ms = 4 * 3000 * u64::from(steps);
            assert!(trace.failures() <= most_refusals, "{} refusals", trace.failures());
            assert!(trace.ended_at() * 10 <= ideal_ms * 11, "{} ms against {ideal_ms}", trace.ended_at());
        }
    }
}

#[test]
fn random_refusals_cost_little_more_than_under_dsh_alone() {
    for reply in [Answer::Serve as fn(u64) -> Answer, Answer::ServeAtOnce] {
        let (mut alone_ms, mut with_plugin_ms) = (0, 0);
        for seed in 0..40 {
            // Each attempt meets the same luck under both.
            let one_in_five = |it: &Arrival| {
                let session = u64::from(it.session.as_bytes()[1]);
                let mut luck =
                    fastrand::Rng::with_seed(seed << 32 | session << 16 | u64::from(it.step) << 8 | it.attempts as u64);
                if luck.u8(..5) == 0 { too_many() } else { reply(luck.u64(800..1200)) }
            };
            alone_ms += World::dsh_alone(one_in_five).tasks_at_once(8, 8).play().ended_at();
            with_plugin_ms += World::new(&Value::Null, one_in_five).tasks_at_once(8, 8).play().ended_at();
        }
        assert!(with_plugin_ms * 100 <= alone_ms * 105, "{with_plugin_ms} ms against {alone_ms}");
    }
}

#[test]
fn refused_titles_teach_no_limit() {
    let no_titles = |it: &Arrival| if it.purpose == Some(Purpose::Title) { too_many() } else { Answer::Serve(5000) };
    let titled = (0..8).map(|number| Task { has_title: true, ..task(&format!("s{number}"), number * 100) });
    let trace = titled.fold(World::new(&Value::Null, no_titles), World::task).play();
    assert_eq!(trace.served_at(), [0, 100, 200, 300, 400, 500, 600, 700]);
}

#[test]
fn one_models_limit_does_not_hold_another_model() {
    let one_slot =
        |it: &Arrival| if it.route.model == "m" && it.serving > 0 { too_many() } else { Answer::Serve(3000) };
    let others = (0..4).map(|number| Task { model: "other", ..task(&format!("o{number}"), 500) });
    let trace = others.fold(World::new(&Value::Null, one_slot).tasks_at_once(8, 1), World::task).play();
    assert_eq!(trace.served_at()[..5], [0, 500, 500, 500, 500]);
}

#[test]
fn a_learned_limit_goes_when_the_route_serves_more() {
    let tight_at_first = |it: &Arrival| if it.at == 0 && it.serving > 0 { busy() } else { Answer::Serve(60_000) };
    let trace = World::new(&Value::Null, tight_at_first).tasks_at_once(8, 1).play();
    assert!(trace.served_at()[7] < 5100, "{:?}", trace.served_at());
}

#[test]
fn a_limit_set_by_hand_queues_in_order_of_arrival() {
    let config = json!({ "providers": { "main": { "maxConcurrent": 1 } } });
    let trace = World::new(&config, |_| OK).turn("b", 0).turn("c", 1).turn("a", 2).play();
    assert_eq!(
        trace.ends,
        [("b".into(), "completed", 105), ("c".into(), "completed", 210), ("a".into(), "completed", 315)]
    );
}

#[test]
fn with_recover_off_nothing_is_held_and_dsh_retries() {
    let config = json!({ "recover": false, "providers": { "main": { "maxConcurrent": 1 } } });
    let trace = World::new(&config, until(1, throttled(5000))).turn("a", 0).turn("b", 10).turn("c", 10).play();
    assert_eq!((&trace.served_at()[..2], trace.countdowns.len()), (&[10, 10][..], 0));
    assert!((450..560).contains(&trace.served_at()[2]));
}

#[test]
fn a_models_own_limit_and_policy_hold_for_that_model_alone() {
    let config =
        serde_json::json!({ "providers": { "main": { "models": { "m": { "maxConcurrent": 1, "maxRetries": 2 } } } } });
    let play = |model, answer: Answer| {
        let world = World::new(&config, |_| answer.clone());
        world.task(Task { model, ..task("a", 0) }).task(Task { model, ..task("b", 0) }).play()
    };
    let most_at_once = |model| play(model, OK).requests.iter().map(|(it, _)| it.serving + 1).max();
    assert_eq!((most_at_once("m"), most_at_once("other")), (Some(1), Some(2)));
    assert_eq!((play("m", busy()).failures(), play("other", busy()).failures() > 50), (6, true));
}
