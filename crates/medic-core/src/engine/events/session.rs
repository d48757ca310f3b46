//! What happens in a session's turns and steps.

use crate::diagnose::{compaction_failed, tool_timed_out};
use crate::engine::clock::Time;
use crate::engine::recovery::Recoverer;
use crate::engine::session::Session;
use crate::engine::{Alert, Engine, Now, Recovery, SessionEvent};
use crate::evidence::Failure;
use crate::record::{Attempt, Outcome, Purpose, Record, unrepeated};
use crate::text;
use crate::verdict::Verdict;

impl Engine {
    pub(super) fn session(&mut self, id: &str) -> &mut Session {
        self.sessions.entry(id.into()).or_insert_with(|| Session::new(id))
    }

    pub(super) fn recoverer(&mut self, id: &str, time: Time) -> Recoverer<'_> {
        let Self { settings, dsh, sessions, health, waits, outbox, rng, .. } = self;
        let session = sessions.entry(id.into()).or_insert_with(|| Session::new(id));
        let keeps_trying_ms = self.keep_trying_ms.get(session.conversation()).copied();
        Recoverer { settings, dsh, session, health, waits, outbox, keeps_trying_ms, random: rng.f64(), time }
    }

    /// Takes in something that happened in a session.
    pub fn observe(&mut self, id: &str, event: SessionEvent, now: Now) {
        let time = self.clock.advance(now);
        let turn_has_ended = || text!("stop: the turn has ended", "停止：本轮已结束");
        match event {
            SessionEvent::TurnStarted { turn } => self.session(id).start_turn(turn),
            SessionEvent::Requesting { conversation, turn, step, route } => {
                self.recoverer(id, time).report_pending(text!("another plugin retries it", "由其他插件重试"));
                let nonce = self.rng.u64(..);
                self.session(id).enter_step(turn, step, nonce, time.elapsed_ms);
                self.session(id).expect_call(conversation, route);
            }
            SessionEvent::StepEnded => {
                self.recoverer(id, time).report_pending(turn_has_ended());
                self.recoverer(id, time).release_held_records(Purpose::Step);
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
                self.keep_trying_ms.remove(id);
                if let Some(turn) = self.session(id).end_turn(&reason, time.epoch_ms) {
                    // A subagent's loss is reported to its parent, whose turn goes on.
                    if turn.outcome == Outcome::Lost && turn.place.conversation == id {
                        self.outbox.alert(Alert { place: turn.place.clone(), cause: turn.cause, is_lost: true });
                    }
                    self.outbox.record(Record::Turn(turn));
                }
            }
            SessionEvent::CompactionEnded { error } => {
                self.recoverer(id, time).release_held_records(Purpose::Compaction);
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
