//! A made-up dsh on a made-up clock, with the engine or with only its own retrier.

mod agent_loop;

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use crate::config::dsh::{DshSettings, DshSnapshot};
use crate::config::policy::Policy;
use crate::config::settings::{Route, Settings};
use crate::engine::tests::provider::{Adapter, Answer, Arrival, LATENCY_MS, URL, WATCHDOG_MS, request_body};
use crate::engine::tests::trace::Trace;
use crate::engine::{Continuation, EarlierRuns, Effect, Engine, Id, Now, Request, SendPlan, SessionEvent};
use crate::evidence::{Ending, Evidence, RequestBodies};
use crate::record::{Attempt, Purpose, Record};
use crate::text::Lang;

const EPOCH_MS: u64 = 1_800_000_000_000;
/// No test plays more than two days, so this many rounds mean a livelock.
const MAX_ROUNDS: u32 = 2_000_000;
pub(super) const COMPACTED_TOKENS: u64 = 3000;

/// One turn of a conversation.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub(super) session: String,
    pub(super) at: u64,
    pub(super) model: &'static str,
    pub(super) steps: u32,
    pub(super) tokens: u64,
    pub(super) has_title: bool,
}

pub(super) fn task(session: &str, at: u64) -> Task {
    Task { session: session.into(), at, model: "m", steps: 1, tokens: 8000, has_title: false }
}

struct Turn {
    task: Task,
    number: u32,
    step: u32,
    attempts: usize,
    step_began_at: Option<u64>,
    dsh_retries: u32,
    has_compacted: bool,
}

pub(super) enum Event {
    Start(Task),
    Cancel(String),
    RetryNow(String),
    /// With the time at which the provider said that it would serve again.
    KeepTrying(String, Option<u64>),
    NewKey,
    /// The machine sleeps for this long. On Linux and macOS the steady clock stops meanwhile.
    Sleep {
        ms: u64,
        stops_clock: bool,
    },
    DshRetries(String),
    Answering(Id),
    Finish(Id, Box<Evidence>),
    Probed(Id, Option<u16>),
}

pub(super) struct World<'a> {
    engine: Option<Engine>,
    provider: Box<dyn FnMut(&Arrival) -> Answer + 'a>,
    pub(super) adapter: Adapter,
    /// The context window that dsh's settings give each model.
    pub(super) windows: HashMap<&'static str, u64>,
    dsh_policy: Policy,
    rng: fastrand::Rng,
    now: u64,
    unticked_ms: u64,
    future_events: BTreeMap<(u64, usize), Event>,
    scheduled: usize,
    turns: HashMap<String, Turn>,
    /// Whose each call or wait is.
    owners: BTreeMap<Id, (String, Purpose)>,
    serving: HashMap<Id, Route>,
    served_bodies: HashMap<Route, String>,
    trace: Trace,
}

fn one_line(attempt: &Attempt, _: Lang) -> Option<String> {
    let verdict = attempt.verdict.as_ref()?;
    Some(format!("[{}] {} next: {}", verdict.cause, verdict.verdict.en, attempt.next.as_ref()?.en))
}

impl<'a> World<'a> {
    pub(super) fn dsh_alone(provider: impl FnMut(&Arrival) -> Answer + 'a) -> Self {
        let (adapter, windows, future_events, turns, owners, serving, trace) = Default::default();
        let (engine, provider, dsh_policy, rng) =
            (None, Box::new(provider), Policy::dsh_default(), fastrand::Rng::with_seed(3));
        let (now, unticked_ms, scheduled) = (0, 0, 0);
        Self {
            engine,
            provider,
            adapter,
            windows,
            dsh_policy,
            rng,
            now,
            unticked_ms,
            future_events,
            scheduled,
            turns,
            owners,
            serving,
            served_bodies: HashMap::new(),
            trace,
        }
    }

    pub(super) fn new(config: &Value, provider: impl FnMut(&Arrival) -> Answer + 'a) -> Self {
        Self::with_own_policy(config, &Value::Null, provider)
    }

    /// `own_policy` is the `retryPolicy` that the user gave the provider `main`, in its flat form.
    pub(super) fn with_own_policy(
        config: &Value,
        own_policy: &Value,
        provider: impl FnMut(&Arrival) -> Answer + 'a,
    ) -> Self {
        let (settings, problems) = Settings::read(config);
        assert_eq!(problems, []);
        let snapshot = json!({
            "providers": [{ "id": "main", "settingsNs": "llm", "policy": own_policy }],
            "namespaces": [{ "ns": "llm", "value": { "retryPolicy": own_policy, "apiKeyEnv": "MAIN_KEY", "streamIdleTimeoutMs": WATCHDOG_MS, "baseURL": URL } }],
        });
        let dsh = DshSettings::from(serde_json::from_value::<DshSnapshot>(snapshot).unwrap());
        let mut world = Self { dsh_policy: dsh.dsh_policy("main"), ..Self::dsh_alone(provider) };
        let mut engine = Engine::new(7, Lang::En, one_line);
        engine.configure(settings, dsh);
        engine.add_earlier_runs(EarlierRuns::default(), world.clock());
        engine.poll(world.clock());
        world.engine = Some(engine);
        world
    }

    fn schedule(&mut self, at: u64, event: Event) {
        self.scheduled += 1;
        self.future_events.insert((at, self.scheduled), event);
    }

    pub(super) fn at(mut self, at: u64, event: Event) -> Self {
        self.schedule(at, event);
        self
    }

    pub(super) fn task(self, task: Task) -> Self {
        self.at(task.at, Event::Start(task))
    }

    pub(super) fn turn(self, session: &str, at: u64) -> Self {
        self.task(task(session, at))
    }

    pub(super) fn tasks_at_once(self, count: usize, steps: u32) -> Self {
        (0..count).fold(self, |world, number| world.task(Task { steps, ..task(&format!("s{number}"), 0) }))
    }

    fn clock(&self) -> Now {
        Now { tick_ms: self.now - self.unticked_ms, epoch_ms: EPOCH_MS + self.now }
    }

    fn tell<T>(&mut self, call: impl FnOnce(&mut Engine, Now) -> T) -> Option<T> {
        let now = self.clock();
        self.engine.as_mut().map(|engine| call(engine, now))
    }

    fn observe(&mut self, session: &str, event: SessionEvent) {
        self.tell(|engine, now| engine.observe(session, event, now));
    }

    /// Plays until nothing more is scheduled, and checks that nobody is left waiting.
    pub(super) fn play(mut self) -> Trace {
        for _ in 0..MAX_ROUNDS {
            let polled = self.tell(Engine::poll).unwrap_or_default();
            let acted = !polled.effects.is_empty();
            polled.effects.into_iter().for_each(|effect| self.perform(effect));
            let poll_at = if acted { Some(self.now) } else { polled.poll_in_ms.map(|ms| self.now + ms) };
            if let Some(next) =
                self.future_events.first_entry().filter(|next| poll_at.is_none_or(|at| next.key().0 < at))
            {
                self.now = self.now.max(next.key().0);
                let event = next.remove();
                self.happen(event);
            } else if let Some(at) = poll_at {
                self.now = at;
            } else {
                assert!(self.owners.is_empty(), "a waiter was lost");
                let outcome = |record| if let Record::Turn(turn) = record { Some(turn.outcome) } else { None };
                let records = self.tell(|engine, _| engine.take_records()).unwrap_or_default();
                let remedy = |record: &Record| {
                    if let Record::Attempt(it) = record { Some(it.verdict.clone()?.remedy?.en) } else { None }
                };
                self.trace.remedies = records.iter().filter_map(remedy).collect();
                self.trace.outcomes = records.into_iter().filter_map(outcome).collect();
                let alerts = self.tell(|engine, _| engine.alerts_after(0)).unwrap_or_default();
                self.trace.alerts = alerts.iter().map(|alert| alert.is_lost).collect();
                return self.trace;
            }
        }
        panic!("the engine never came to rest");
    }

    fn chosen(&self, session: &str) -> Route {
        Route { provider: "main".into(), model: self.turns[session].task.model.into() }
    }

    fn call(&mut self, session: &str, purpose: Purpose) {
        let (route, turn) = (self.chosen(session), &self.turns[session]);
        let (number, step, bytes) = (turn.number, turn.step, Some(turn.task.tokens * 4));
        let word = match purpose {
            Purpose::Compaction => Some("compaction".into()),
            Purpose::Title => Some("session-title".into()),
            _ => None,
        };
        if purpose == Purpose::Step {
            let (conversation, route) = (session.into(), route.clone());
            self.observe(session, SessionEvent::Requesting { conversation, turn: number, step, route });
        }
        let request = Request { route, session: Some(session.into()), purpose: word, nested: false, bytes };
        let queued = self.tell(|engine, now| engine.begin(request, now));
        let id = queued.unwrap_or_else(|| self.scheduled.try_into().unwrap());
        self.owners.insert(id, (session.into(), purpose));
        if queued.is_none() {
            self.send(id, &SendPlan::default());
        }
    }

    /// What the timers make of a slow answer, and the evidence of it.
    fn under_timers(&mut self, id: Id, plan: &SendPlan, answer: &Answer, tokens: u64) -> (Answer, Evidence) {
        let (needs_ms, is_alive) = match *answer {
            Answer::Slow { ms, is_alive } => (ms, is_alive),
            Answer::Silent => (u64::MAX, false),
            Answer::Pause(ms) if plan.stall_ms.is_some_and(|stall_ms| stall_ms < ms) => {
                let cut = Answer::Cut(plan.stall_ms.unwrap());
                let mut evidence = self.adapter.evidence(&cut, tokens);
                evidence.wire.as_mut().unwrap().stalled = true;
                return (cut, evidence);
            }
            _ => (0, false),
        };
        let mut limit_ms = WATCHDOG_MS;
        while limit_ms < needs_ms
            && self.tell(|engine, _| engine.allows_more_time(id, limit_ms, is_alive)) == Some(true)
        {
            limit_ms += WATCHDOG_MS;
        }
        if needs_ms <= limit_ms {
            return (answer.clone(), self.adapter.evidence(answer, tokens));
        }
        (
            Answer::Silent,
            Evidence {
                total_ms: Some(limit_ms),
                last_silence_ms: limit_ms,
                ..self.adapter.evidence(&Answer::Silent, tokens)
            },
        )
    }

    fn send(&mut self, id: Id, plan: &SendPlan) {
        let (session, purpose) = self.owners[&id].clone();
        let note = match plan.continuation.clone() {
            Some(Continuation::Replay { is_complete }) => {
                self.owners.remove(&id);
                return self.end_turn(&session, if is_complete { "completed" } else { "max-tokens" });
            }
            Some(Continuation::Ask { note }) => Some(note),
            None => None,
        };
        let route = plan.fallback.as_ref().map_or_else(|| self.chosen(&session), |fallback| fallback.route.clone());
        // As in dsh, the output limit shrinks when the window fills.
        let window = self.windows.get(route.model.as_str()).copied().unwrap_or(200_000);
        let body = request_body(window.saturating_sub(self.turns[&session].task.tokens + 4096).clamp(1, 32_768));
        let edited =
            if plan.edits_body { self.tell(|engine, _| engine.edit_body(id, URL, &body)).flatten() } else { None };
        let turn = self.turns.get_mut(&session).unwrap();
        let arrival = Arrival {
            at: self.now,
            purpose: Some(purpose),
            step: turn.step,
            attempts: turn.attempts,
            step_age_ms: self.now - *turn.step_began_at.get_or_insert(self.now),
            tokens: if purpose == Purpose::Title { 100 } else { turn.task.tokens },
            serving: self.serving.values().filter(|serving| **serving == route).count(),
            session,
            route,
            body: edited.unwrap_or(body),
            note,
        };
        turn.attempts += usize::from(purpose == Purpose::Step);
        let answer = (self.provider)(&arrival);
        let (answer, mut evidence) = self.under_timers(id, plan, &answer, arrival.tokens);
        let last_served = self.served_bodies.get(&arrival.route).cloned();
        evidence.requests = RequestBodies { sent: Some(arrival.body.clone()), last_served };
        if purpose == Purpose::Step && evidence.failure().is_none() {
            self.served_bodies.insert(arrival.route.clone(), arrival.body.clone());
        }
        let ends_at = self.now + evidence.total_ms.unwrap();
        match answer {
            Answer::Serve(_) | Answer::Cut(_) => self.schedule(self.now + LATENCY_MS, Event::Answering(id)),
            Answer::ServeAtOnce(_) => self.schedule(ends_at, Event::Answering(id)),
            _ => {}
        }
        if !matches!(answer, Answer::Refuse { .. } | Answer::Socket(_)) {
            self.serving.insert(id, arrival.route.clone());
        }
        self.schedule(ends_at, Event::Finish(id, Box::new(evidence)));
        self.trace.requests.push((arrival, answer));
    }

    fn cancel(&mut self, session: &str) {
        let is_its = |owner: &(String, Purpose)| owner.0 == session && owner.1 != Purpose::Title;
        let Some(id) = self.owners.iter().find(|(_, owner)| is_its(owner)).map(|(id, _)| *id) else { return };
        self.owners.remove(&id);
        self.serving.remove(&id);
        self.tell(|engine, now| {
            engine.cancel(id, now);
            engine.finish(id, Evidence { ending: Ending::Cancelled, ..Evidence::default() }, now)
        });
        self.end_turn(session, "aborted");
    }

    fn happen(&mut self, event: Event) {
        match event {
            Event::Start(task) => {
                let (session, has_title) = (task.session.clone(), task.has_title);
                let number = self.turns.get(&session).map_or(1, |turn| turn.number + 1);
                let turn = Turn {
                    task,
                    number,
                    step: 1,
                    attempts: 0,
                    step_began_at: None,
                    dsh_retries: 0,
                    has_compacted: false,
                };
                self.turns.insert(session.clone(), turn);
                self.observe(&session, SessionEvent::TurnStarted { turn: number });
                self.call(&session, Purpose::Step);
                if has_title {
                    self.call(&session, Purpose::Title);
                }
            }
            Event::Cancel(session) => self.cancel(&session),
            Event::RetryNow(session) => drop(self.tell(|engine, _| engine.retry_now(&session))),
            Event::KeepTrying(session, reset_at) => {
                self.tell(|engine, now| engine.keep_trying(&session, reset_at.map(|at| EPOCH_MS + at), now));
            }
            Event::NewKey => drop(self.tell(|engine, _| engine.key_changed("MAIN_KEY"))),
            Event::Sleep { ms, stops_clock } => {
                self.now += ms;
                self.unticked_ms += if stops_clock { ms } else { 0 };
            }
            Event::DshRetries(session) => self.call(&session, Purpose::Step),
            Event::Answering(id) => drop(self.tell(|engine, now| engine.note_first_output(id, now))),
            Event::Probed(id, status) => drop(self.tell(|engine, now| engine.probed(id, status, now))),
            Event::Finish(id, evidence) => self.finish(id, *evidence),
        }
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Print { text } => self.trace.printed += &(text + "\n"),
            Effect::Countdown { session, data } => self.trace.countdowns.push((session, data)),
            Effect::CountdownEnded { session, data } => {
                assert!(self.trace.countdowns.iter().any(|(owner, event)| *owner == session && event.mark == data));
            }
            Effect::Wake { id } => {
                let (session, purpose) = self.owners.remove(&id).unwrap();
                self.call(&session, purpose);
            }
            Effect::LookUpModel { route } => {
                let window = self.windows.get(route.model.as_str()).copied().unwrap_or(200_000);
                self.tell(|engine, _| engine.looked_up(&route, Some(window)));
            }
            Effect::Probe { id, .. } => {
                let (session, route) = (String::new(), Route { provider: "main".into(), model: "m".into() });
                let (step, attempts, step_age_ms, tokens, serving, body, note) = Default::default();
                let arrival = Arrival {
                    at: self.now,
                    session,
                    route,
                    purpose: None,
                    step,
                    attempts,
                    step_age_ms,
                    tokens,
                    serving,
                    body,
                    note,
                };
                let status = self.adapter.evidence(&(self.provider)(&arrival), 0).status();
                self.schedule(self.now + LATENCY_MS, Event::Probed(id, status));
            }
            Effect::Admit { id, plan } => self.send(id, &plan),
        }
    }
}
