//! Counts calls and turns by route.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use medic_core::cause::{Cause, Retry};
use medic_core::record::{Outcome, Purpose};
use medic_core::stats::percentiles;
use medic_core::verdict::Verdict;
use serde::Serialize;

/// Lost turns that ended with one cause.
#[derive(Debug, Default)]
pub(super) struct Losses {
    pub(super) count: u64,
    /// Of those, the ones that the plugin wasn't there to retry, though a retry could have worked.
    pub(super) unretried: u64,
    /// The time and verdict of the latest that only a log tells of.
    pub(super) latest_logged: Option<(u64, Verdict)>,
}

impl Losses {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.unretried += other.unretried;
        let both = self.latest_logged.take().into_iter().chain(other.latest_logged);
        self.latest_logged = both.max_by_key(|(at_ms, _)| *at_ms);
    }
}

#[derive(Debug, Default)]
pub(super) struct RouteTally {
    calls: u64,
    failures: BTreeMap<Cause, u64>,
    pub(super) losses: BTreeMap<Cause, Losses>,
    saved: u64,
    cancelled: u64,
    waited_ms: u64,
    first_content_ms: Vec<u64>,
    total_ms: Vec<u64>,
}

impl RouteTally {
    pub(super) fn add_call(
        &mut self,
        purpose: Purpose,
        cause: Option<Cause>,
        first_content_ms: Option<u64>,
        total_ms: Option<u64>,
    ) {
        // Logs show no other calls that succeed, so counting those would make the two sources unlike.
        self.calls += u64::from(purpose == Purpose::Step);
        match cause {
            Some(cause) => *self.failures.entry(cause).or_default() += 1,
            // Titles and summaries are unlike steps in size, and a refusal is quick.
            None if purpose == Purpose::Step => {
                self.first_content_ms.extend(first_content_ms);
                self.total_ms.extend(total_ms);
            }
            None => {}
        }
    }

    /// `logged` is the turn's end and its last verdict, when the plugin didn't watch it.
    pub(super) fn add_turn(&mut self, outcome: Outcome, waited_ms: u64, cause: Cause, logged: Option<(u64, Verdict)>) {
        self.waited_ms = self.waited_ms.saturating_add(waited_ms);
        match outcome {
            Outcome::Saved => self.saved += 1,
            Outcome::Cancelled => self.cancelled += 1,
            Outcome::Lost => {
                // A timer that is too short fires again on each retry, so its setting is the cure.
                let unretried = logged.as_ref().is_some_and(|(_, it)| it.retry == Retry::Yes && it.changes.is_empty());
                let loss =
                    Losses { count: 1, unretried: unretried.into(), latest_logged: logged.filter(|_| !unretried) };
                self.losses.entry(cause).or_default().merge(loss);
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.saved += other.saved;
        self.cancelled += other.cancelled;
        self.waited_ms = self.waited_ms.saturating_add(other.waited_ms);
        self.first_content_ms.extend(other.first_content_ms);
        self.total_ms.extend(other.total_ms);
        for (cause, count) in other.failures {
            *self.failures.entry(cause).or_default() += count;
        }
        for (cause, losses) in other.losses {
            self.losses.entry(cause).or_default().merge(losses);
        }
    }

    fn into_report(self, provider: String, model: String) -> RouteReport {
        let lost_to = |cause| self.losses.get(&cause).map_or(0, |losses| losses.count);
        // A turn can end within the period after a failure from before it.
        let mut failures = self.failures;
        for cause in self.losses.keys() {
            failures.entry(*cause).or_default();
        }
        let mut causes: Vec<_> = failures
            .into_iter()
            .map(|(cause, failures)| CauseReport { cause, failures, turns_lost: lost_to(cause) })
            .collect();
        causes.sort_by_key(|it| Reverse((it.turns_lost, it.failures)));
        RouteReport {
            provider,
            model,
            calls: self.calls,
            failures: causes.iter().map(|it| it.failures).sum(),
            turns_lost: causes.iter().map(|it| it.turns_lost).sum(),
            turns_saved: self.saved,
            turns_cancelled: self.cancelled,
            waited_ms: self.waited_ms,
            first_content_ms: Percentiles::of(self.first_content_ms),
            total_ms: Percentiles::of(self.total_ms),
            causes,
        }
    }
}

/// By provider and model.
#[derive(Debug, Default)]
pub(super) struct Tally(pub(super) BTreeMap<(String, String), RouteTally>);

impl Tally {
    pub(super) fn route(&mut self, provider: &str, model: &str) -> &mut RouteTally {
        self.0.entry((provider.into(), model.into())).or_default()
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        for (key, route) in other.0 {
            self.0.entry(key).or_default().merge(route);
        }
        self
    }

    /// The worst route first.
    pub(super) fn into_routes(self) -> Vec<RouteReport> {
        let mut routes: Vec<_> =
            self.0.into_iter().map(|((provider, model), it)| it.into_report(provider, model)).collect();
        routes.sort_by_key(|it| Reverse((it.turns_lost, it.failures, it.calls)));
        routes
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RouteReport {
    pub(super) provider: String,
    pub(super) model: String,
    pub(super) calls: u64,
    pub(super) failures: u64,
    pub(super) turns_lost: u64,
    pub(super) turns_saved: u64,
    turns_cancelled: u64,
    pub(super) waited_ms: u64,
    pub(super) first_content_ms: Option<Percentiles>,
    pub(super) total_ms: Option<Percentiles>,
    pub(super) causes: Vec<CauseReport>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CauseReport {
    pub(super) cause: Cause,
    pub(super) failures: u64,
    pub(super) turns_lost: u64,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Percentiles {
    pub(super) p50: u64,
    pub(super) p95: u64,
    p99: u64,
}

impl Percentiles {
    fn of(times: Vec<u64>) -> Option<Self> {
        percentiles(times).map(|[p50, p95, p99]| Self { p50, p95, p99 })
    }
}
