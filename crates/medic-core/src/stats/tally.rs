//! Counts calls and turns by route, from history or from dsh's logs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::figures::{CauseFigures, Percentiles, RouteFigures};
use super::time_lost::TimeLost;
use crate::cause::{Cause, Retry};
use crate::config::settings::Route;
use crate::record::{Outcome, Purpose, Timings};
use crate::verdict::Verdict;

/// What a tally needs of one call.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// When it ended. Needed only if it failed.
    pub at_ms: u64,
    /// What it was for.
    pub purpose: Purpose,
    /// Absent when it succeeded.
    pub cause: Option<Cause>,
    /// Its times.
    pub timings: Timings,
}

/// What a tally needs of a turn that met a failure.
#[derive(Debug, Clone)]
pub struct TurnSample {
    /// How it ended.
    pub outcome: Outcome,
    /// The cause of its last failure.
    pub cause: Cause,
    /// The time that it spent waiting to retry.
    pub waited_ms: u64,
    /// Its end time and its last verdict, if it is only in dsh's log because the plugin wasn't running.
    pub logged: Option<(u64, Verdict)>,
}

#[derive(Debug, Default)]
struct RouteTally {
    calls: u64,
    failed_calls: u64,
    turns_cancelled: u64,
    waited_ms: u64,
    causes: BTreeMap<Cause, CauseFigures>,
    first_byte_ms: Vec<u64>,
    first_content_ms: Vec<u64>,
    longest_silence_ms: Vec<u64>,
    total_ms: Vec<u64>,
}

impl RouteTally {
    fn cause(&mut self, cause: Cause) -> &mut CauseFigures {
        self.causes.entry(cause).or_insert_with(|| CauseFigures::new(cause))
    }

    fn add_call(&mut self, Sample { at_ms, purpose, cause, timings }: Sample) {
        let is_step = u64::from(purpose == Purpose::Step);
        self.calls += is_step;
        let Some(cause) = cause else {
            // We time only successes. A refusal is always quick, and a timeout only shows the timer's length.
            self.first_byte_ms.extend(timings.first_byte_ms);
            self.first_content_ms.extend(timings.first_content_ms);
            self.longest_silence_ms.extend(timings.longest_silence_ms);
            self.total_ms.extend(timings.total_ms);
            return;
        };
        self.failed_calls += is_step;
        let figures = self.cause(cause);
        figures.failures += 1;
        figures.failed_at_ms.push(at_ms);
        figures.time_lost.add_failure(purpose, cause, timings.total_ms);
    }

    fn add_turn(&mut self, TurnSample { outcome, cause, waited_ms, logged }: TurnSample) {
        self.waited_ms = self.waited_ms.saturating_add(waited_ms);
        self.turns_cancelled += u64::from(outcome == Outcome::Cancelled);
        let figures = self.cause(cause);
        figures.time_lost.add_waits(waited_ms);
        figures.turns_saved += u64::from(outcome == Outcome::Saved);
        figures.turns_lost += u64::from(outcome == Outcome::Lost);
        // If the verdict names a setting, such as a timer that is too short, a retry would have failed too.
        let needed_only_a_retry =
            logged.as_ref().is_some_and(|(_, it)| it.retry == Retry::Yes && it.changes.is_empty());
        if outcome == Outcome::Lost && needed_only_a_retry {
            figures.turns_unretried += 1;
        } else {
            figures.note_logged(logged);
        }
    }

    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.failed_calls += other.failed_calls;
        self.turns_cancelled += other.turns_cancelled;
        self.waited_ms = self.waited_ms.saturating_add(other.waited_ms);
        self.first_byte_ms.extend(other.first_byte_ms);
        self.first_content_ms.extend(other.first_content_ms);
        self.longest_silence_ms.extend(other.longest_silence_ms);
        self.total_ms.extend(other.total_ms);
        for (cause, figures) in other.causes {
            self.cause(cause).merge(figures);
        }
    }

    fn into_figures(self, route: Route) -> RouteFigures {
        let mut causes: Vec<_> = self.causes.into_values().collect();
        tiny_sort::stable::sort_by_key(&mut causes, |it| Reverse((it.turns_lost, it.time_lost, it.failures)));
        let mut time_lost = TimeLost::default();
        for cause in &causes {
            time_lost.add(cause.time_lost);
        }
        RouteFigures {
            route,
            calls: self.calls,
            failed_calls: self.failed_calls,
            failures: causes.iter().map(|it| it.failures).sum(),
            turns_lost: causes.iter().map(|it| it.turns_lost).sum(),
            turns_saved: causes.iter().map(|it| it.turns_saved).sum(),
            turns_cancelled: self.turns_cancelled,
            waited_ms: self.waited_ms,
            time_lost,
            first_content_ms: Percentiles::of(self.first_content_ms),
            total_ms: Percentiles::of(self.total_ms),
            first_byte_ms: Percentiles::of(self.first_byte_ms),
            longest_silence_ms: Percentiles::of(self.longest_silence_ms),
            causes,
        }
    }
}

/// The counts of every route.
#[derive(Debug, Default)]
pub struct Tally {
    /// A list, because routes are few and a map's key would have to be copied for each of 100,000 rows.
    routes: Vec<(Route, RouteTally)>,
}

impl Tally {
    fn route(&mut self, provider: &str, model: &str) -> &mut RouteTally {
        let known = self.routes.iter().position(|(route, _)| route.provider == provider && route.model == model);
        let index = known.unwrap_or_else(|| {
            self.routes.push((Route { provider: provider.into(), model: model.into() }, RouteTally::default()));
            self.routes.len() - 1
        });
        &mut self.routes[index].1
    }

    /// Counts a call.
    pub fn add_call(&mut self, provider: &str, model: &str, call: Sample) {
        // We leave out titles that succeeded. They say nothing about turns, and dsh's logs don't have them.
        if call.purpose == Purpose::Step || call.cause.is_some() {
            self.route(provider, model).add_call(call);
        }
    }

    /// Counts a turn for the route of its last failure.
    pub fn add_turn(&mut self, provider: &str, model: &str, turn: TurnSample) {
        self.route(provider, model).add_turn(turn);
    }

    /// The sum of two tallies.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        for (route, tally) in other.routes {
            self.route(&route.provider, &route.model).merge(tally);
        }
        self
    }

    /// The worst route first: by turns lost, then by time lost, then by failures.
    pub fn into_figures(self) -> Vec<RouteFigures> {
        let mut routes: Vec<_> = self.routes.into_iter().map(|(route, tally)| tally.into_figures(route)).collect();
        tiny_sort::stable::sort_by_key(&mut routes, |it| {
            (Reverse((it.turns_lost, it.time_lost, it.failures, it.calls)), it.route.clone())
        });
        routes
    }
}
