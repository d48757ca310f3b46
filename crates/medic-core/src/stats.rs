//! Counts and percentiles of model calls.

use std::collections::BTreeMap;

use serde::Deserialize;
use ts_rs::TS;

use crate::cause::Cause;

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

/// What statistics need of one model call.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    /// When it ended.
    pub at_ms: u64,
    /// The route's id.
    pub provider: &'a str,
    /// Absent when it succeeded.
    pub cause: Option<Cause>,
    /// The time to the body's first byte.
    pub first_byte_ms: Option<u64>,
    /// The longest time without output.
    pub longest_silence_ms: Option<u64>,
}

/// The calls of one provider.
#[derive(Debug, Default)]
pub struct ProviderTally {
    /// How many there were.
    pub attempts: u64,
    /// The failures of each cause in each slice of the period, oldest first.
    pub causes: BTreeMap<Cause, Vec<u64>>,
    /// Each success's time to the first byte, in ms.
    pub first_bytes: Vec<u64>,
    /// Each success's longest silence, in ms.
    pub silences: Vec<u64>,
}

/// Counts calls as history hands them over.
#[derive(Debug)]
pub struct Tally {
    since_ms: u64,
    slice_ms: u64,
    slices: usize,
    providers: BTreeMap<String, ProviderTally>,
}

impl Tally {
    /// An empty tally of the period that ends now.
    pub fn new(period: Period, now_ms: u64) -> Self {
        let (slices, hours): (u8, u64) = match period {
            Period::Day => (24, 1),
            Period::Week => (28, 6),
            Period::Month => (30, 24),
            Period::Quarter => (30, 72),
        };
        let slice_ms = hours * HOUR_MS;
        let since_ms = now_ms.saturating_sub(u64::from(slices) * slice_ms);
        Self { since_ms, slice_ms, slices: slices.into(), providers: BTreeMap::new() }
    }

    /// When the period begins.
    pub fn since_ms(&self) -> u64 {
        self.since_ms
    }

    /// The length of each slice of the period.
    pub fn slice_ms(&self) -> u64 {
        self.slice_ms
    }

    /// The counts, by provider id.
    pub fn into_providers(self) -> BTreeMap<String, ProviderTally> {
        self.providers
    }

    /// Counts a call within the period.
    pub fn add(&mut self, sample: Sample<'_>) {
        // Looked up before `entry`, which would copy the name for every row.
        let route = match self.providers.get_mut(sample.provider) {
            Some(route) => route,
            None => self.providers.entry(sample.provider.into()).or_default(),
        };
        route.attempts += 1;
        if let Some(cause) = sample.cause {
            let slice =
                usize::try_from(sample.at_ms.saturating_sub(self.since_ms) / self.slice_ms).unwrap_or(usize::MAX);
            route.causes.entry(cause).or_insert_with(|| vec![0; self.slices])[slice.min(self.slices - 1)] += 1;
        } else {
            // A call that a timer cut off would only measure the timer.
            route.first_bytes.extend(sample.first_byte_ms);
            route.silences.extend(sample.longest_silence_ms);
        }
    }
}

/// The 50th, 95th and 99th percentiles, by nearest rank.
pub fn percentiles(mut times: Vec<u64>) -> Option<[u64; 3]> {
    let count = times.len();
    (count > 0).then(|| [50, 95, 99].map(|percent| *times.select_nth_unstable((count * percent).div_ceil(100) - 1).1))
}
