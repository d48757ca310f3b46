//! How a turn ended, according to dsh's log or to history.

use serde::Serialize;

use crate::cause::Cause;
use crate::record::{Outcome, TroubledTurn};

/// How a turn ended, or that no end is on record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnState {
    /// The model finished its answer.
    Finished,
    /// It ended in an error.
    Lost,
    /// Its reply reached the output limit.
    CutOff,
    /// The user stopped it. History can't tell this from [`Self::Interrupted`].
    Stopped,
    /// dsh exited during it, or a hook or a parent agent ended it.
    Interrupted,
    /// It is still running, or dsh was killed.
    Open,
}

impl TurnState {
    /// Whether a failure ended the turn.
    pub fn is_lost(self) -> bool {
        matches!(self, Self::Lost | Self::CutOff)
    }

    /// Corrects the state in dsh's log by the one in history.
    #[must_use]
    pub fn corrected_by(self, history: Option<Self>) -> Self {
        match (self, history) {
            // dsh may have been killed before it wrote the end.
            (Self::Open, Some(recorded)) => recorded,
            // dsh logs a turn as completed even when the plugin saw that its reply was unfinished.
            (Self::Finished, Some(recorded)) if recorded.is_lost() => recorded,
            _ => self,
        }
    }
}

impl From<&TroubledTurn> for TurnState {
    fn from(turn: &TroubledTurn) -> Self {
        match turn.outcome {
            Outcome::Saved => Self::Finished,
            Outcome::Lost if turn.cause == Cause::OutputCap => Self::CutOff,
            Outcome::Lost => Self::Lost,
            Outcome::Cancelled => Self::Stopped,
        }
    }
}
