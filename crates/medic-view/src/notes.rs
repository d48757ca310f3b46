//! The lines that the chat shows for a turn, to say what dsh-medic changed in it.

use medic_core::config::ActiveConfig;
use medic_core::record::{Attempt, Purpose};
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

use crate::card::{Card, card};
use crate::fold::{Folded, fold};

/// One line in the chat. The page draws all notes in the same way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Note {
    /// What happened, as one sentence.
    pub text: Text,
    /// How often, if more than once.
    pub repeats: Option<Text>,
    /// The failure that led to it. Its fix is offered on the line.
    pub card: Card,
}

fn remedy_note(active: &ActiveConfig, entry: &Folded) -> Option<Note> {
    let count = entry.count;
    Some(Note {
        text: entry.attempt.verdict.as_ref()?.remedy.clone()?,
        repeats: (count > 1).then(|| text!("{count} times", "{count} 次")),
        card: card(active, &entry.attempt, entry.repeats())?,
    })
}

/// The notes for a turn, oldest first. `failures` is newest first.
pub fn turn_notes(active: &ActiveConfig, mut failures: Vec<Attempt>) -> Vec<Note> {
    failures.retain(|attempt| matches!(attempt.purpose, Purpose::Step | Purpose::Compaction));
    fold(failures, usize::MAX).iter().rev().filter_map(|entry| remedy_note(active, entry)).collect()
}
