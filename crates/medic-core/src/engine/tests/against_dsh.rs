//! The first duty: under default settings, whenever dsh alone finishes a task, we finish it with no more compactions.
//!
//! A fault belongs to a step, so that both meet the same faults although they reach each step at different times.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::provider::{Adapter, Answer, Arrival, refuse};
use super::trace::Trace;
use super::world::{Event, Task, World};
use crate::diagnose::{Context, Proof, diagnose};
use crate::record::Purpose;

/// Every wording in the corpus, and the faults below HTTP.
static FAULTS: LazyLock<Vec<Answer>> = LazyLock::new(|| {
    let refusal = |line| {
        let case: Value = serde_json::from_str(line).unwrap();
        Answer::Refuse {
            status: serde_json::from_value(case["status"].clone()).unwrap_or(200),
            body: case["body"].as_str().unwrap().into(),
            headers: serde_json::from_value(case["headers"].clone()).unwrap_or_default(),
        }
    };
    include_str!("../../../tests/provider/cases.jsonl").lines().map(refusal).collect()
});

#[derive(Debug, Clone)]
enum Fault {
    /// The step's first attempts get these answers, in order.
    Attempts(Vec<Answer>),
    /// The step gets this answer for so long.
    Lasting(Answer, u64),
    /// The model's real window is this small.
    Window(u64),
}

fn answer() -> impl Strategy<Value = Answer> {
    let sockets = ["ECONNREFUSED", "ECONNRESET", "ENOTFOUND", "DEPTH_ZERO_SELF_SIGNED_CERT", "UND_ERR_CONNECT_TIMEOUT"];
    prop_oneof![
        8 => (0..FAULTS.len()).prop_map(|index| FAULTS[index].clone()).prop_filter("a proof is never wrong", is_only_words),
        1 => proptest::sample::select(sockets.to_vec()).prop_map(Answer::Socket),
        1 => prop_oneof![(1..1_500_000u64).prop_map(Answer::Cut), Just(Answer::Empty), Just(Answer::Silent)],
    ]
}

/// Token counts and overflow codes are acted on at once, so they come only from [`Fault::Window`], where they are true.
fn is_only_words(answer: &Answer) -> bool {
    diagnose(&Adapter::PiAi.evidence(answer, 0), &Context::default()).unwrap().proof == Proof::None
}

fn fault() -> impl Strategy<Value = Fault> {
    prop_oneof![
        2 => Just(Fault::Attempts(Vec::new())),
        2 => proptest::collection::vec(answer(), 1..7).prop_map(Fault::Attempts),
        2 => (answer(), 1..7usize).prop_map(|(answer, count)| Fault::Attempts(vec![answer; count])),
        3 => (answer(), 1..20_000u64).prop_map(|(answer, ms)| Fault::Lasting(answer, ms)),
        1 => (4000..100_000u64).prop_map(Fault::Window),
    ]
}

/// A task, the fault at each of its steps, and what its title request gets.
type Scene = (Task, Vec<Fault>, Answer);

fn scene() -> impl Strategy<Value = Scene> {
    let models = proptest::sample::select(vec!["m", "other"]);
    let faults = proptest::collection::vec(fault(), 1..4);
    let title = prop_oneof![Just(Answer::Serve(300)), answer()];
    (0..20_000u64, models, 5000..150_000u64, faults, title).prop_map(|(at, model, tokens, faults, title)| {
        let steps = faults.len().try_into().unwrap();
        (Task { session: String::new(), at, model, steps, tokens, has_title: true }, faults, title)
    })
}

fn reply(scenes: &[Scene], it: &Arrival) -> Answer {
    let Some((_, faults, title)) = it.session.parse().ok().map(|index: usize| &scenes[index]) else {
        // A health check may say anything.
        return if it.at.is_multiple_of(2) { Answer::Serve(1) } else { Answer::Socket("ECONNREFUSED") };
    };
    match (it.purpose, &faults[it.step as usize - 1]) {
        (Some(Purpose::Title), _) => title.clone(),
        (Some(Purpose::Step), Fault::Attempts(answers)) if it.attempts < answers.len() => answers[it.attempts].clone(),
        (Some(Purpose::Step), Fault::Lasting(answer, ms)) if it.step_age_ms < *ms => answer.clone(),
        (Some(Purpose::Step), Fault::Window(window)) if it.tokens > *window => refuse(
            400,
            &format!("The maximum context length is {window} tokens, and you requested {} tokens.", it.tokens),
        ),
        _ => Answer::Serve(500),
    }
}

fn play(mut world: World<'_>, scenes: &[Scene], adapter: Adapter, sleep: Option<(u64, u64, bool)>) -> Trace {
    world.adapter = adapter;
    for (index, (task, ..)) in scenes.iter().enumerate() {
        world = world.task(Task { session: index.to_string(), ..task.clone() });
    }
    if let Some((at, ms, stops_clock)) = sleep {
        world = world.at(at, Event::Sleep { ms, stops_clock });
    }
    world.play()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whenever_dsh_alone_finishes_we_finish_with_no_more_compactions(
        scenes in proptest::collection::vec(scene(), 1..5),
        adapter in proptest::sample::select(vec![Adapter::PiAi, Adapter::DeepSeek]),
        sleep in proptest::option::weighted(0.3, (0..40_000u64, 30_000..30_000_000u64, any::<bool>())),
    ) {
        // dsh alone stays awake: a sleep that happens to cover a fault would save its task by luck.
        let alone = play(World::dsh_alone(|it| reply(&scenes, it)), &scenes, adapter, None);
        let ours = play(World::new(&Value::Null, |it| reply(&scenes, it)), &scenes, adapter, sleep);
        for (session, ..) in alone.ends.iter().filter(|(_, reason, _)| *reason == "completed") {
            let finished = ours.ends.iter().any(|(ended, reason, _)| ended == session && *reason == "completed");
            prop_assert!(finished, "task {session} was lost:\n{}", ours.printed);
            let compactions = |trace: &Trace| trace.compactions.iter().filter(|it| *it == session).count();
            prop_assert!(compactions(&ours) <= compactions(&alone), "task {session} was compacted:\n{}", ours.printed);
        }
    }
}
