//! What the engine tells the host to keep of a call.

use serde_json::json;

use super::broke;
use super::provider::Adapter;
use crate::config::dsh::DshSettings;
use crate::config::settings::{Route, Settings};
use crate::engine::{Effect, Engine, Id, Now, Request, SendPlan, SessionEvent};
use crate::evidence::{Ending, Evidence, Failure};
use crate::text::Lang;

const NOW: Now = Now { tick_ms: 0, epoch_ms: 0 };

fn engine() -> Engine {
    let (settings, _) = Settings::read(&json!({ "fallback": [{ "provider": "spare", "model": "s" }] }));
    let mut engine = Engine::new(1, Lang::En, |_, _| None);
    engine.configure(settings, DshSettings::default());
    engine
}

/// Begins a call on `main/m`. With no purpose it is a step's.
fn begin(engine: &mut Engine, purpose: Option<&str>) -> (Id, SendPlan) {
    let route = Route { provider: "main".into(), model: "m".into() };
    if purpose.is_none() {
        let event = SessionEvent::Requesting { conversation: "a".into(), turn: 1, step: 1, route: route.clone() };
        engine.observe("a", event, NOW);
    }
    let request =
        Request { route, session: Some("a".into()), purpose: purpose.map(String::from), ..Request::default() };
    engine.begin(request, NOW);
    let admitted = |effect| if let Effect::Admit { id, plan } = effect { Some((id, plan)) } else { None };
    engine.poll(NOW).effects.into_iter().find_map(admitted).unwrap()
}

#[test]
fn a_fallback_call_loses_its_effort_and_keeps_its_output_limit_only_if_it_names_a_purpose() {
    let mut engine = engine();
    let (id, plan) = begin(&mut engine, None);
    assert_eq!(plan.fallback, None);
    let evidence = Adapter::default().evidence(&broke(), 100);
    let failure = evidence.failure().cloned().unwrap();
    engine.finish(id, evidence, NOW);
    engine.recover("a", "main", failure, NOW);

    for purpose in [None, Some("compaction"), Some("session-title"), Some("another-plugins")] {
        let fallback = begin(&mut engine, purpose).1.fallback.unwrap();
        assert_eq!(fallback.route.to_string(), "spare/s");
        assert_eq!((fallback.keeps_reasoning_effort, fallback.keeps_max_tokens), (false, purpose.is_some()));
    }
}

#[test]
fn only_the_body_of_a_step_that_was_served_is_kept() {
    let cases = [
        (None, Ending::Done, true),
        (None, Ending::MaxTokens, true),
        (None, Ending::Cancelled, false),
        (None, Ending::Failed { failure: Failure::default() }, false),
        (Some("compaction"), Ending::Done, false),
        (Some("session-title"), Ending::Done, false),
    ];
    for (purpose, ending, expected) in cases {
        let mut engine = engine();
        let (id, _) = begin(&mut engine, purpose);
        let finished = engine.finish(id, Evidence { ending: ending.clone(), ..Evidence::default() }, NOW);
        assert_eq!(finished.keeps_body, expected, "{purpose:?} {ending:?}");
    }
}
