//! Replies that the provider ended, and that are unfinished or flawed.

use serde_json::{Value, json};

use super::provider::{Answer, Arrival};
use super::trace::Trace;
use super::world::{Task, World, task};
use super::{OK, broke, busy};
use crate::evidence::ReplyShape;
use crate::record::{Outcome, Purpose};

fn flawed(is_cut: bool, shape: Value) -> Answer {
    Answer::Flawed { reply: serde_json::from_value::<ReplyShape>(shape).unwrap(), is_cut }
}

fn cut_text() -> Answer {
    flawed(true, json!({ "hasText": true }))
}

/// The last answer repeats.
fn play(config: &Value, answers: &[Answer]) -> Trace {
    World::new(config, |it| answers[it.attempts.min(answers.len() - 1)].clone()).turn("a", 0).play()
}

fn summary(trace: &Trace) -> (usize, &str, Outcome) {
    (trace.requests.len(), trace.ends[0].1, trace.outcomes[0])
}

#[test]
fn the_model_is_told_what_was_cut_off() {
    let cases = [
        (cut_text(), "exact character"),
        (flawed(true, json!({ "hasReasoning": true })), "reasoning so far"),
        (flawed(true, json!({ "hasText": true, "toolCalls": 2 })), "nothing ran"),
        (flawed(false, json!({ "hasReasoning": true })), "only reasoning"),
    ];
    for (answer, words) in cases {
        let trace = play(&Value::Null, &[answer, OK]);
        assert_eq!((summary(&trace), trace.remedies.len()), ((2, "completed", Outcome::Saved), 1));
        assert!(trace.requests[1].0.note.as_ref().unwrap().contains(words));
    }
}

#[test]
fn a_reply_that_never_ends_is_kept_as_cut_off() {
    for (config, requests) in [(json!({}), 4), (json!({ "maxContinues": 0 }), 1), (json!({ "recover": false }), 1)] {
        assert_eq!(summary(&play(&config, &[cut_text()])), (requests, "max-tokens", Outcome::Lost), "{config}");
    }
}

#[test]
fn a_missing_answer_is_asked_for_once() {
    let trace = play(&Value::Null, &[flawed(false, json!({ "hasReasoning": true }))]);
    assert_eq!(summary(&trace), (2, "completed", Outcome::Lost));
}

#[test]
fn a_continuation_that_fails_is_retried_and_never_loses_the_reply_so_far() {
    let retried = play(&Value::Null, &[cut_text(), busy(), OK]);
    assert!(retried.requests[2].0.note.is_some() && retried.reasons() == ["completed"]);
    assert_eq!(summary(&play(&Value::Null, &[cut_text(), broke()])), (7, "max-tokens", Outcome::Lost));
    assert_eq!(summary(&play(&Value::Null, &[cut_text(), Answer::Empty])), (3, "completed", Outcome::Saved));
}

#[test]
fn a_tiny_cap_compacts_a_full_window_and_is_raised_in_a_small_one() {
    for (window, tokens, compactions) in [(64_000, 60_000, 1), (8192, 6000, 0)] {
        let needs_room = |it: &Arrival| {
            let is_tiny = it.body.contains("\"max_completion_tokens\":1,");
            assert!(!is_tiny || it.purpose == Some(Purpose::Step), "the summary got no room");
            if is_tiny { cut_text() } else { OK }
        };
        let mut world = World::new(&Value::Null, needs_room).task(Task { tokens, steps: 3, ..task("a", 0) });
        world.windows.insert("m", window);
        let trace = world.play();
        assert_eq!((trace.reasons(), trace.failures(), trace.compactions.len()), (vec!["completed"], 1, compactions));
    }
}

#[test]
fn a_broken_tool_call_is_retried_once_as_it_is_and_then_helped() {
    let unnamed = flawed(false, json!({ "toolCalls": 1, "hasUnnamedCall": true }));
    let trace = play(&Value::Null, &[unnamed.clone(), unnamed, OK]);
    assert_eq!(trace.requests.iter().map(|(it, _)| it.note.is_some()).collect::<Vec<_>>(), [false, false, true]);

    let without_id = flawed(false, json!({ "toolCalls": 1, "hasCallWithoutId": true }));
    let trace = play(&Value::Null, &[without_id.clone(), without_id.clone(), OK]);
    assert!(trace.remedies[0].contains("ids") && trace.reasons() == ["completed"]);
    assert_eq!(play(&json!({ "repair": false }), &[without_id]).reasons(), ["completed"]);
}
