//! How each route has fared, from one pass over history.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::card::Card;
use super::timers::{first_byte_limit, silence_limit};
use super::words::span;
use super::{Desk, PageReply};
use crate::cause::Cause;
use crate::record::{Attempt, Outcome, TroubledTurn};
use crate::text;
use crate::text::Text;
use crate::why::fold;

const HOUR_MS: u64 = 3_600_000;
const RECENT_VERDICTS: usize = 20;
/// A 99th percentile above this share of its timer gets a warning.
const CLOSE_PERCENT: u64 = 80;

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

/// The failures of one cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct CauseSeries {
    /// The cause.
    pub cause: Cause,
    /// Its heading.
    pub title: Text,
    /// In the whole period.
    pub total: u64,
    /// In each slice of it, oldest first.
    pub counts: Vec<u64>,
}

/// A time that successful calls took, against the timer that limits it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Spread {
    /// The 50th, 95th and 99th percentiles.
    pub percentiles: [Text; 3],
    /// The first timer to fire.
    pub limit: Text,
    /// The 99th percentile as a share of that, up to 100.
    pub percent: u64,
    /// That share is high enough for slow calls to be cut off.
    pub close: bool,
}

/// How one route has fared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RouteHealth {
    /// The route's id.
    pub provider: String,
    /// Its calls.
    pub attempts: u64,
    /// The share that succeeded, as in `99.2%`.
    pub success_rate: String,
    /// Turns that met a failure and went on to finish.
    pub turns_saved: u64,
    /// Turns that ended in an error.
    pub turns_lost: u64,
    /// Its failures, the commonest cause first.
    pub causes: Vec<CauseSeries>,
    /// The time to the first byte.
    pub first_byte: Option<Spread>,
    /// The longest silence within a call.
    pub silence: Option<Spread>,
    /// Says when calls come close to a timer.
    pub warning: Option<Text>,
}

/// Statistics and recent verdicts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    /// When the first slice begins.
    pub since_ms: u64,
    /// The length of each slice.
    pub slice_ms: u64,
    /// The routes that were called, the busiest first.
    pub routes: Vec<RouteHealth>,
    /// The latest failures.
    pub recent: Vec<Card>,
}

#[derive(Debug, Default)]
struct RouteTally {
    attempts: u64,
    causes: BTreeMap<Cause, Vec<u64>>,
    first_bytes: Vec<u64>,
    silences: Vec<u64>,
}

/// Counts calls as history hands them over.
#[derive(Debug)]
pub struct Tally {
    since_ms: u64,
    slice_ms: u64,
    slices: usize,
    routes: BTreeMap<String, RouteTally>,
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
        Self { since_ms, slice_ms, slices: slices.into(), routes: BTreeMap::new() }
    }

    /// When the period begins.
    pub fn since_ms(&self) -> u64 {
        self.since_ms
    }

    /// Counts a call within the period.
    pub fn add(&mut self, sample: Sample<'_>) {
        // Looked up before `entry`, which would copy the name for every row.
        let route = match self.routes.get_mut(sample.provider) {
            Some(route) => route,
            None => self.routes.entry(sample.provider.into()).or_default(),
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

fn spread(times: Vec<u64>, limit_ms: u64) -> Option<Spread> {
    let at = percentiles(times)?;
    let percent = (at[2].saturating_mul(100) / limit_ms.max(1)).min(100);
    Some(Spread {
        percentiles: at.map(Text::duration),
        limit: span(limit_ms),
        percent,
        close: percent >= CLOSE_PERCENT,
    })
}

/// Rounded down, so that only a route with no failure shows 100%.
fn rate(part: u64, whole: u64) -> String {
    match part * 1000 / whole.max(1) {
        tenths if tenths % 10 == 0 => format!("{}%", tenths / 10),
        tenths => format!("{}.{}%", tenths / 10, tenths % 10),
    }
}

impl Desk {
    /// Statistics from a tally and the period's troubled turns, with the latest failures, newest first.
    pub fn health(&self, tally: Tally, turns: &[TroubledTurn], latest: Vec<Attempt>) -> PageReply {
        let (settings, _) = self.settings();
        let view = |(provider, route): (String, RouteTally)| {
            let series = |(cause, counts): (Cause, Vec<u64>)| CauseSeries {
                cause,
                title: cause.title(),
                total: counts.iter().sum(),
                counts,
            };
            let mut causes: Vec<_> = route.causes.into_iter().map(series).collect();
            causes.sort_by_key(|series| Reverse(series.total));
            let failures: u64 = causes.iter().map(|series| series.total).sum();
            let ended =
                |outcome| turns.iter().filter(|it| it.place.provider == provider && it.outcome == outcome).count();
            let timers = self.host.timers(&provider, &settings);
            let first_byte = spread(route.first_bytes, first_byte_limit(&timers));
            let silence = spread(route.silences, silence_limit(&timers));
            let warning = [&first_byte, &silence].into_iter().flatten().find(|it| it.close).map(|it| {
                text!(
                    "The slowest calls come close to the limit of {limit}. Raise this route's timers before they cut one off.",
                    "最慢的调用已接近 {limit}的时限。建议调大该路由的计时器，以免调用被中断。",
                    limit = it.limit
                )
            });
            RouteHealth {
                attempts: route.attempts,
                success_rate: rate(route.attempts - failures, route.attempts),
                turns_saved: ended(Outcome::Saved) as u64,
                turns_lost: ended(Outcome::Lost) as u64,
                provider,
                causes,
                first_byte,
                silence,
                warning,
            }
        };
        let mut routes: Vec<_> = tally.routes.into_iter().map(view).collect();
        routes.sort_by_key(|route| Reverse(route.attempts));
        let recent = self.cards(&fold(latest, RECENT_VERDICTS));
        PageReply::Health(Health { since_ms: tally.since_ms, slice_ms: tally.slice_ms, routes, recent })
    }
}
