//! Finding, remembering and forgetting the edits that a route needs.

use serde_json::{Value, json};

use super::OK;
use super::provider::{Answer, Arrival, refuse, request_body};
use super::trace::Trace;
use super::world::{Event, Task, World, task};

const VAGUE: &str = "invalid parameter";
const PARTS: [&str; 7] =
    ["developer", "store", "stream_options", "strict", "max_completion_tokens", "32768", "reasoning_effort"];

/// Refuses a request that holds one of the texts, with the message beside it.
fn strict(faults: &[(&'static str, &'static str)]) -> impl FnMut(&Arrival) -> Answer + use<> {
    let faults = faults.to_vec();
    move |it| faults.iter().find(|(text, _)| it.body.contains(text)).map_or(OK, |(_, message)| refuse(400, message))
}

fn play(config: &Value, steps: u32, provider: impl FnMut(&Arrival) -> Answer) -> Trace {
    World::new(config, provider).task(Task { steps, ..task("a", 0) }).play()
}

fn refused_steps(trace: &Trace) -> Vec<u32> {
    trace.requests.iter().filter(|(_, answer)| *answer != OK).map(|(it, _)| it.step).collect()
}

/// The parts of dsh's request that the last request lacks.
fn missing_at_the_end(trace: &Trace) -> Vec<&'static str> {
    let last = &trace.requests.last().unwrap().0.body;
    PARTS.into_iter().filter(|part| !last.contains(part)).collect()
}

#[test]
fn what_errors_point_at_is_repaired_in_the_first_step_and_costs_later_steps_nothing() {
    let faults = [
        ("developer", "messages[0].role: unknown variant `developer`"),
        ("store", "Unknown parameter: 'store'"),
        ("32768", "max_completion_tokens must be at most 8192"),
    ];
    let trace = play(&Value::Null, 5, strict(&faults));
    assert_eq!((refused_steps(&trace), missing_at_the_end(&trace)), (vec![1; 4], vec!["developer", "store", "32768"]));
    assert_eq!(trace.remedies.len(), 1, "{:?}", trace.remedies);
}

#[test]
fn an_error_that_names_nothing_is_cured_by_experiment_with_no_more_than_it_needs() {
    let singles = PARTS.map(|part| vec![part]);
    let pairs =
        (0..PARTS.len()).flat_map(|one| (one + 1..PARTS.len()).map(move |other| vec![PARTS[one], PARTS[other]]));
    for needed in singles.into_iter().chain(pairs) {
        let trace = play(&Value::Null, 9, strict(&needed.iter().map(|part| (*part, VAGUE)).collect::<Vec<_>>()));
        let in_first_step = refused_steps(&trace).iter().filter(|step| **step == 1).count();
        assert_eq!(
            (trace.reasons(), missing_at_the_end(&trace)),
            (vec!["completed"], needed.clone()),
            "{}",
            trace.printed
        );
        assert!(in_first_step < 12 && !refused_steps(&trace).contains(&9), "{needed:?}: {:?}", refused_steps(&trace));
    }
}

#[test]
fn an_unexplained_refusal_and_a_pointed_one_stack_in_either_order() {
    let (vague, pointed) = (("developer", VAGUE), ("store", "Unknown parameter: 'store'"));
    for faults in [[vague, pointed], [pointed, vague]] {
        assert_eq!(missing_at_the_end(&play(&Value::Null, 4, strict(&faults))), ["developer", "store"]);
    }
}

#[test]
fn a_refusal_that_passes_by_itself_teaches_nothing() {
    for (message, times) in [("Unknown parameter: 'store'", 1), (VAGUE, 1), (VAGUE, 2), (VAGUE, 5), (VAGUE, 9)] {
        let trace =
            play(&Value::Null, 9, |it| if it.step == 1 && it.attempts < times { refuse(400, message) } else { OK });
        assert_eq!(
            (trace.reasons(), missing_at_the_end(&trace)),
            (vec!["completed"], vec![]),
            "{message} {times} times"
        );
    }
}

#[test]
fn a_flaky_relay_gets_the_request_that_it_has_served_unchanged() {
    let flaky =
        |it: &Arrival| if it.step > 1 && it.attempts < 4 { refuse(400, "Unknown parameter: 'store'") } else { OK };
    let trace = play(&Value::Null, 5, flaky);
    assert!(trace.reasons() == ["completed"] && trace.requests.iter().all(|(it, _)| it.body == request_body(32_768)));
}

#[test]
fn a_route_that_turns_strict_in_mid_task_is_repaired_as_a_last_resort() {
    let mut later = strict(&[("developer", VAGUE)]);
    let trace = play(&Value::Null, 6, |it| if it.step == 1 { OK } else { later(it) });
    assert_eq!((trace.reasons(), missing_at_the_end(&trace)), (vec!["completed"], vec!["developer"]));
}

#[test]
fn an_incurable_refusal_ends_within_12_requests_and_20_seconds_on_the_users_own_request() {
    for from_step in [1, 2] {
        let trace = play(&Value::Null, 2, |it| if it.step < from_step { OK } else { refuse(400, VAGUE) });
        assert!(trace.failures() <= 12 && trace.ended_at() < 20_000, "{}", trace.printed);
        assert!(from_step == 1 || trace.ended_at() > 17_000);
        assert_eq!((trace.reasons(), missing_at_the_end(&trace), trace.remedies.len()), (vec!["error"], vec![], 0));
    }
}

#[test]
fn nothing_is_changed_for_a_check_on_content_permission_or_the_client() {
    let checks = [
        refuse(400, "Content Exists Risk: the developer message was flagged"),
        refuse(403, "Your plan may not set `store`"),
        refuse(400, "Illegal API invocation from an unapproved channel"),
    ];
    for check in checks {
        let trace = play(&Value::Null, 1, |_| check.clone());
        assert_eq!((trace.failures(), missing_at_the_end(&trace)), (1, vec![]), "{check:?}");
    }
}

#[test]
fn a_repair_is_forgotten_when_the_provider_changes() {
    let mut before = strict(&[("store", "Unknown parameter: 'store'")]);
    let world = World::new(&Value::Null, |it| if it.at < 5000 { before(it) } else { OK }).turn("a", 0);
    assert_eq!(missing_at_the_end(&world.at(5000, Event::NewKey).turn("a", 6000).play()), [""; 0]);
}

#[test]
fn either_switch_turns_repairs_off() {
    for config in [json!({ "repair": false }), json!({ "recover": false })] {
        assert_eq!(play(&config, 1, strict(&[("store", "Unknown parameter: 'store'")])).failures(), 1);
    }
}
