//! What "time lost" means in every interface.

use serde::Serialize;

use crate::cause::Cause;
use crate::record::Purpose;

/// The time that turns spent on attempts that failed, and on waiting to retry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TimeLost(u64);

impl TimeLost {
    /// Counts a call that ended with a verdict.
    pub fn add_failure(&mut self, purpose: Purpose, cause: Cause, total_ms: Option<u64>) {
        // A title delays no turn, and dsh's logs don't time compactions or tools.
        let delayed_a_turn = purpose == Purpose::Step;
        // We keep the text of a reply that reached the output limit, so that time was not wasted.
        let was_wasted = cause != Cause::OutputCap;
        if delayed_a_turn && was_wasted {
            self.add(Self(total_ms.unwrap_or(0)));
        }
    }

    /// Counts a turn's waits to retry.
    pub fn add_waits(&mut self, waited_ms: u64) {
        self.add(Self(waited_ms));
    }

    /// Adds another total.
    pub fn add(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }

    /// The total.
    pub fn ms(self) -> u64 {
        self.0
    }
}
