//! `dsh-medic report`: each route's record, and the changes that would have saved the most turns.

mod render;
mod suggestion;

use std::collections::HashSet;

use jiff::ZonedDateTime;
use medic_core::config::settings::Route;
use medic_core::record::Timings;
use medic_core::stats::{RouteFigures, Sample, Tally, TurnSample, advise};
use medic_core::text;
use medic_store::history::{History, Times};
use medic_store::logs::{Log, TurnEnd};
use serde::Serialize;
use suggestion::Suggestion;

use crate::error::Error;
use crate::scan::{Covered, Scan};
use crate::since::{self, period};
use crate::{App, logged};

/// The whole answer, and its JSON form.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    since_ms: u64,
    /// The time of history's first record, if that is later than the period's start.
    history_begins_ms: Option<u64>,
    routes: Vec<RouteFigures>,
    changes: Vec<Suggestion>,
}

/// What history has already counted.
#[derive(Default)]
struct Watched {
    calls: Covered,
    turns: HashSet<(String, u32)>,
}

pub(crate) fn run(app: &App, since: &str, markdown: bool) -> Result<(), Error> {
    let since_ms = since::parse(since, &ZonedDateTime::now()).ok_or_else(|| Error::BadSince(since.into()))?;
    let scan = Scan::new(app.home.sessions(), app.home.history(), app.out);
    let history = scan.open_history();
    let (tally, watched) = scan.ask(history.as_ref(), |history| count_history(history, since_ms));
    let files = scan.catalog.files.iter().filter(|file| file.may_reach(since_ms));
    let per_thread = scan.fold(files, |tally, _, log| count_log(app, tally, &log, since_ms, &watched));
    let tally = per_thread.into_iter().fold(tally, Tally::merge);

    let routes = tally.into_figures();
    let latest_watched =
        |route: &Route, cause| scan.ask(history.as_ref(), |history| history.latest_failure_of(route, cause));
    let changes = advise(&routes, latest_watched).iter().map(|advice| Suggestion::new(advice, app.out.lang)).collect();
    let history_begins_ms = scan.ask(history.as_ref(), History::begins_ms).filter(|at_ms| *at_ms > since_ms);
    let report = Report { since_ms, history_begins_ms, routes, changes };
    if report.routes.is_empty() {
        if !scan.was_complete() {
            return Err(Error::Inconclusive(scan.searched()));
        }
        let nothing =
            text!("No model calls are on record {period}.", "{period}没有模型调用记录。", period = period(since_ms));
        app.out.print_nothing(&nothing.then(&scan.searched()))?;
    }
    match () {
        () if app.out.json => app.out.print_json(&report),
        () if report.routes.is_empty() => Ok(()),
        () if markdown => app.out.print(&render::markdown(&report, app.out.lang)),
        () => app.out.print(&render::tables(&report, &scan.searched(), app.out.lang)),
    }
}

fn count_history(history: &History, since_ms: u64) -> Result<(Tally, Watched), medic_store::history::Error> {
    let (tally, mut watched) = (history.tally(since_ms, Times::FirstContentAndTotal)?, Watched::default());
    history.for_each_attempt_since(since_ms, |place, purpose| watched.calls.add(place, purpose))?;
    watched.turns.extend(history.turns_since(since_ms)?.into_iter().map(|it| (it.place.session, it.place.turn)));
    Ok((tally, watched))
}

fn count_log(app: &App, tally: &mut Tally, log: &Log, since_ms: u64, watched: &Watched) {
    let session = &log.header.id;
    let mut ends = log.turns.iter().peekable();
    for (index, call) in log.calls.iter().enumerate() {
        let is_watched = watched.calls.has(session, call);
        let counts = call.at_ms >= since_ms && !is_watched;
        let is_new = |end: &&TurnEnd| end.at_ms >= since_ms && !watched.turns.contains(&(session.clone(), call.turn));
        let end = ends.next_if(|end| end.last_failure == index).filter(is_new);
        if !counts && end.is_none() {
            continue;
        }
        let (verdict, provider, model) = (logged::verdict(app, call), &call.target.provider, &call.target.model);
        if counts {
            let timings =
                Timings { first_content_ms: call.first_content_ms, total_ms: call.total_ms, ..Timings::default() };
            let cause = verdict.as_ref().map(|it| it.cause);
            tally.add_call(provider, model, Sample { at_ms: call.at_ms, purpose: call.purpose(), cause, timings });
        }
        if let Some((end, verdict)) = end.zip(verdict) {
            let (cause, logged) = (verdict.cause, (!is_watched).then_some((end.at_ms, verdict)));
            tally.add_turn(
                provider,
                model,
                TurnSample { outcome: end.outcome, cause, waited_ms: end.waited_ms, logged },
            );
        }
    }
}
