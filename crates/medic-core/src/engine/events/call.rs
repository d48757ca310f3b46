//! The beginning and the end of a model call.

use crate::config::settings::Route;
use crate::decide::{Action, corrected_code};
use crate::diagnose::{Context, diagnose};
use crate::engine::calls::{Call, Overlap};
use crate::engine::clock::Time;
use crate::engine::ended_call::EndedCall;
use crate::engine::outgoing_call::OutgoingCall;
use crate::engine::retry_state::RetryState;
use crate::engine::session::{Compaction, Session};
use crate::engine::{Effect, Engine, FinishReason, Finished, Id, Now, Request, from_evidence, recovery};
use crate::evidence::{Ending, Evidence, Failure, ReplyShape};
use crate::record::{Attempt, Purpose, unrepeated};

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
        let settings = self.settings.for_route(&request.route);
        for route in std::iter::once(&request.route).chain(self.settings.fallback_for(&request.route)) {
            if settings.recover && self.health.needs_look_up(route) {
                self.reporter.push(Effect::LookUpModel { route: route.clone() });
            }
        }
        let session = request.session.unwrap_or_default();
        let names_its_purpose = request.purpose.is_some_and(|name| !name.is_empty());
        let call =
            Call { session, purpose, names_its_purpose, chosen: request.route, route, is_nested: request.nested };
        let id = self.reporter.new_id();
        self.calls.enqueue(id, call, time.elapsed_ms);
        id
    }

    fn purpose_of(&mut self, request: &Request) -> Purpose {
        let id = request.session.as_deref().unwrap_or_default();
        match request.purpose.as_deref() {
            _ if request.nested => Purpose::Other,
            Some("session-title") => Purpose::Title,
            Some("compaction") => {
                let state = RetryState::new(self.rng.u64(..));
                self.session(id).compaction.get_or_insert(Compaction { state, max_tokens: None, is_explained: false });
                Purpose::Compaction
            }
            None if self.sessions.get_mut(id).is_some_and(|it| it.take_expected_call(&request.route.provider)) => {
                Purpose::Step
            }
            _ => Purpose::Other,
        }
    }

    /// The fallback that the session is on, unless the conversation no longer fits that model's window.
    fn fallback_for(&mut self, request: &Request) -> Option<Route> {
        let session = self.sessions.get_mut(request.session.as_deref()?)?;
        let fallback = session.current_fallback(&request.route)?.clone();
        if !self.settings.for_route(&request.route).recover || request.nested {
            return None;
        }
        if !self.health.has_room_for(&fallback, request.bytes.map(from_evidence::tokens_in)) {
            session.fallback(&request.route).go_back();
            return None;
        }
        Some(fallback)
    }

    pub(super) fn outgoing(&mut self, id: Id) -> Option<OutgoingCall<'_>> {
        let Self { settings, dsh, health, sessions, calls, .. } = self;
        let call = calls.get(id)?;
        let settings = settings.for_route(&call.route);
        Some(OutgoingCall { settings, dsh, health, session: sessions.get_mut(&call.session), call })
    }

    /// The body that a call is to be sent with in place of dsh's, if it differs.
    pub fn edit_body(&mut self, id: Id, url: &str, body: &str) -> Option<String> {
        self.outgoing(id)?.edit_body(url, body)
    }

    /// Whether a timer that is due before a call's first output should run once more.
    pub fn allows_more_time(&mut self, id: Id, waited_ms: u64, is_alive: bool) -> bool {
        self.outgoing(id).is_some_and(|mut outgoing| outgoing.first_output_limits().allow(waited_ms, is_alive))
    }

    /// Notes a call's first output, which shows that its route is up.
    pub fn note_first_output(&mut self, id: Id, now: Now) {
        let time = self.clock.advance(now);
        let Some((route, sent_at, served_at_once)) = self.calls.note_output(id) else { return };
        self.health.concurrency(&route).served(served_at_once, time.elapsed_ms);
        self.waits.note_success(&route, sent_at);
    }

    /// Ends a call, whether it was sent or is still queued.
    pub fn finish(&mut self, id: Id, mut evidence: Evidence, now: Now) -> Finished {
        let time = self.clock.advance(now);
        let Some((call, overlap)) = self.calls.remove(id) else { return Finished::default() };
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
        let keeps_body = call.purpose == Purpose::Step && matches!(evidence.ending, Ending::Done | Ending::MaxTokens);

        // dsh reports a finish reason that it doesn't know as a failure, though the reply may be good.
        let mut true_reason = None;
        let end_word = self.health.learned(&call.route).end_word.as_deref();
        if self.settings.for_route(&call.route).recover
            && let Some(ending) = from_evidence::true_ending_of(&evidence, end_word)
        {
            true_reason = Some(from_evidence::reason_for_reply(&evidence, ending == Ending::Done));
            evidence.ending = ending;
        }
        let finished = self.handle_ended_call(&call, overlap, &evidence, time);
        Finished { reason: finished.reason.or(true_reason), keeps_body, ..finished }
    }

    /// Handles a step's failure that dsh raised outside any call that we saw.
    pub(super) fn finish_without_call(&mut self, id: &str, failure: Failure, time: Time) {
        let chosen = self.session(id).chosen().clone();
        let call = Call {
            session: id.into(),
            purpose: Purpose::Step,
            names_its_purpose: false,
            route: chosen.clone(),
            chosen,
            is_nested: true,
        };
        self.handle_ended_call(&call, Overlap::default(), &Evidence::logged(failure), time);
    }

    /// Diagnoses a call, updates what we know of its route, and decides what to do if it failed.
    fn handle_ended_call(&mut self, call: &Call, overlap: Overlap, evidence: &Evidence, time: Time) -> Finished {
        let record = from_evidence::with_measurements(self.next_record(call, time), evidence);
        let answered_before = record.origin.as_ref().and_then(|origin| self.health.has_answered(origin));
        if record.status.is_some()
            && let Some(origin) = &record.origin
        {
            self.health.note_answer(origin);
        }
        let (provider, model, at_ms) = (&*call.route.provider, &*call.route.model, Some(time.epoch_ms));
        let settings = self.settings.for_route(&call.route);
        let is_fallback = call.route != call.chosen;
        let context = Context { provider, model, dsh: &self.dsh, settings, is_fallback, answered_before, at_ms };
        let diagnosed = diagnose(evidence, &context);
        let dsh_sees_failure = evidence.failure().is_some();

        // What the call shows about its route.
        let Self { sessions, calls, health, waits, reporter, .. } = self;
        let mut session = sessions.get_mut(&call.session);
        let state = session.as_deref_mut().and_then(|session| session.retry_state(call.purpose));
        let (can_be_retried, was_trying) =
            state.map_or((false, false), |state| (true, state.on(&call.route).search.is_trying()));
        let mut ended = EndedCall { context, calls, health, waits, reporter, session, call, overlap, evidence, time };
        if !dsh_sees_failure {
            ended.note_reply();
        }
        // Only a step's reply can be unfinished here. We report a summary that was cut off when dsh ends the
        // compaction, and a title that was cut off does no harm.
        let diagnosed = match diagnosed {
            Some(diagnosed) if dsh_sees_failure || call.purpose == Purpose::Step => diagnosed,
            _ => {
                self.reporter.report(record, None);
                return Finished::default();
            }
        };

        // The call has failed. We retry only steps and compactions.
        let mut failed =
            from_evidence::failed_call(call, evidence, &diagnosed, &record, answered_before == Some(false));
        let attempt = failed.attempt.clone();
        let error = |code: &str| FinishReason::Error { failure: from_evidence::completed_failure(&attempt, code) };
        if !can_be_retried {
            self.reporter.report(failed.record, Some(unrepeated(call.purpose)));
            if !settings.recover {
                return Finished::default();
            }
            let code = corrected_code(&attempt.reported.code, &diagnosed.verdict);
            return Finished { reason: Some(error(code)), ..Finished::default() };
        }
        failed.lacked_a_repair = dsh_sees_failure && ended.note_failure(&attempt);
        let was_trial = failed.lacked_a_repair || was_trying && attempt.may_be_repaired();
        let (decision, wait) =
            recovery::take_failure(&mut self.recovery_parts(&call.session, time), failed, was_trial, dsh_sees_failure);
        let reason = match decision.action {
            Action::LeaveToDsh => None,
            Action::KeepReply { is_complete } => Some(from_evidence::reason_for_reply(evidence, is_complete)),
            _ => Some(error(&decision.code)),
        };
        let keeps_reply = decision.action.may_continue_reply() && !dsh_sees_failure;
        Finished { reason, keeps_reply, wait, ..Finished::default() }
    }

    fn next_record(&mut self, call: &Call, time: Time) -> Attempt {
        let Some(session) = self.sessions.get_mut(&call.session) else {
            return Session::new(&call.session).blank_record(&call.route, call.purpose, time.epoch_ms);
        };
        let attempt = session.retry_state(call.purpose).map_or(1, RetryState::count_attempt);
        Attempt { attempt, ..session.blank_record(&call.route, call.purpose, time.epoch_ms) }
    }
}
