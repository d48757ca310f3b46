//! The engine's state for one session: its turn, its step, and any compaction under way.

use std::collections::HashMap;

use super::countdown::OpenStep;
use super::fallback::FallbackState;
use super::retry_state::RetryState;
use crate::cause::Cause;
use crate::config::settings::Route;
use crate::decide::{Decision, FailedAttempt, Requester};
use crate::evidence::Failure;
use crate::record::{Attempt, Outcome, Place, Purpose, TroubledTurn, is_test_session};

/// A failed call, from its diagnosis until we have acted on it.
#[derive(Debug)]
pub(super) struct FailedCall {
    /// Its record for history, with no `next` line yet.
    pub(super) record: Attempt,
    pub(super) attempt: FailedAttempt,
    pub(super) chosen: Route,
    pub(super) route: Route,
    /// dsh's failure with the keys masked, for the countdown.
    pub(super) shown: Failure,
    pub(super) never_answered: bool,
    /// It was refused for lack of a repair that we had left out as a test.
    pub(super) lacked_a_repair: bool,
    /// We have asked dsh to compact for it, and have printed its block.
    pub(super) went_to_compaction: bool,
}

#[derive(Debug)]
pub(super) struct Compaction {
    pub(super) state: RetryState,
    pub(super) max_tokens: Option<u64>,
    /// Its failure was already reported, or the user cancelled it.
    pub(super) is_explained: bool,
}

/// What is forgotten when a turn ends.
#[derive(Debug, Default)]
struct Turn {
    is_running: bool,
    /// The route and cause of the last failed step.
    last_failure: Option<(Route, Cause)>,
    /// Its last reply was left unfinished, even if dsh logs the turn as completed.
    is_unfinished: bool,
    waited_ms: u64,
}

#[derive(Debug, Default)]
pub(super) struct Session {
    /// A step's failure and our decision on it. They wait here until dsh asks what to do.
    pub(super) pending: Option<(FailedCall, Decision)>,
    pub(super) compaction: Option<Compaction>,
    /// The failure of the step's latest request has been reported.
    pub(super) is_explained: bool,
    /// The cause of the last wait, if we ended that wait early because the route seemed to be back.
    pub(super) shortened_wait: Option<Cause>,
    id: String,
    conversation: Option<String>,
    turn_number: u32,
    step_number: u32,
    chosen: Route,
    open_step: Option<OpenStep>,
    /// The next call with no purpose is the agent's own.
    expects_call: bool,
    step: RetryState,
    turn: Turn,
    /// By the route that was asked for.
    fallbacks: HashMap<Route, FallbackState>,
}

impl Session {
    pub(super) fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub(super) fn chosen(&self) -> &Route {
        &self.chosen
    }

    pub(super) fn open_step(&self) -> Option<OpenStep> {
        self.open_step.clone()
    }

    /// The session that the user talks to: this one, or the root above a subagent.
    pub(super) fn conversation(&self) -> &str {
        self.conversation.as_deref().unwrap_or(&self.id)
    }

    pub(super) fn is_running(&self) -> bool {
        self.turn.is_running
    }

    /// The failure that the request under way has met more than once in a row.
    pub(super) fn repeated_failure(&self) -> Option<&Attempt> {
        match &self.compaction {
            Some(compaction) => compaction.state.repeated_failure.as_ref(),
            None if self.open_step.is_some() => self.step.repeated_failure.as_ref(),
            None => None,
        }
    }

    pub(super) fn is_test(&self) -> bool {
        is_test_session(&self.id)
    }

    pub(super) fn start_turn(&mut self, turn: u32) {
        (self.turn_number, self.step_number, self.turn.is_running) = (turn, 0, true);
        // Each turn tries the user's own route first.
        self.fallbacks.clear();
    }

    /// Begins a step, unless it is the one under way.
    pub(super) fn enter_step(&mut self, turn: u32, step: u32, nonce: u64, now: u64) {
        if (self.turn_number, self.step_number) != (turn, step) {
            (self.turn_number, self.step_number) = (turn, step);
            (self.step, self.shortened_wait) = (RetryState::new(nonce), None);
            self.fallbacks.values_mut().for_each(|state| state.start_step(now));
        }
    }

    /// The agent is about to make a step's request, or repeat it.
    pub(super) fn expect_call(&mut self, conversation: String, chosen: Route) {
        (self.conversation, self.chosen) = (Some(conversation), chosen);
        (self.expects_call, self.is_explained) = (true, false);
    }

    /// Says whether a call with no purpose is the step's own.
    pub(super) fn take_expected_call(&mut self, provider: &str) -> bool {
        let is_expected = std::mem::take(&mut self.expects_call);
        if is_expected {
            self.note_request_logged(provider);
        }
        is_expected
    }

    /// dsh accepts retry events once it has logged the step's request header.
    pub(super) fn note_request_logged(&mut self, provider: &str) {
        self.open_step = Some(OpenStep { turn: self.turn_number, step: self.step_number, provider: provider.into() });
    }

    pub(super) fn end_step(&mut self) {
        (self.open_step, self.expects_call) = (None, false);
    }

    /// Ends the turn, and gives its record for history if it met a failure.
    pub(super) fn end_turn(&mut self, reason: &str, at_ms: u64) -> Option<TroubledTurn> {
        let turn = std::mem::take(&mut self.turn);
        self.is_explained = false;
        let (route, cause) = turn.last_failure?;
        let outcome = match reason {
            "completed" if !turn.is_unfinished => Outcome::Saved,
            "completed" | "max-tokens" | "error" => Outcome::Lost,
            _ => Outcome::Cancelled,
        };
        Some(TroubledTurn { place: self.place(&route, at_ms), outcome, cause, waited_ms: turn.waited_ms })
    }

    pub(super) fn note_failed_step(&mut self, route: &Route, cause: Cause) {
        self.turn.last_failure = Some((route.clone(), cause));
    }

    pub(super) fn note_unfinished(&mut self) {
        self.turn.is_unfinished = true;
    }

    pub(super) fn add_waiting(&mut self, ms: u64) {
        self.turn.waited_ms += ms;
    }

    /// `None` unless the purpose is a step or a compaction, since we retry only those.
    pub(super) fn retry_state(&mut self, purpose: Purpose) -> Option<&mut RetryState> {
        match purpose {
            Purpose::Step => Some(&mut self.step),
            Purpose::Compaction => self.compaction.as_mut().map(|compaction| &mut compaction.state),
            _ => None,
        }
    }

    pub(super) fn requester(&self, purpose: Purpose) -> Requester {
        let follows_overflow = self.pending.as_ref().is_some_and(|(failed, _)| failed.went_to_compaction);
        match purpose {
            Purpose::Compaction if self.turn.is_running && !follows_overflow => Requester::OptionalCompaction,
            Purpose::Compaction => Requester::NeededCompaction,
            _ if self.is_test() => Requester::Test,
            _ => Requester::Step,
        }
    }

    pub(super) fn fallback(&mut self, chosen: &Route) -> &mut FallbackState {
        self.fallbacks.entry(chosen.clone()).or_default()
    }

    /// The fallback that calls for `chosen` now go to, if any.
    pub(super) fn current_fallback(&self, chosen: &Route) -> Option<&Route> {
        self.fallbacks.get(chosen)?.current()
    }

    /// Forgets what a provider has answered, after a change to its settings or key.
    pub(super) fn forget(&mut self, provider: &str) {
        self.step.forget_refusals(provider);
        for (chosen, state) in &mut self.fallbacks {
            state.forget(provider);
            if chosen.provider == provider {
                state.go_back();
            }
        }
    }

    fn place(&self, route: &Route, at_ms: u64) -> Place {
        Place {
            at_ms,
            session: self.id.clone(),
            conversation: self.conversation().into(),
            turn: self.turn_number,
            provider: route.provider.clone(),
            model: route.model.clone(),
        }
    }

    /// A blank record for something that happens in this session now.
    pub(super) fn blank_record(&self, route: &Route, purpose: Purpose, at_ms: u64) -> Attempt {
        Attempt { place: self.place(route, at_ms), step: self.step_number, attempt: 1, purpose, ..Attempt::default() }
    }
}
