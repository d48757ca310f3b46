//! The totals for each route and cause. `report --json` prints the serialized fields.

use serde::Serialize;

use super::time_lost::TimeLost;
use crate::cause::Cause;
use crate::config::settings::Route;
use crate::verdict::Verdict;

/// The totals of one route.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteFigures {
    /// Its provider and model.
    #[serde(flatten)]
    pub route: Route,
    /// Attempts at an agent's steps, failed or not.
    pub calls: u64,
    /// Those of them that failed.
    pub failed_calls: u64,
    /// Verdicts, including those for titles, compactions and tools.
    pub failures: u64,
    /// Turns that a failure ended.
    pub turns_lost: u64,
    /// Turns that met a failure and went on to finish.
    pub turns_saved: u64,
    /// Turns that met a failure and were then stopped.
    pub turns_cancelled: u64,
    /// The part of the time lost that was spent waiting to retry.
    pub waited_ms: u64,
    /// The time lost.
    #[serde(rename = "lostMs")]
    pub time_lost: TimeLost,
    /// The time to the first output, of steps that succeeded.
    pub first_content_ms: Option<Percentiles>,
    /// Their time to the end.
    pub total_ms: Option<Percentiles>,
    /// Their time to the first byte. Only history has it.
    #[serde(skip)]
    pub first_byte_ms: Option<Percentiles>,
    /// Their longest silence. Only history has it.
    #[serde(skip)]
    pub longest_silence_ms: Option<Percentiles>,
    /// The worst first.
    pub causes: Vec<CauseFigures>,
}

/// What one cause did to one route. A turn counts for the cause of its last failure.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CauseFigures {
    /// The cause.
    pub cause: Cause,
    /// Its verdicts.
    pub failures: u64,
    /// Turns that it ended.
    pub turns_lost: u64,
    /// Turns that met it and still finished.
    pub turns_saved: u64,
    /// The time lost.
    #[serde(rename = "lostMs")]
    pub time_lost: TimeLost,
    /// When each failure came, in no order.
    #[serde(skip)]
    pub failed_at_ms: Vec<u64>,
    /// The lost turns that a retry could have saved, had the plugin been running.
    #[serde(skip)]
    pub(super) turns_unretried: u64,
    /// The end time and the verdict of the latest turn that is only in dsh's log, leaving out `turns_unretried`.
    #[serde(skip)]
    pub(super) latest_logged: Option<(u64, Verdict)>,
}

impl CauseFigures {
    pub(super) fn new(cause: Cause) -> Self {
        Self {
            cause,
            failures: 0,
            turns_lost: 0,
            turns_saved: 0,
            time_lost: TimeLost::default(),
            failed_at_ms: Vec::new(),
            turns_unretried: 0,
            latest_logged: None,
        }
    }

    pub(super) fn note_logged(&mut self, logged: Option<(u64, Verdict)>) {
        self.latest_logged = self.latest_logged.take().into_iter().chain(logged).max_by_key(|(at_ms, _)| *at_ms);
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.failures += other.failures;
        self.turns_lost += other.turns_lost;
        self.turns_saved += other.turns_saved;
        self.turns_unretried += other.turns_unretried;
        self.time_lost.add(other.time_lost);
        self.failed_at_ms.extend(other.failed_at_ms);
        self.note_logged(other.latest_logged);
    }
}

/// Percentiles of a time in ms, by nearest rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    /// The median.
    pub p50: u64,
    /// The 95th.
    pub p95: u64,
    /// The 99th.
    pub p99: u64,
}

impl Percentiles {
    pub(super) fn of(mut times: Vec<u64>) -> Option<Self> {
        if times.is_empty() {
            return None;
        }
        let count = times.len();
        let mut at = |percent: usize| *times.select_nth_unstable((count * percent).div_ceil(100) - 1).1;
        Some(Self { p50: at(50), p95: at(95), p99: at(99) })
    }
}
