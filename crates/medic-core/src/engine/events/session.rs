//! What happens in a session's turns and steps.

use crate::diagnose::{compaction_failed, tool_timed_out};
use crate::engine::clock::Time;
use crate::engine::recovery::RecoveryParts;
use crate::engine::session::Session;
use crate::engine::{Alert, Engine, Now, Recovery, SessionEvent, recovery};
use crate::evidence::Failure;
use crate::record::{Attempt, Outcome, Purpose, Record, unrepeated};
use crate::text;
use crate::verdict::Verdict;

impl Engine {
    pub(super) fn session(&mut self, id: &str) -> &mut Session {
        self.sessions.entry(id.into()).or_insert_with(|| Session::new(id))
    }

    pub(super) fn recovery_parts(&mut self, id: &str, time: Time) -> RecoveryParts<'_> {
        let Self { settings, dsh, sessions, health, waits, reporter, rng, .. } = self;
        let session = sessions.entry(id.into()).or_insert_with(|| Session::new(id));
        let keep_trying_ms = self.keep_trying_ms.get(session.conversation()).copied();
        RecoveryParts { settings, dsh, session, health, waits, reporter, keep_trying_ms, random: rng.f64(), time }
    }

    /// Notes something that happened in a session.
    pub fn observe(&mut self, id: &str, event: SessionEvent, now: Now) {
        let time = self.clock.advance(now);
        let turn_has_ended = || text!("stop: the turn has ended", "停止：本轮已结束");
        match event {
            SessionEvent::TurnStarted { turn } => self.session(id).start_turn(turn),
            SessionEvent::Requesting { conversation, turn, step, route } => {
                recovery::report_pending(
                    &mut self.recovery_parts(id, time),
                    text!("another plugin retries it", "由其他插件重试"),
                );
                let nonce = self.rng.u64(..);
                self.session(id).enter_step(turn, step, nonce, time.elapsed_ms);
                self.session(id).expect_call(conversation, route);
            }
            SessionEvent::StepEnded => {
                recovery::report_pending(&mut self.recovery_parts(id, time), turn_has_ended());
                recovery::record_unsettled(&mut self.recovery_parts(id, time), Purpose::Step);
                self.session(id).end_step();
            }
            SessionEvent::TurnEnded { reason, error } => {
                // dsh throws some errors, such as an unknown model, before any call begins.
                if let Some(error) = error
                    && !self.session(id).is_explained
                {
                    self.finish_without_call(id, error, time);
                    recovery::report_pending(
                        &mut self.recovery_parts(id, time),
                        text!("stop: dsh ended the turn", "停止：dsh 已结束本轮"),
                    );
                }
                self.keep_trying_ms.remove(id);
                if let Some(turn) = self.session(id).end_turn(&reason, time.epoch_ms) {
                    // We don't alert for a subagent's lost turn, because its parent's turn goes on.
                    if turn.outcome == Outcome::Lost && turn.place.conversation == id {
                        self.reporter.alert(Alert { place: turn.place.clone(), cause: turn.cause, is_lost: true });
                    }
                    self.reporter.record(Record::Turn(turn));
                }
            }
            SessionEvent::CompactionEnded { error } => {
                recovery::record_unsettled(&mut self.recovery_parts(id, time), Purpose::Compaction);
                let compaction = self.session(id).compaction.take();
                if let Some(error) = error
                    && compaction.as_ref().is_none_or(|it| !it.is_explained)
                {
                    let verdict = compaction_failed(&self.dsh, &error, compaction.and_then(|it| it.max_tokens));
                    self.report_without_call(id, Purpose::Compaction, verdict, time);
                }
            }
            SessionEvent::ToolTimedOut { tool, report } => {
                self.report_without_call(id, Purpose::Tool, tool_timed_out(&self.dsh, &tool, &report), time);
            }
            SessionEvent::Disposed => {
                recovery::report_pending(&mut self.recovery_parts(id, time), turn_has_ended());
                self.sessions.remove(id);
            }
        }
    }

    fn report_without_call(&mut self, id: &str, purpose: Purpose, verdict: Verdict, time: Time) {
        let session = self.session(id);
        let blank = session.blank_record(session.chosen(), purpose, time.epoch_ms);
        self.reporter.report(Attempt { verdict: Some(verdict), ..blank }, Some(unrepeated(purpose)));
    }

    /// Answers dsh's question what to do about a step's failure.
    pub fn recover(&mut self, id: &str, provider: &str, failure: Failure, now: Now) -> Recovery {
        let time = self.clock.advance(now);
        let Some(session) = self.sessions.get_mut(id) else { return Recovery::Abstain };
        if session.pending.is_none() && !session.is_explained {
            session.note_request_logged(provider);
            self.finish_without_call(id, failure, time);
        }
        recovery::answer(&mut self.recovery_parts(id, time))
    }
}
