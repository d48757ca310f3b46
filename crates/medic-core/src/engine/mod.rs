//! The state machine behind the plugin.
//!
//! The host reports what happens and then calls [`Engine::poll`], which says what to do and when to ask again. Every
//! wait lives here, so the host needs one timer, and tests can play hours of outages on a made-up clock.
//!
//! This file passes each event to the parts that it concerns. The parts know nothing of the engine.

mod attempt_log;
mod calls;
mod clock;
mod concurrency;
mod countdown;
mod examine;
mod fallback;
mod learning;
mod outbox;
mod protocol;
mod recovery;
mod reply_times;
mod route_health;
mod sending;
mod session;
#[cfg(test)]
mod tests;
mod waits;
mod watch;

use std::collections::HashMap;

pub use clock::Now;
pub use outbox::Presenter;
pub use protocol::*;
pub use reply_times::ReplyTimes;
pub use route_health::JUST_WORKED_MS;
pub use watch::health_check_urls;

use self::attempt_log::AttemptLog;
use self::calls::{Call, Calls, Traffic};
use self::clock::{Clock, Time};
use self::learning::Learner;
use self::outbox::Outbox;
use self::recovery::Recoverer;
use self::route_health::RouteHealth;
use self::sending::Sender;
use self::session::{Compaction, Session};
use self::waits::Waits;
use crate::config::host::Host;
use crate::config::settings::{Route, Settings};
use crate::decide::{Action, corrected_code};
use crate::diagnose::{Context, compaction_failed, diagnose, tool_timed_out};
use crate::evidence::{Ending, Evidence, Failure, ReplyShape};
use crate::record::{Attempt, Purpose, Record, unrepeated};
use crate::text;
use crate::text::{Lang, Text};
use crate::verdict::Verdict;

/// Diagnoses calls, carries out decisions, and schedules every wait in one dsh process.
#[derive(Debug)]
pub struct Engine {
    settings: Settings,
    host: Host,
    default_lang: Lang,
    rng: fastrand::Rng,
    clock: Clock,
    sessions: HashMap<String, Session>,
    calls: Calls,
    waits: Waits,
    health: RouteHealth,
    outbox: Outbox,
}

/// Settings and history.
impl Engine {
    /// An engine with default settings. It speaks `default_lang` until the user picks a language in dsh.
    pub fn new(seed: u64, default_lang: Lang, presenter: Presenter) -> Self {
        Self {
            settings: Settings::default(),
            host: Host::default(),
            default_lang,
            rng: fastrand::Rng::with_seed(seed),
            clock: Clock::default(),
            sessions: HashMap::new(),
            calls: Calls::default(),
            waits: Waits::default(),
            health: RouteHealth::default(),
            outbox: Outbox::new(default_lang, presenter),
        }
    }

    /// The plugin's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The language to speak.
    pub fn lang(&self) -> Lang {
        self.outbox.lang
    }

    /// Replaces the plugin's settings and dsh's.
    pub fn configure(&mut self, settings: Settings, host: Host) {
        let settings_before = std::mem::replace(&mut self.settings, settings);
        let host_before = std::mem::replace(&mut self.host, host);
        self.outbox.lang = self.host.locale.as_deref().map_or(self.default_lang, Lang::from_locale);
        for provider in &self.host.providers {
            let (id, plan) = (&provider.id, self.host.plan(&provider.id, &self.settings));
            if host_before.provider(id).is_none() || host_before.plan(id, &settings_before) != plan {
                self.outbox.say(&Text::same(format!("route={id} {} source={}", plan.policy, plan.source)));
            }
        }
        for before in &host_before.providers {
            if self.host.provider(&before.id).is_none_or(|now| now.value != before.value) {
                self.start_afresh(&before.id);
            }
        }
    }

    /// Notes that the user has stored another key under `name`.
    pub fn key_changed(&mut self, name: &str) {
        for provider in self.host.providers_using_key(name) {
            self.start_afresh(&provider);
        }
    }

    /// The user has changed a provider, and may well have fixed it. So we forget its answers, and try it again now.
    fn start_afresh(&mut self, provider: &str) {
        self.health.forget(provider);
        self.sessions.values_mut().for_each(|session| session.forget(provider));
        let is_chosen_by = |id: &str| self.sessions.get(id).is_some_and(|it| it.chosen().provider == provider);
        self.waits.end_now(|wait| wait.route.provider == provider || is_chosen_by(&wait.session));
    }

    /// Takes in what history knows.
    pub fn recall(&mut self, recollection: Recollection, now: Now) {
        self.health.recall(recollection, self.clock.advance(now));
    }

    /// Takes dsh's answer to [`Effect::LookUpModel`].
    pub fn looked_up(&mut self, route: &Route, context_window: Option<u64>) {
        self.health.set_context_window(route, context_window);
    }

    /// Prints a line.
    pub fn say(&mut self, line: &Text) {
        self.outbox.say(line);
    }

    /// Hands over the records for history.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.outbox.take_records()
    }
}

/// Sessions.
impl Engine {
    fn session(&mut self, id: &str) -> &mut Session {
        self.sessions.entry(id.into()).or_insert_with(|| Session::new(id))
    }

    fn recoverer(&mut self, id: &str, time: Time) -> Recoverer<'_> {
        let Self { settings, host, sessions, health, waits, outbox, rng, .. } = self;
        let session = sessions.entry(id.into()).or_insert_with(|| Session::new(id));
        Recoverer { settings, host, session, health, waits, outbox, random: rng.f64(), time }
    }

    /// Takes in something that happened in a session.
    pub fn observe(&mut self, id: &str, event: SessionEvent, now: Now) {
        let time = self.clock.advance(now);
        let turn_has_ended = || text!("stop: the turn has ended", "停止：本轮已结束");
        match event {
            SessionEvent::TurnStarted { turn } => self.session(id).start_turn(turn, time.elapsed_ms),
            SessionEvent::Requesting { conversation, turn, step, route } => {
                self.recoverer(id, time).report_pending(text!("another plugin retries it", "由其他插件重试"));
                let nonce = self.rng.u64(..);
                self.session(id).expect_call(conversation, turn, step, route, nonce);
            }
            SessionEvent::StepEnded => {
                self.recoverer(id, time).report_pending(turn_has_ended());
                self.recoverer(id, time).release_held_record(Purpose::Step);
                self.session(id).end_step();
            }
            SessionEvent::TurnEnded { reason, error } => {
                // dsh throws some errors, such as an unknown model, before any call begins.
                if let Some(error) = error
                    && !self.session(id).is_explained
                {
                    self.finish_unseen(id, error, time);
                    self.recoverer(id, time).report_pending(text!("stop: dsh ended the turn", "停止：dsh 已结束本轮"));
                }
                if let Some(turn) = self.session(id).end_turn(&reason, time.epoch_ms) {
                    self.outbox.record(Record::Turn(turn));
                }
            }
            SessionEvent::CompactionEnded { error } => {
                self.recoverer(id, time).release_held_record(Purpose::Compaction);
                let compaction = self.session(id).compaction.take();
                if let Some(error) = error
                    && compaction.as_ref().is_none_or(|it| !it.is_explained)
                {
                    let verdict = compaction_failed(&self.host, &error, compaction.and_then(|it| it.max_tokens));
                    self.report_without_call(id, Purpose::Compaction, verdict, time);
                }
            }
            SessionEvent::ToolTimedOut { tool, report } => {
                self.report_without_call(id, Purpose::Tool, tool_timed_out(&self.host, &tool, &report), time);
            }
            SessionEvent::Disposed => {
                self.recoverer(id, time).report_pending(turn_has_ended());
                self.sessions.remove(id);
            }
        }
    }

    fn report_without_call(&mut self, id: &str, purpose: Purpose, verdict: Verdict, time: Time) {
        let session = self.session(id);
        let blank = session.blank_record(session.chosen(), purpose, time.epoch_ms);
        self.outbox.report(Attempt { verdict: Some(verdict), ..blank }, Some(unrepeated(purpose)));
    }

    /// Answers dsh's question what to do about a step's failure.
    pub fn recover(&mut self, id: &str, provider: &str, failure: Failure, now: Now) -> Recovery {
        let time = self.clock.advance(now);
        let Some(session) = self.sessions.get_mut(id) else { return Recovery::Abstain };
        if session.pending.is_none() && !session.is_explained {
            session.note_request_logged(provider);
            self.finish_unseen(id, failure, time);
        }
        self.recoverer(id, time).answer()
    }
}

/// Calls.
impl Engine {
    /// Whether a session's calls for this route go to a fallback. [`Request::bytes`] is needed only then.
    pub fn is_on_fallback(&self, session: &str, chosen: &Route) -> bool {
        self.sessions.get(session).is_some_and(|session| session.current_fallback(chosen).is_some())
    }

    /// Registers a call. It may be sent once [`Engine::poll`] admits it, which is at once unless it has to queue.
    pub fn begin(&mut self, request: Request, now: Now) -> Id {
        let time = self.clock.advance(now);
        let purpose = self.purpose_of(&request);
        let route = self.fallback_for(&request).unwrap_or_else(|| request.route.clone());
        for route in std::iter::once(&request.route).chain(self.settings.fallback_for(&request.route)) {
            if self.settings.recover && self.health.needs_look_up(route) {
                self.outbox.push(Effect::LookUpModel { route: route.clone() });
            }
        }
        let session = request.session.unwrap_or_default();
        let call = Call { session, purpose, chosen: request.route, route, is_nested: request.nested };
        let id = self.outbox.new_id();
        self.calls.enqueue(id, call, time.elapsed_ms);
        id
    }

    fn purpose_of(&mut self, request: &Request) -> Purpose {
        let id = request.session.as_deref().unwrap_or_default();
        match request.purpose.as_deref() {
            _ if request.nested => Purpose::Other,
            Some("session-title") => Purpose::Title,
            Some("compaction") => {
                let log = AttemptLog::new(self.rng.u64(..));
                self.session(id).compaction.get_or_insert(Compaction { log, max_tokens: None, is_explained: false });
                Purpose::Compaction
            }
            None if self.sessions.get_mut(id).is_some_and(|it| it.claim_call(&request.route.provider)) => Purpose::Step,
            _ => Purpose::Other,
        }
    }

    /// The fallback that the session is on, unless its conversation has outgrown that model.
    fn fallback_for(&mut self, request: &Request) -> Option<Route> {
        let session = self.sessions.get_mut(request.session.as_deref()?)?;
        let fallback = session.current_fallback(&request.route)?.clone();
        if !self.settings.recover || request.nested {
            return None;
        }
        if !self.health.has_room_for(&fallback, request.bytes.map(examine::tokens_in)) {
            session.fallback(&request.route).go_back();
            return None;
        }
        Some(fallback)
    }

    fn sender(&mut self, id: Id) -> Option<Sender<'_>> {
        let Self { settings, host, health, sessions, calls, .. } = self;
        let call = calls.get(id)?;
        Some(Sender { settings, host, health, session: sessions.get_mut(&call.session), call })
    }

    /// The body that a call is to be sent with in place of dsh's, if it differs.
    pub fn edit_body(&mut self, id: Id, url: &str, body: &str) -> Option<String> {
        self.sender(id)?.edit_body(url, body)
    }

    /// Whether a timer that is due before a call's first output should run once more.
    pub fn allows_more_time(&mut self, id: Id, waited_ms: u64, is_alive: bool) -> bool {
        self.sender(id).is_some_and(|mut sender| sender.first_output_limits().allow(waited_ms, is_alive))
    }

    /// Notes a call's first output, which shows that its route is up.
    pub fn answering(&mut self, id: Id, now: Now) {
        let time = self.clock.advance(now);
        let Some((route, sent_at, served_at_once)) = self.calls.note_output(id) else { return };
        self.health.concurrency(&route).served(served_at_once, time.elapsed_ms);
        self.waits.note_success(&route, sent_at);
    }

    /// Ends a call, whether it was sent or is still queued.
    pub fn finish(&mut self, id: Id, mut evidence: Evidence, now: Now) -> Finished {
        let time = self.clock.advance(now);
        let Some((call, traffic)) = self.calls.remove(id) else { return Finished::default() };
        let is_cancelled = evidence.ending == Ending::Cancelled;
        if call.purpose == Purpose::Compaction
            && let Some(compaction) = &mut self.session(&call.session).compaction
        {
            (compaction.max_tokens, compaction.is_explained) = (evidence.max_tokens, is_cancelled);
        }
        if is_cancelled {
            return Finished::default();
        }
        evidence.slept_ms = self.clock.slept_within(evidence.last_silence_ms);
        if call.purpose != Purpose::Step {
            evidence.reply = evidence.reply.map(ReplyShape::without_flaws);
        }
        let end_word = self.health.learned(&call.route).end_word.as_deref();
        let true_ending = examine::true_ending_of(&evidence, end_word).filter(|_| self.settings.recover);
        let Some(ending) = true_ending else { return self.examine(&call, traffic, &evidence, time) };
        let true_reason = examine::reason_for_reply(&evidence, ending == Ending::Done);
        let finished = self.examine(&call, traffic, &Evidence { ending, ..evidence }, time);
        Finished { reason: finished.reason.or(Some(true_reason)), ..finished }
    }

    /// Examines a step's failure that no call of ours carried.
    fn finish_unseen(&mut self, id: &str, failure: Failure, time: Time) {
        let chosen = self.session(id).chosen().clone();
        let call = Call { session: id.into(), purpose: Purpose::Step, route: chosen.clone(), chosen, is_nested: true };
        self.examine(&call, Traffic::default(), &Evidence::logged(failure), time);
    }

    fn examine(&mut self, call: &Call, traffic: Traffic, evidence: &Evidence, time: Time) -> Finished {
        let record = examine::with_measurements(self.next_record(call, time), evidence);
        let answered_before = record.origin.as_ref().and_then(|origin| self.health.has_answered(origin));
        if let (Some(origin), Some(_)) = (&record.origin, record.status) {
            self.health.note_answer(origin);
        }
        let (provider, model, at_ms) = (&*call.route.provider, &*call.route.model, Some(time.epoch_ms));
        let context = Context { provider, model, host: &self.host, settings: &self.settings, answered_before, at_ms };
        let diagnosis = diagnose(evidence, &context);
        let dsh_sees_failure = evidence.failure().is_some();
        let Self { sessions, calls, health, waits, outbox, .. } = self;
        let mut session = sessions.get_mut(&call.session);
        let log = session.as_deref_mut().and_then(|session| session.log(call.purpose));
        let (is_repeatable, was_trying) =
            log.map_or((false, false), |log| (true, log.on(&call.route).search.is_trying()));
        let mut learner = Learner { context, calls, health, waits, outbox, session, call, traffic, evidence, time };
        if !dsh_sees_failure {
            learner.learn_from_reply();
        }
        // A summary that hits its cap is reported when dsh ends the compaction, and a capped title harms nobody.
        let Some(diagnosis) = diagnosis.filter(|_| dsh_sees_failure || call.purpose == Purpose::Step) else {
            self.outbox.report(record, None);
            return Finished::default();
        };
        let mut failed = examine::failed_call(call, evidence, &diagnosis, &record, answered_before == Some(false));
        let attempt = failed.attempt.clone();
        let error = |code: &str| FinishReason::Error { failure: examine::completed_failure(&attempt, code) };
        if !is_repeatable {
            self.outbox.report(failed.record, Some(unrepeated(call.purpose)));
            let reason =
                self.settings.recover.then(|| error(corrected_code(&attempt.reported.code, &diagnosis.verdict)));
            return Finished { reason, ..Finished::default() };
        }
        failed.missed_a_repair = dsh_sees_failure && learner.learn_from_failure(&attempt);
        let was_trial = failed.missed_a_repair || was_trying && attempt.may_be_repaired();
        let (decision, wait) = self.recoverer(&call.session, time).take_failure(failed, was_trial, dsh_sees_failure);
        let reason = match decision.action {
            Action::LeaveToDsh => None,
            Action::KeepReply { is_complete } => Some(examine::reason_for_reply(evidence, is_complete)),
            _ => Some(error(&decision.code)),
        };
        Finished { reason, keeps_reply: decision.action.may_continue_reply() && !dsh_sees_failure, wait }
    }

    fn next_record(&mut self, call: &Call, time: Time) -> Attempt {
        let Some(session) = self.sessions.get_mut(&call.session) else {
            return Session::new(&call.session).blank_record(&call.route, call.purpose, time.epoch_ms);
        };
        let attempt = session.log(call.purpose).map_or(1, AttemptLog::count_attempt);
        Attempt { attempt, ..session.blank_record(&call.route, call.purpose, time.epoch_ms) }
    }
}

/// Waits.
impl Engine {
    /// Ends the waits that are due, admits the calls that may go, and hands over all that is to be done.
    pub fn poll(&mut self, now: Now) -> Agenda {
        let now = self.clock.advance(now).elapsed_ms;
        let next_due = [
            self.end_due_waits(now),
            self.admit_calls(now),
            self.health.start_checks(|route| self.waits.has_any_on(route), &mut self.outbox, now),
        ];
        let is_busy = !self.calls.is_empty() || !self.waits.is_empty();
        let poll_in_ms = self.clock.next_poll_in_ms(is_busy, next_due.into_iter().flatten().min());
        Agenda { effects: self.outbox.take_effects(), poll_in_ms }
    }

    fn end_due_waits(&mut self, now: u64) -> Option<u64> {
        let (due, next_due) = self.waits.take_due(|route| self.health.is_seen_down(route), now);
        for (id, wait) in due {
            if let Some(session) = self.sessions.get_mut(&wait.session) {
                session.add_waiting(now - wait.since);
                session.shortened_wait = wait.was_shortened.then_some(wait.cause);
            }
            if let Some(data) = wait.countdown {
                self.outbox.push(Effect::CountdownEnded { session: wait.session, data });
            }
            self.outbox.push(Effect::Wake { id });
        }
        next_due
    }

    /// Goes through the queue in order of arrival, and says when a call may next move without another one ending.
    fn admit_calls(&mut self, now: u64) -> Option<u64> {
        let mut ask_again_at = Vec::new();
        for id in self.calls.queued_ids() {
            let Some((call, since)) = self.calls.queued(id) else { continue };
            let provider = &call.route.provider;
            if self.settings.recover && !call.is_nested {
                let most = self.settings.provider(provider).and_then(|it| it.max_concurrent);
                if most.is_some_and(|most| self.calls.in_flight(|route| route.provider == *provider) >= most) {
                    continue;
                }
                let in_flight = self.calls.in_flight(|route| *route == call.route);
                if let Err(at) = self.health.concurrency(&call.route).admit(in_flight, now) {
                    ask_again_at.push(at);
                    continue;
                }
            }
            if let Some(session) = self.sessions.get_mut(&call.session) {
                session.add_waiting(now - since);
            }
            let plan = self.sender(id).map(|mut sender| sender.plan()).unwrap_or_default();
            // Handing over the reply so far sends no request, so there is no call to follow.
            let is_sent = !matches!(plan.continuation, Some(Continuation::Replay { .. }));
            self.outbox.push(Effect::Admit { id, plan });
            if !is_sent {
                self.calls.remove(id);
            }
            self.calls.send(id, now);
        }
        ask_again_at.into_iter().min()
    }

    /// Takes a check's result: the HTTP status, 200 for a connection that was accepted, or `None` for no answer.
    pub fn probed(&mut self, id: Id, status: Option<u16>, now: Now) {
        if let Some(route) = self.health.finish_check(id, status, self.clock.advance(now).elapsed_ms) {
            self.waits.note_return(route);
        }
    }

    /// Ends a wait with no retry, because the turn was cancelled or the plugin is unloading.
    pub fn cancel(&mut self, id: Id, now: Now) {
        let now = self.clock.advance(now).elapsed_ms;
        let Some(wait) = self.waits.remove(id) else { return };
        let Some(session) = self.sessions.get_mut(&wait.session) else { return };
        session.add_waiting(now - wait.since);
        if let Some(compaction) = &mut session.compaction {
            compaction.is_explained = true;
        }
    }

    /// Ends a session's wait at the user's wish, stated or not.
    pub fn retry_now(&mut self, session: &str) {
        self.waits.end_now(|wait| wait.session == session);
    }

    /// The wait that a session is in.
    pub fn wait_of(&self, session: &str) -> Option<WaitView> {
        match self.waits.of_session(session) {
            Some(wait) => Some(WaitView { cause: Some(wait.cause), route: wait.route.clone() }),
            None => self.calls.queue_of(session).map(|route| WaitView { cause: None, route: route.clone() }),
        }
    }
}
