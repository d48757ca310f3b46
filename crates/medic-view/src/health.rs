//! The Health tab: each route's figures, and what to change.

use medic_core::cause::Cause;
use medic_core::config::ActiveConfig;
use medic_core::config::settings::Route;
use medic_core::config::words::span;
use medic_core::record::Attempt;
use medic_core::stats::{Advice, CauseFigures, Percentiles, RouteFigures, Slices, advise};
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

use crate::card::{Card, card};
use crate::past_verdicts::PastVerdict;
use crate::timers::{first_byte_limit, silence_limit};

/// A 99th percentile above this share of its timer gets a warning.
const CLOSE_PERCENT: u64 = 80;

/// What one cause did to one route.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CauseHealth {
    /// The cause.
    pub cause: Cause,
    /// Its heading.
    pub title: Text,
    /// The number of failures with this cause.
    pub failures: u64,
    /// The failures in each slice of the period, oldest first.
    pub counts: Vec<u64>,
    /// Turns that it ended.
    pub turns_lost: u64,
    /// Turns that finished in spite of it.
    pub turns_saved: u64,
    /// The time lost to it.
    pub time_lost: Text,
}

/// How long successful calls took, compared with the timer that limits them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct TimesAgainstLimit {
    /// The 50th, 95th and 99th percentiles.
    pub percentiles: [Text; 3],
    /// The limit of the timer that fires first.
    pub limit: Text,
    /// The 99th percentile as a share of that, up to 100.
    pub percent: u64,
    /// That share is high enough for slow calls to be cut off.
    pub close: bool,
}

/// A change that `dsh-medic report` would advise for the route.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct AdviceView {
    /// What the problem cost.
    pub cost: Text,
    /// The failure whose fix is advised.
    pub card: Card,
}

/// The figures of one route.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RouteHealth {
    /// Its provider and model.
    pub route: Route,
    /// Attempts at an agent's steps.
    pub calls: u64,
    /// The share of them that succeeded, as in `99.2%`. Absent when there were none.
    pub success_rate: Option<String>,
    /// Turns that a failure ended.
    pub turns_lost: u64,
    /// Turns that had a failure and still finished.
    pub turns_saved: u64,
    /// The time spent on failed attempts and waits.
    pub time_lost: Text,
    /// The best change first.
    pub advice: Vec<AdviceView>,
    /// The worst cause first.
    pub causes: Vec<CauseHealth>,
    /// The time to the first byte.
    pub first_byte: Option<TimesAgainstLimit>,
    /// The longest silence within a call.
    pub silence: Option<TimesAgainstLimit>,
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
    /// The time of history's first record, if that is later than the period's start.
    pub begins_ms: Option<u64>,
    /// Says that the history file can't be used.
    pub trouble: Option<Text>,
    /// The routes that were called, the worst first.
    pub routes: Vec<RouteHealth>,
    /// The latest failures.
    pub recent: Vec<PastVerdict>,
}

/// What history holds of a period.
#[derive(Debug, Default)]
pub struct Recorded {
    /// The worst route first.
    pub routes: Vec<RouteFigures>,
    /// The latest failures.
    pub recent: Vec<PastVerdict>,
    /// The time of the first record, in the period or not.
    pub begins_ms: Option<u64>,
    /// Why the file can't be used, if the records are only those that wait in memory.
    pub trouble: Option<Text>,
}

fn spread(Percentiles { p50, p95, p99 }: Percentiles, limit_ms: u64) -> TimesAgainstLimit {
    let percent = (p99.saturating_mul(100) / limit_ms.max(1)).min(100);
    TimesAgainstLimit {
        percentiles: [p50, p95, p99].map(Text::duration),
        limit: span(limit_ms),
        percent,
        close: percent >= CLOSE_PERCENT,
    }
}

/// Rounded down, so that only a route with no failure shows 100%.
fn success_rate(figures: &RouteFigures) -> Option<String> {
    let tenths = ((figures.calls - figures.failed_calls) * 1000).checked_div(figures.calls)?;
    let (whole, decimal) = (tenths / 10, tenths % 10);
    Some(if decimal == 0 { format!("{whole}%") } else { format!("{whole}.{decimal}%") })
}

fn cause_health(figures: &CauseFigures, slices: Slices) -> CauseHealth {
    CauseHealth {
        cause: figures.cause,
        title: figures.cause.title(),
        failures: figures.failures,
        counts: slices.count_each(&figures.failed_at_ms),
        turns_lost: figures.turns_lost,
        turns_saved: figures.turns_saved,
        time_lost: Text::duration(figures.time_lost.ms()),
    }
}

fn route_health(active: &ActiveConfig, figures: &RouteFigures, advice: &[Advice], slices: Slices) -> RouteHealth {
    let (settings, _) = active.settings();
    let timers = active.dsh.timers(&figures.route.provider, settings.for_route(&figures.route));
    let first_byte = figures.first_byte_ms.map(|times| spread(times, first_byte_limit(&timers)));
    let silence = figures.longest_silence_ms.map(|times| spread(times, silence_limit(&timers)));
    let warning = [&first_byte, &silence].into_iter().flatten().find(|it| it.close).map(|it| {
        text!(
            "The slowest calls come close to the limit of {limit}. Raise this route's timers before they cut one off.",
            "最慢的调用已接近 {limit}的时限。建议调大该路由的计时器，以免调用被中断。",
            limit = it.limit
        )
    });
    let advice_view = |advice: &Advice| {
        Some(AdviceView { cost: advice.cost(), card: card(active, &advice.problem.as_ref()?.failure, None)? })
    };
    RouteHealth {
        route: figures.route.clone(),
        calls: figures.calls,
        success_rate: success_rate(figures),
        turns_lost: figures.turns_lost,
        turns_saved: figures.turns_saved,
        time_lost: Text::duration(figures.time_lost.ms()),
        advice: advice.iter().filter_map(advice_view).collect(),
        causes: figures.causes.iter().map(|cause| cause_health(cause, slices)).collect(),
        first_byte,
        silence,
        warning,
    }
}

/// The Health tab. `latest_failure` gives history's latest failure of a route with a cause.
pub fn health(
    active: &ActiveConfig,
    slices: Slices,
    recorded: Recorded,
    latest_failure: impl Fn(&Route, &CauseFigures) -> Option<Attempt>,
) -> Health {
    let view = |figures| route_health(active, figures, &advise(std::slice::from_ref(figures), &latest_failure), slices);
    let unsaved_only = text!(
        "Until then, this page shows only the calls that the running dsh could not store.",
        "在此之前，本页只显示当前 dsh 进程未能保存的调用。"
    );
    Health {
        since_ms: slices.since_ms,
        slice_ms: slices.slice_ms,
        begins_ms: recorded.begins_ms.filter(|at_ms| *at_ms > slices.since_ms),
        trouble: recorded.trouble.map(|trouble| trouble.then(&unsaved_only)),
        routes: recorded.routes.iter().map(view).collect(),
        recent: recorded.recent,
    }
}
