//! How each route has fared, from one pass over history.

use std::cmp::Reverse;

use medic_core::cause::Cause;
use medic_core::config::ActiveConfig;
use medic_core::config::words::span;
use medic_core::record::{Attempt, Outcome, TroubledTurn};
use medic_core::stats::{ProviderTally, Tally, percentiles};
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

use crate::card::{Card, cards};
use crate::endings::Endings;
use crate::timers::{first_byte_limit, silence_limit};
use crate::why::fold;

const RECENT_VERDICTS: usize = 20;
/// A 99th percentile above this share of its timer gets a warning.
const CLOSE_PERCENT: u64 = 80;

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

/// Statistics from a tally and the period's troubled turns, with the latest failures, newest first.
pub fn health(active: &ActiveConfig, tally: Tally, turns: &[TroubledTurn], latest: Vec<Attempt>) -> Health {
    let (settings, _) = active.settings();
    let view = |(provider, route): (String, ProviderTally)| {
        let series = |(cause, counts): (Cause, Vec<u64>)| CauseSeries {
            cause,
            title: cause.title(),
            total: counts.iter().sum(),
            counts,
        };
        let mut causes: Vec<_> = route.causes.into_iter().map(series).collect();
        causes.sort_by_key(|series| Reverse(series.total));
        let failures: u64 = causes.iter().map(|series| series.total).sum();
        let ended = |outcome| turns.iter().filter(|it| it.place.provider == provider && it.outcome == outcome).count();
        let timers = active.host.timers(&provider, &settings);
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
    let (since_ms, slice_ms) = (tally.since_ms(), tally.slice_ms());
    let mut routes: Vec<_> = tally.into_providers().into_iter().map(view).collect();
    routes.sort_by_key(|route| Reverse(route.attempts));
    let recent = cards(active, &fold(Endings::recorded(turns).add_to_next(latest), RECENT_VERDICTS));
    Health { since_ms, slice_ms, routes, recent }
}
