//! What dsh does when a call ends: the next step, its own retrier, or its compaction.

use super::{COMPACTED_TOKENS, Event, World};
use crate::config::policy::Growth;
use crate::engine::tests::provider::OVERFLOW;
use crate::engine::{FinishReason, Id, Recovery, SessionEvent};
use crate::evidence::{Ending, Evidence, Failure};
use crate::record::Purpose;

impl World<'_> {
    pub(super) fn end_turn(&mut self, session: &str, reason: &'static str) {
        self.observe(session, SessionEvent::StepEnded);
        self.observe(session, SessionEvent::TurnEnded { reason: reason.into(), error: None });
        self.trace.ends.push((session.into(), reason, self.now));
    }

    fn step_succeeded(&mut self, session: &str) {
        let turn = self.turns.get_mut(session).unwrap();
        if turn.step == turn.task.steps {
            return self.end_turn(session, "completed");
        }
        (turn.step, turn.attempts, turn.step_began_at) = (turn.step + 1, 0, None);
        (turn.dsh_retries, turn.has_compacted) = (0, false);
        self.observe(session, SessionEvent::StepEnded);
        self.call(session, Purpose::Step);
    }

    /// dsh's `agent/request-error`: first our listener, then dsh's retrier, then its compaction.
    fn step_failed(&mut self, session: &str, failure: &Failure) {
        let recovery = self.tell(|engine, now| engine.recover(session, "main", failure.clone(), now));
        let is_taken = match recovery.unwrap_or(Recovery::Abstain) {
            Recovery::Retry { wait } => self.owners.insert(wait, (session.into(), Purpose::Step)).is_none(),
            Recovery::Stop => false,
            Recovery::Abstain => self.dsh_retries(session, failure) || self.dsh_compacts(session, &failure.code),
            Recovery::Offer { code } => {
                self.trace.offers.push((self.now, code.clone()));
                if !self.dsh_compacts(session, &code) {
                    self.step_failed(session, failure);
                }
                true
            }
        };
        if !is_taken {
            self.end_turn(session, "error");
        }
    }

    fn dsh_retries(&mut self, session: &str, failure: &Failure) -> bool {
        let (policy, turn) = (&self.dsh_policy, self.turns.get_mut(session).unwrap());
        let stated = failure.provider_retry_after_ms.filter(|ms| *ms > 0.0);
        if !policy.covers(&failure.code)
            || u64::from(turn.dsh_retries) >= policy.max_retries
            || stated > Some(policy.max_delay_ms)
        {
            return false;
        }
        turn.dsh_retries += 1;
        let backoff_ms = policy.delay_ms(turn.dsh_retries, Growth::Doubling, self.rng.f64());
        let delay_ms = stated.map_or(backoff_ms, |ms| ms.ceil().to_string().parse().unwrap());
        self.schedule(self.now + delay_ms, Event::DshRetries(session.into()));
        true
    }

    /// dsh compacts once for each step.
    fn dsh_compacts(&mut self, session: &str, code: &str) -> bool {
        let turn = self.turns.get_mut(session).unwrap();
        if code != OVERFLOW || turn.has_compacted {
            return false;
        }
        turn.has_compacted = true;
        self.call(session, Purpose::Compaction);
        true
    }

    pub(super) fn finish(&mut self, id: Id, evidence: Evidence) {
        self.serving.remove(&id);
        let Some((session, purpose)) = self.owners.remove(&id) else { return };
        let (reported, was_cut) = (evidence.failure().cloned(), evidence.ending == Ending::MaxTokens);
        let finished = self.tell(|engine, now| engine.finish(id, evidence, now)).unwrap_or_default();
        let (failure, is_cut) = match finished.reason {
            None => (reported, was_cut),
            Some(FinishReason::Error { failure }) => (Some(failure), false),
            Some(reason) => (None, reason == FinishReason::MaxTokens),
        };
        match (purpose, failure, finished.wait) {
            (_, _, Some(wait)) => drop(self.owners.insert(wait, (session, purpose))),
            (Purpose::Step, None, _) if is_cut => self.end_turn(&session, "max-tokens"),
            (Purpose::Step, None, _) => self.step_succeeded(&session),
            (Purpose::Step, Some(failure), _) => self.step_failed(&session, &failure),
            (Purpose::Compaction, None, _) => {
                self.observe(&session, SessionEvent::CompactionEnded { error: None });
                self.turns.get_mut(&session).unwrap().task.tokens = COMPACTED_TOKENS;
                self.trace.compactions.push(session.clone());
                self.call(&session, Purpose::Step);
            }
            (Purpose::Compaction, Some(failure), _) => {
                self.observe(&session, SessionEvent::CompactionEnded { error: Some(failure.message) });
                self.step_failed(&session, &Failure { code: OVERFLOW.into(), ..Failure::default() });
            }
            _ => {}
        }
    }
}
