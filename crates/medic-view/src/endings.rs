//! How the turn of each stored failure ended.
//! A failure's `next` line says only what we planned at the time, so we add this.

use std::collections::HashMap;

use medic_core::record::{Attempt, Purpose, TroubledTurn};
use medic_core::text;
use medic_core::text::Text;
use medic_core::turn_state::TurnState;

/// When and how turns ended, by session and turn.
#[derive(Debug, Default)]
pub struct Endings(HashMap<(String, u32), (u64, TurnState)>);

impl Endings {
    /// The ends that history recorded.
    pub fn recorded(turns: &[TroubledTurn]) -> Self {
        let entry = |it: &TroubledTurn| ((it.place.session.clone(), it.place.turn), (it.place.at_ms, it.into()));
        Self(turns.iter().map(entry).collect())
    }

    /// The state of one turn, if it is known.
    pub fn of_turn(&self, session: &str, turn: u32) -> Option<TurnState> {
        self.0.get(&(session.into(), turn)).map(|(_, state)| *state)
    }

    /// Adds a turn from dsh's log.
    pub fn add_logged(&mut self, session: &str, turn: u32, at_ms: u64, state: TurnState) {
        let state = state.corrected_by(self.of_turn(session, turn));
        self.0.insert((session.into(), turn), (at_ms, state));
    }

    /// The state of a failure's turn. `None` when the failure may be outside any turn.
    pub fn of(&self, attempt: &Attempt) -> Option<TurnState> {
        let end = self.0.get(&(attempt.place.session.clone(), attempt.place.turn));
        if attempt.purpose == Purpose::Step {
            return Some(end.map_or(TurnState::Open, |(_, state)| *state));
        }
        // `/compact` runs after a turn has ended, but has that turn's number.
        let (ended_ms, state) = *end?;
        if attempt.place.at_ms <= ended_ms { Some(state) } else { None }
    }

    /// The failures, each with its turn's end added to its `next` line.
    pub fn add_to_next(&self, mut failures: Vec<Attempt>) -> Vec<Attempt> {
        for attempt in &mut failures {
            attempt.next = self.next_line(attempt);
        }
        failures
    }

    /// A failure's `next` line, followed by its turn's end.
    pub fn next_line(&self, attempt: &Attempt) -> Option<Text> {
        let clauses: Vec<_> = attempt.next.clone().into_iter().chain(self.of(attempt).map(clause)).collect();
        if clauses.is_empty() { None } else { Some(Text::list(&clauses)) }
    }
}

fn clause(state: TurnState) -> Text {
    match state {
        TurnState::Finished => text!("in the end the turn finished", "本轮最终完成"),
        TurnState::Lost => text!("in the end the turn was lost", "本轮最终失败"),
        TurnState::CutOff => text!("in the end the turn was cut off at the output limit", "本轮最终在输出上限处被截断"),
        TurnState::Stopped => text!("in the end the turn was stopped", "本轮最终被停止"),
        TurnState::Interrupted => text!("in the end the turn was interrupted", "本轮最终被中断"),
        TurnState::Open => text!("the turn is still running, or was interrupted", "本轮仍在运行，或已被中断"),
    }
}

#[cfg(test)]
mod tests {
    use medic_core::cause::Cause;
    use medic_core::record::{Outcome, Place};

    use super::*;

    #[test]
    fn a_planned_retry_is_never_the_last_word() {
        let place = |turn, at_ms| Place { at_ms, turn, ..Place::default() };
        let end = |turn, outcome, cause| TroubledTurn { place: place(turn, 50), outcome, cause, waited_ms: 0 };
        let endings = Endings::recorded(&[
            end(1, Outcome::Saved, Cause::RateLimit),
            end(2, Outcome::Lost, Cause::Auth),
            end(3, Outcome::Lost, Cause::OutputCap),
            end(4, Outcome::Cancelled, Cause::RateLimit),
        ]);
        let cases = [
            (1, 10, Purpose::Step, "retry; in the end the turn finished"),
            (2, 10, Purpose::Tool, "retry; in the end the turn was lost"),
            (3, 10, Purpose::Step, "retry; in the end the turn was cut off at the output limit"),
            (4, 10, Purpose::Step, "retry; in the end the turn was stopped"),
            (5, 10, Purpose::Step, "retry; the turn is still running, or was interrupted"),
            (5, 10, Purpose::Title, "retry"),
            (2, 90, Purpose::Compaction, "retry"),
        ];
        for (turn, at_ms, purpose, expected) in cases {
            let next = Some(Text::same("retry"));
            let attempt = Attempt { place: place(turn, at_ms), purpose, next, ..Attempt::default() };
            assert_eq!(endings.next_line(&attempt).unwrap().en, expected);
        }
    }
}
