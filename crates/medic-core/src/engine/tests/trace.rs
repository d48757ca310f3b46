//! What happened during one run of a `World`.

use super::provider::{Answer, Arrival};
use crate::engine::RetryEvent;
use crate::record::{Outcome, Purpose};

#[derive(Debug, Default)]
pub(super) struct Trace {
    pub(super) requests: Vec<(Arrival, Answer)>,
    /// Each turn's session, dsh's reason, and when it ended.
    pub(super) ends: Vec<(String, &'static str, u64)>,
    /// The session of each compaction that took place.
    pub(super) compactions: Vec<String>,
    pub(super) countdowns: Vec<(String, RetryEvent)>,
    /// When dsh's other listeners were shown a failure, and under which code.
    pub(super) offers: Vec<(u64, String)>,
    pub(super) printed: String,
    /// For each alert, whether it was for a lost turn.
    pub(super) alerts: Vec<bool>,
    pub(super) outcomes: Vec<Outcome>,
    /// What history says that we changed.
    pub(super) remedies: Vec<String>,
}

fn is_served(answer: &Answer) -> bool {
    matches!(answer, Answer::Serve(_) | Answer::ServeAtOnce(_) | Answer::Slow { .. } | Answer::Pause(_))
}

impl Trace {
    pub(super) fn failures(&self) -> usize {
        self.requests.iter().filter(|(_, answer)| !is_served(answer)).count()
    }

    /// When each step that succeeded was sent.
    pub(super) fn served_at(&self) -> Vec<u64> {
        let steps = self.requests.iter().filter(|(it, answer)| it.purpose == Some(Purpose::Step) && is_served(answer));
        steps.map(|(it, _)| it.at).collect()
    }

    pub(super) fn providers(&self) -> Vec<&str> {
        self.requests.iter().map(|(arrival, _)| arrival.route.provider.as_str()).collect()
    }

    pub(super) fn reasons(&self) -> Vec<&str> {
        self.ends.iter().map(|(_, reason, _)| *reason).collect()
    }

    pub(super) fn ended_at(&self) -> u64 {
        self.ends.last().unwrap().2
    }
}
