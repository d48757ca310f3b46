//! Reads from history what the Health tab shows.

use medic_core::cause::Cause;
use medic_core::config::ActiveConfig;
use medic_core::config::settings::Route;
use medic_core::record::Attempt;
use medic_core::stats::{CauseFigures, Slices};
use medic_store::history::{Error, History, Times};
use medic_view::health::{Recorded, health};
use medic_view::past_verdicts::{PastVerdict, past_verdicts};
use medic_view::protocol::PageReply;

fn with_endings(active: &ActiveConfig, history: &History, failures: Vec<Attempt>) -> Result<Vec<PastVerdict>, Error> {
    // A turn ends after its failures, so earlier turns need not be read.
    let Some(oldest_ms) = failures.iter().map(|it| it.place.at_ms).min() else { return Ok(Vec::new()) };
    Ok(past_verdicts(active, failures, &history.turns_since(oldest_ms)?))
}

pub(crate) fn of_routes(active: &ActiveConfig, history: &History, slices: Slices) -> Result<PageReply, Error> {
    let recorded = Recorded {
        routes: history.tally(slices.since_ms, Times::FirstByteAndSilence)?.into_figures(),
        recent: with_endings(active, history, history.latest_failures(slices.since_ms)?)?,
        begins_ms: history.begins_ms()?,
        trouble: history.trouble().cloned(),
    };
    // If the stored verdict can't be read, the cause's usual fix is advised.
    let latest_failure =
        |route: &Route, cause: &CauseFigures| history.latest_failure_of(route, cause).unwrap_or_default();
    Ok(PageReply::Health(health(active, slices, recorded, latest_failure)))
}

pub(crate) fn of_cause(
    active: &ActiveConfig,
    history: &History,
    route: &Route,
    cause: Cause,
    since_ms: u64,
) -> Result<PageReply, Error> {
    let failures = history.latest_failures_of(route, cause, since_ms)?;
    Ok(PageReply::Verdicts { verdicts: with_endings(active, history, failures)? })
}
