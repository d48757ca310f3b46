//! `dsh-medic report`: each route's record, and the changes that would have saved the most turns.

mod advice;
mod render;
mod tally;

use std::collections::HashSet;

use jiff::ZonedDateTime;
use medic_core::record::TroubledTurn;
use medic_core::text;
use medic_store::history::History;
use medic_store::logs::{Log, TurnEnd};
use serde::Serialize;
use tally::{RouteReport, Tally};

use crate::error::Error;
use crate::scan::{Covered, Scan};
use crate::since::{self, period};
use crate::{App, logged};

/// The whole answer, and its JSON form.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    since_ms: u64,
    routes: Vec<RouteReport>,
    changes: Vec<advice::Suggestion>,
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

    let latest_watched = |provider: &str, model: &str, cause| {
        scan.ask(history.as_ref(), |history| history.latest_failure_of(provider, model, cause))?.verdict
    };
    let changes = advice::suggest(&tally, latest_watched, app.out.lang);
    let report = Report { since_ms, routes: tally.into_routes(), changes };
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
    let (mut tally, mut watched) = (Tally::default(), Watched::default());
    history.for_each_attempt_since(since_ms, |it| {
        watched.calls.add(&it.place, it.purpose);
        tally.route(&it.place.provider, &it.place.model).add_call(
            it.purpose,
            it.cause,
            it.first_content_ms,
            it.total_ms,
        );
    })?;
    for TroubledTurn { place, outcome, cause, waited_ms } in history.turns_since(since_ms)? {
        tally.route(&place.provider, &place.model).add_turn(outcome, waited_ms, cause, None);
        watched.turns.insert((place.session, place.turn));
    }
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
        let (verdict, route) = (logged::verdict(app, call), tally.route(&call.target.provider, &call.target.model));
        if counts {
            route.add_call(call.purpose(), verdict.as_ref().map(|it| it.cause), call.first_content_ms, call.total_ms);
        }
        if let Some((end, verdict)) = end.zip(verdict) {
            route.add_turn(end.outcome, end.waited_ms, verdict.cause, (!is_watched).then_some((end.at_ms, verdict)));
        }
    }
}
