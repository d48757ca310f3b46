//! Tells whether history already has an attempt from dsh's log, so that we don't count it twice.
//!
//! When both have an attempt, we use history's, because it has more evidence.

use std::collections::{HashMap, HashSet};

use medic_core::record::{Place, Purpose};
use medic_store::logs::LoggedAttempt;

/// The attempts that history has, by session.
#[derive(Debug, Default)]
pub(crate) struct InHistory(HashMap<String, HashSet<AttemptGroup>>);

/// History and the logs share no id for an attempt, so we match these groups.
#[derive(Debug, PartialEq, Eq, Hash)]
enum AttemptGroup {
    Steps {
        turn: u32,
    },
    Tools {
        turn: u32,
    },
    /// `/compact` runs outside any turn, so we match a compaction by its time.
    Compaction {
        second: u64,
    },
}

impl AttemptGroup {
    fn of(purpose: Purpose, turn: u32, at_ms: u64) -> Option<Self> {
        match purpose {
            Purpose::Step => Some(Self::Steps { turn }),
            Purpose::Tool => Some(Self::Tools { turn }),
            Purpose::Compaction => Some(Self::Compaction { second: at_ms / 1000 }),
            Purpose::Title | Purpose::Other => None,
        }
    }
}

impl InHistory {
    pub(crate) fn add(&mut self, place: &Place, purpose: Purpose) {
        self.0.entry(place.session.clone()).or_default().extend(AttemptGroup::of(purpose, place.turn, place.at_ms));
    }

    pub(crate) fn contains(&self, session: &str, attempt: &LoggedAttempt) -> bool {
        // The two may record the same compaction in neighbouring seconds.
        let nearby = [attempt.at_ms, attempt.at_ms.saturating_sub(1000), attempt.at_ms.saturating_add(1000)];
        let mut groups =
            nearby.into_iter().filter_map(|at_ms| AttemptGroup::of(attempt.purpose(), attempt.turn, at_ms));
        self.0.get(session).is_some_and(|known| groups.any(|group| known.contains(&group)))
    }
}
