//! What the engine has for the host and for history, until they ask.

use super::protocol::{Effect, Id};
use crate::record::{Attempt, Record};
use crate::redact::printable;
use crate::text::{Lang, Text};

/// Writes the terminal's block for an attempt, if it has one.
pub type Presenter = fn(&Attempt, Lang) -> Option<String>;

#[derive(Debug)]
pub(super) struct Outbox {
    pub(super) lang: Lang,
    presenter: Presenter,
    last_id: Id,
    effects: Vec<Effect>,
    records: Vec<Record>,
}

impl Outbox {
    pub(super) fn new(lang: Lang, presenter: Presenter) -> Self {
        Self { lang, presenter, last_id: 0, effects: Vec::new(), records: Vec::new() }
    }

    /// Ids rise, so they also give the order of arrival.
    pub(super) fn new_id(&mut self) -> Id {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    pub(super) fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(super) fn say(&mut self, line: &Text) {
        self.push(Effect::Print { text: format!("medic: {}", printable(line.get(self.lang))) });
    }

    pub(super) fn record(&mut self, record: Record) {
        self.records.push(record);
    }

    pub(super) fn record_attempt(&mut self, attempt: Attempt) {
        self.record(Record::Attempt(Box::new(attempt)));
    }

    /// Prints an attempt's block, if it has a verdict.
    pub(super) fn print(&mut self, attempt: &Attempt) {
        self.effects.extend((self.presenter)(attempt, self.lang).map(|text| Effect::Print { text }));
    }

    /// Prints and records an attempt.
    pub(super) fn report(&mut self, attempt: Attempt, next: Option<Text>) {
        let attempt = Attempt { next, ..attempt };
        self.print(&attempt);
        self.record_attempt(attempt);
    }

    pub(super) fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub(super) fn take_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }
}
