//! A made-up dsh and provider around the engine, on a made-up clock.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use crate::config::settings::{Route, Settings};
use crate::engine::{Effect, Engine, Id, Now, Recovery, Request, RetryEvent, SessionEvent};
use crate::evidence::{Ending, Evidence, Failure, SocketError, Wire};
use crate::record::{Outcome, Record};
use crate::text::Lang;

const LATENCY_MS: u64 = 5;
/// No test plays more than a few hours, so this many rounds mean a livelock.
const MAX_ROUNDS: u32 = 1_000_000;

#[derive(Debug, Clone)]
pub(super) enum Answer {
    /// Takes this long.
    Serve(u64),
    /// A status, a message and a `retry-after-ms`.
    Refuse(u16, &'static str, Option<u64>),
    Unreachable,
}

/// A request as the provider sees it.
#[derive(Debug, Clone)]
pub(super) struct Arrival {
    pub(super) at: u64,
    pub(super) session: String,
    pub(super) provider: String,
    /// The requests that this provider is already serving.
    pub(super) serving: usize,
    pub(super) is_probe: bool,
}

enum Event {
    Start(String),
    Cancel(String),
    RetryNow(String),
    Answering(Id),
    Finish(Id, Box<Evidence>),
    Probed(Id, Option<u16>),
}

#[derive(Default)]
pub(super) struct Story {
    pub(super) requests: Vec<(Arrival, Answer)>,
    /// Each turn's session, dsh's reason, and when it ended.
    pub(super) ends: Vec<(String, &'static str, u64)>,
    pub(super) countdowns: Vec<(String, RetryEvent)>,
    pub(super) printed: String,
    pub(super) outcomes: Vec<Outcome>,
}

impl Story {
    pub(super) fn refusals(&self) -> usize {
        self.requests.iter().filter(|(_, answer)| !matches!(answer, Answer::Serve(_))).count()
    }

    pub(super) fn served_at(&self) -> Vec<u64> {
        self.requests.iter().filter(|(_, answer)| matches!(answer, Answer::Serve(_))).map(|(it, _)| it.at).collect()
    }

    pub(super) fn providers(&self) -> Vec<&str> {
        self.requests.iter().map(|(arrival, _)| arrival.provider.as_str()).collect()
    }

    pub(super) fn reasons(&self) -> Vec<&str> {
        self.ends.iter().map(|(_, reason, _)| *reason).collect()
    }
}

pub(super) struct World<'a> {
    engine: Engine,
    provider: Box<dyn FnMut(&Arrival) -> Answer + 'a>,
    now: u64,
    agenda: BTreeMap<(u64, usize), Event>,
    scheduled: usize,
    turns: HashMap<String, u32>,
    /// The session behind each call or wait.
    owners: BTreeMap<Id, String>,
    serving: HashMap<Id, String>,
    story: Story,
}

fn chosen() -> Route {
    Route { provider: "main".into(), model: "m".into() }
}

fn evidence_of(answer: &Answer) -> Evidence {
    let mut wire = Wire { url: "http://127.0.0.1:1/v1/chat/completions".into(), ..Wire::default() };
    let failure = Failure { code: "PI_AI_ERROR".into(), message: "failed".into(), ..Failure::default() };
    match answer {
        Answer::Serve(_) => return Evidence { wire: Some(Wire { status: Some(200), ..wire }), ..Evidence::default() },
        Answer::Unreachable => wire.error = Some(SocketError { code: "ECONNREFUSED".into(), message: String::new() }),
        Answer::Refuse(status, message, wait_ms) => {
            (wire.status, wire.body) = (Some(*status), json!({ "error": { "message": message } }).to_string());
            wire.headers.extend(wait_ms.map(|ms| ("retry-after-ms".into(), ms.to_string())));
        }
    }
    Evidence { ending: Ending::Failed { failure }, wire: Some(wire), total_ms: Some(LATENCY_MS), ..Evidence::default() }
}

impl<'a> World<'a> {
    pub(super) fn new(config: &Value, provider: impl FnMut(&Arrival) -> Answer + 'a) -> Self {
        let (settings, problems) = Settings::read(config);
        assert_eq!(problems, []);
        let mut engine = Engine::new(7, Lang::En);
        engine.configure(settings);
        engine.remember_answered(Vec::new());
        let (agenda, turns, owners, serving, story) = Default::default();
        Self { engine, provider: Box::new(provider), now: 0, agenda, scheduled: 0, turns, owners, serving, story }
    }

    fn schedule(&mut self, at: u64, event: Event) {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), event);
    }

    pub(super) fn turn(mut self, session: &str, at: u64) -> Self {
        self.schedule(at, Event::Start(session.into()));
        self
    }

    pub(super) fn turns_at_once(self, count: usize) -> Self {
        (0..count).fold(self, |world, number| world.turn(&format!("s{number}"), 0))
    }

    pub(super) fn cancel(mut self, session: &str, at: u64) -> Self {
        self.schedule(at, Event::Cancel(session.into()));
        self
    }

    pub(super) fn retry_now(mut self, session: &str, at: u64) -> Self {
        self.schedule(at, Event::RetryNow(session.into()));
        self
    }

    fn clock(&self) -> Now {
        Now { tick_ms: self.now, epoch_ms: 1_800_000_000_000 + self.now }
    }

    /// Plays until nothing more is scheduled, and checks that nobody is left waiting.
    pub(super) fn play(mut self) -> Story {
        for _ in 0..MAX_ROUNDS {
            let agenda = self.engine.poll(self.clock());
            let acted = !agenda.effects.is_empty();
            agenda.effects.into_iter().for_each(|effect| self.perform(effect));
            let poll_at = if acted { Some(self.now) } else { agenda.poll_in_ms.map(|ms| self.now + ms) };
            if let Some(next) = self.agenda.first_entry().filter(|next| poll_at.is_none_or(|at| next.key().0 < at)) {
                self.now = next.key().0;
                let event = next.remove();
                self.happen(event);
            } else if let Some(at) = poll_at {
                self.now = at;
            } else {
                assert!(
                    self.owners.is_empty() && self.engine.calls.is_empty() && self.engine.sleepers.is_empty(),
                    "a waiter was lost"
                );
                let outcome = |record| if let Record::Turn(turn) = record { Some(turn.outcome) } else { None };
                self.story.outcomes = self.engine.take_records().into_iter().filter_map(outcome).collect();
                return self.story;
            }
        }
        panic!("the engine never came to rest");
    }

    fn request(&mut self, session: String) {
        let (turn, now) = (self.turns[&session], self.clock());
        self.engine.observe(
            &session,
            SessionEvent::Requesting { conversation: session.clone(), turn, step: 1, target: chosen() },
            now,
        );
        let id =
            self.engine.begin(Request { target: chosen(), session: Some(session.clone()), ..Request::default() }, now);
        self.owners.insert(id, session);
    }

    fn end_turn(&mut self, session: String, reason: &'static str) {
        self.engine.observe(&session, SessionEvent::StepEnded, self.clock());
        self.engine.observe(&session, SessionEvent::TurnEnded { reason: reason.into(), error: None }, self.clock());
        self.story.ends.push((session, reason, self.now));
    }

    fn failed(&mut self, session: String, failure: Failure) {
        match self.engine.recover(&session, "main", failure, self.clock()) {
            Recovery::Retry { wait } => drop(self.owners.insert(wait, session)),
            _ => self.end_turn(session, "error"),
        }
    }

    fn happen(&mut self, event: Event) {
        let now = self.clock();
        match event {
            Event::Start(session) => {
                let turn = self.turns.entry(session.clone()).or_default();
                *turn += 1;
                self.engine.observe(&session, SessionEvent::TurnStarted { turn: *turn }, now);
                self.request(session);
            }
            Event::Cancel(session) => {
                let Some(id) = self.owners.iter().find(|(_, owner)| **owner == session).map(|(id, _)| *id) else {
                    return;
                };
                self.owners.remove(&id);
                self.serving.remove(&id);
                self.engine.cancel(id, now);
                self.engine.finish(id, &Evidence { ending: Ending::Cancelled, ..Evidence::default() }, now);
                self.end_turn(session, "aborted");
            }
            Event::RetryNow(session) => drop(self.engine.retry_now(&session, now)),
            Event::Answering(id) => self.engine.answering(id, now),
            Event::Probed(id, status) => self.engine.probed(id, status, now),
            Event::Finish(id, evidence) => {
                self.serving.remove(&id);
                let Some(session) = self.owners.remove(&id) else { return };
                self.engine.finish(id, &evidence, now);
                match evidence.failure() {
                    Some(failure) => self.failed(session, failure.clone()),
                    None => self.end_turn(session, "completed"),
                }
            }
        }
    }

    fn arrival(&self, session: String, provider: String, is_probe: bool) -> Arrival {
        let serving = self.serving.values().filter(|serving| **serving == provider).count();
        Arrival { at: self.now, session, provider, serving, is_probe }
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Print { text } => self.story.printed += &(text + "\n"),
            Effect::Countdown { session, data } => self.story.countdowns.push((session, data)),
            Effect::CountdownEnded { session, data } => {
                assert!(self.story.countdowns.iter().any(|(owner, event)| *owner == session && event.mark == data));
            }
            Effect::Wake { id } => {
                let session = self.owners.remove(&id).unwrap();
                self.request(session);
            }
            Effect::Refuse { id, failure } => {
                let session = self.owners.remove(&id).unwrap();
                self.failed(session, failure);
            }
            Effect::Probe { id, .. } => {
                let arrival = self.arrival(String::new(), "main".into(), true);
                let status = evidence_of(&(self.provider)(&arrival)).status();
                self.schedule(self.now + LATENCY_MS, Event::Probed(id, status));
            }
            Effect::Admit { id, detour, .. } => {
                let arrival = self.arrival(self.owners[&id].clone(), detour.unwrap_or_else(chosen).provider, false);
                let answer = (self.provider)(&arrival);
                let mut ends_at = self.now + LATENCY_MS;
                if let Answer::Serve(ms) = answer {
                    self.serving.insert(id, arrival.provider.clone());
                    self.schedule(ends_at, Event::Answering(id));
                    ends_at += ms;
                }
                self.schedule(ends_at, Event::Finish(id, Box::new(evidence_of(&answer))));
                self.story.requests.push((arrival, answer));
            }
        }
    }
}
