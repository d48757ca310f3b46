//! Failures from history, each with how its turn ended.

use medic_core::config::ActiveConfig;
use medic_core::record::{Attempt, TroubledTurn};
use medic_core::text;
use medic_core::turn_state::TurnState;
use serde::Serialize;
use ts_rs::TS;

use crate::card::{Card, card};
use crate::endings::Endings;
use crate::fold::{Folded, fold};

const MAX_VERDICTS: usize = 20;

/// How a failure's turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum TurnResult {
    /// It finished.
    Saved,
    /// A failure ended it.
    Lost,
    /// It was stopped or is still running, or the failure was outside any turn.
    Neither,
}

/// One entry in a list of verdicts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct PastVerdict {
    /// The failure.
    pub card: Card,
    /// How its turn ended.
    pub fate: TurnResult,
}

/// The latest failures, with repeats folded. Both lists are newest first.
pub fn past_verdicts(active: &ActiveConfig, failures: Vec<Attempt>, turns: &[TroubledTurn]) -> Vec<PastVerdict> {
    let endings = Endings::recorded(turns);
    let entry = |folded: &Folded| {
        let (fate, tag) = match endings.of(&folded.attempt) {
            Some(TurnState::Finished) => (TurnResult::Saved, Some(text!("Turn saved", "本轮已挽回"))),
            Some(state) if state.is_lost() => (TurnResult::Lost, Some(text!("Turn lost", "本轮失败"))),
            _ => (TurnResult::Neither, None),
        };
        let mut card = card(active, &folded.attempt, folded.repeats())?;
        card.tags.splice(..0, tag);
        Some(PastVerdict { card, fate })
    };
    fold(endings.add_to_next(failures), MAX_VERDICTS).iter().filter_map(entry).collect()
}
