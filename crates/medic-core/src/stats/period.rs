//! The periods that the Health tab offers, cut into slices for its charts.

use serde::Deserialize;
use ts_rs::TS;

const HOUR_MS: u64 = 3_600_000;

/// How far back statistics reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    /// 24 hours.
    Day,
    /// 7 days.
    Week,
    /// 30 days.
    Month,
    /// 90 days, which is all that history keeps.
    Quarter,
}

/// A period in equal parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slices {
    /// When the first begins.
    pub since_ms: u64,
    /// The length of each.
    pub slice_ms: u64,
    /// How many there are.
    pub count: usize,
}

impl Period {
    /// The slices of the period that ends now.
    pub fn ending_at(self, now_ms: u64) -> Slices {
        let (count, hours): (u8, u64) = match self {
            Self::Day => (24, 1),
            Self::Week => (28, 6),
            Self::Month => (30, 24),
            Self::Quarter => (30, 72),
        };
        let slice_ms = hours * HOUR_MS;
        Slices { since_ms: now_ms.saturating_sub(u64::from(count) * slice_ms), slice_ms, count: count.into() }
    }
}

impl Slices {
    /// How many of the times fall in each slice. Times from a clock that ran ahead fall in the last.
    pub fn count_each(&self, times_ms: &[u64]) -> Vec<u64> {
        let mut counts = vec![0; self.count];
        for at_ms in times_ms {
            let slice = usize::try_from(at_ms.saturating_sub(self.since_ms) / self.slice_ms).unwrap_or(usize::MAX);
            counts[slice.min(self.count - 1)] += 1;
        }
        counts
    }
}
