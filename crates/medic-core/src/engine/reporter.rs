//! Collects the engine's effects, history records and alerts until the host takes them.

use std::collections::VecDeque;

use jiff::tz::TimeZone;

use super::protocol::{Alert, Effect, Id};
use crate::record::{Attempt, Record, is_test_session};
use crate::redact::printable;
use crate::text::{Lang, Text};
use crate::verdict::Snippet;

/// The page asks for alerts every few seconds, so we need to keep only a few.
const MAX_ALERTS: usize = 32;
const MAX_PRINTED_SNIPPETS: usize = 32;

/// Writes the terminal's block for an attempt, if it has one.
pub type BlockFormatter = fn(&Attempt, Lang) -> Option<String>;

#[derive(Debug)]
pub(super) struct Reporter {
    pub(super) lang: Lang,
    /// Gives the user's time zone. Finding it is slow, so we call this only after a failure.
    pub(super) time_zone: fn() -> TimeZone,
    format_block: BlockFormatter,
    last_id: Id,
    effects: Vec<Effect>,
    records: Vec<Record>,
    test_attempts: Vec<Attempt>,
    alerts: VecDeque<Alert>,
    /// The snippets that we have printed, each with its session and turn.
    printed_snippets: VecDeque<(String, u32, Snippet)>,
}

impl Reporter {
    pub(super) fn new(lang: Lang, format_block: BlockFormatter) -> Self {
        let (effects, records, test_attempts, alerts, printed_snippets) = Default::default();
        Self {
            lang,
            time_zone: || TimeZone::UTC,
            format_block,
            last_id: 0,
            effects,
            records,
            test_attempts,
            alerts,
            printed_snippets,
        }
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
        if is_test_session(&attempt.place.session) {
            return self.test_attempts.push(attempt);
        }
        self.record(Record::Attempt(Box::new(attempt)));
    }

    pub(super) fn alert(&mut self, alert: Alert) {
        if self.alerts.len() == MAX_ALERTS {
            self.alerts.pop_front();
        }
        self.alerts.push_back(alert);
    }

    pub(super) fn alerts_after(&self, at_ms: u64) -> Vec<Alert> {
        self.alerts.iter().filter(|alert| alert.place.at_ms > at_ms).cloned().collect()
    }

    pub(super) fn take_test_attempts(&mut self, session: &str) -> Vec<Attempt> {
        self.test_attempts.extract_if(.., |attempt| attempt.place.session == session).collect()
    }

    /// Prints an attempt's block, if it has a verdict. A snippet is printed once in a turn.
    pub(super) fn print(&mut self, attempt: &Attempt) {
        let mut attempt = attempt.clone();
        if let Some(verdict) = &mut attempt.verdict {
            let printed = &mut self.printed_snippets;
            verdict.snippets.retain(|snippet| {
                let key = (attempt.place.session.clone(), attempt.place.turn, snippet.clone());
                let is_new = !printed.contains(&key);
                if is_new {
                    printed.push_back(key);
                }
                is_new
            });
            printed.drain(..printed.len().saturating_sub(MAX_PRINTED_SNIPPETS));
        }
        if let Some(text) = (self.format_block)(&attempt, self.lang) {
            self.push(Effect::Print { text });
        }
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
