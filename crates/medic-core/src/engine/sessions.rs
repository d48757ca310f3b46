//! What the engine follows of each session: its turn, its step, and the failures that never reach a model call.

use std::collections::HashMap;

use super::episode::{Episode, OpenStep};
use super::fallback::Itinerary;
use super::recovery::Pending;
use super::{Engine, Now, SessionEvent};
use crate::cause::Cause;
use crate::config::settings::Route;
use crate::diagnose::{compaction_failed, tool_timed_out};
use crate::evidence::Failure;
use crate::record::{Attempt, Outcome, Place, Purpose, Record, TroubledTurn};
use crate::text;
use crate::verdict::Verdict;

/// What is forgotten when a turn ends.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// The route and cause of the last failed step.
    pub(super) last_failure: Option<(Route, Cause)>,
    /// The last failure was reported as the end of the turn.
    pub(super) explained: bool,
    pub(super) waited_ms: u64,
    /// By the route that was asked for.
    pub(super) itineraries: HashMap<Route, Itinerary>,
}

#[derive(Debug, Default)]
pub(super) struct Compaction {
    pub(super) episode: Episode,
    pub(super) max_tokens: Option<u64>,
    /// Its failure was already reported, or the user cancelled it.
    pub(super) explained: bool,
}

#[derive(Debug, Default)]
pub(super) struct Session {
    conversation: Option<String>,
    turn_number: u32,
    step_number: u32,
    pub(super) chosen: Route,
    pub(super) open_step: Option<OpenStep>,
    /// The next call with no purpose is the agent's own.
    pub(super) expects_call: bool,
    pub(super) step: Episode,
    pub(super) compaction: Option<Compaction>,
    pub(super) turn: Turn,
    /// A failed step that dsh hasn't yet asked about.
    pub(super) pending: Option<Pending>,
}

impl Session {
    pub(super) fn episode(&mut self, purpose: Purpose) -> Option<&mut Episode> {
        match purpose {
            Purpose::Step => Some(&mut self.step),
            Purpose::Compaction => self.compaction.as_mut().map(|compaction| &mut compaction.episode),
            _ => None,
        }
    }

    /// Notes that dsh has logged the step's request header, after which it accepts retry events.
    pub(super) fn open(&mut self, provider: &str) {
        self.open_step = Some(OpenStep { turn: self.turn_number, step: self.step_number, provider: provider.into() });
    }
}

impl Engine {
    /// A blank record for something that happens in a session now.
    pub(super) fn attempt_in(&self, id: &str, target: &Route, purpose: Purpose, now: Now) -> Attempt {
        let session = self.sessions.get(id);
        let place = Place {
            at_ms: now.epoch_ms,
            session: id.into(),
            conversation: session.and_then(|it| it.conversation.clone()).unwrap_or_else(|| id.into()),
            turn: session.map_or(0, |it| it.turn_number),
            provider: target.provider.clone(),
            model: target.model.clone(),
        };
        Attempt { place, step: session.map_or(0, |it| it.step_number), attempt: 1, purpose, ..Attempt::default() }
    }

    /// Takes in something that happened in a session.
    pub fn observe(&mut self, id: &str, event: SessionEvent, now: Now) {
        if matches!(event, SessionEvent::Requesting { .. } | SessionEvent::StepEnded | SessionEvent::Disposed) {
            self.report_unasked(id, matches!(event, SessionEvent::Requesting { .. }));
        }
        let session = self.sessions.entry(id.into()).or_default();
        match event {
            SessionEvent::TurnStarted { turn } => (session.turn_number, session.step_number) = (turn, 0),
            SessionEvent::Requesting { conversation, turn, step, target } => {
                if (session.turn_number, session.step_number) != (turn, step) {
                    session.step = Episode::new(self.rng.u64(..));
                }
                (session.turn_number, session.step_number, session.chosen) = (turn, step, target);
                (session.conversation, session.expects_call, session.turn.explained) =
                    (Some(conversation), true, false);
            }
            SessionEvent::StepEnded => (session.open_step, session.expects_call) = (None, false),
            SessionEvent::TurnEnded { reason, error } => self.end_turn(id, &reason, error, now),
            SessionEvent::CompactionEnded { error } => {
                let compaction = session.compaction.take().unwrap_or_default();
                if let Some(error) = error.filter(|_| !compaction.explained) {
                    let verdict = compaction_failed(&self.host, &error, compaction.max_tokens);
                    self.report_hidden(id, Purpose::Compaction, verdict, now);
                }
            }
            SessionEvent::ToolTimedOut { tool, report } => {
                self.report_hidden(id, Purpose::Tool, tool_timed_out(&self.host, &tool, &report), now);
            }
            SessionEvent::Disposed => drop(self.sessions.remove(id)),
        }
    }

    fn report_hidden(&mut self, id: &str, purpose: Purpose, verdict: Verdict, now: Now) {
        let attempt = self.attempt_in(id, &self.sessions[id].chosen, purpose, now);
        self.report(Attempt { verdict: Some(verdict), ..attempt }, Some(super::attempts::unrepeated(purpose)));
    }

    fn end_turn(&mut self, id: &str, reason: &str, error: Option<Failure>, now: Now) {
        // dsh throws some errors, such as an unknown model, before any call begins.
        if let Some(error) = error.filter(|_| !self.sessions[id].turn.explained) {
            self.finish_unseen(id, error, now);
            if let Some(pending) = self.sessions.get_mut(id).and_then(|session| session.pending.take()) {
                self.report(pending.attempt, Some(text!("stop: dsh ended the turn", "停止：dsh 已结束本轮")));
            }
        }
        let turn = self.sessions.get_mut(id).map(|session| std::mem::take(&mut session.turn)).unwrap_or_default();
        let Some((target, cause)) = turn.last_failure else { return };
        let outcome = match reason {
            "completed" | "max-tokens" => Outcome::Saved,
            "error" => Outcome::Lost,
            _ => Outcome::Cancelled,
        };
        let place = self.attempt_in(id, &target, Purpose::Step, now).place;
        self.records.push(Record::Turn(TroubledTurn { place, outcome, cause, waited_ms: turn.waited_ms }));
        self.forget_unattended(&target);
    }
}
