//! `dsh-medic report`: each route's figures, and the changes that would have saved the most turns.

mod content;
mod count;
mod render;

use content::{Report, Suggestion};
use medic_core::config::settings::Route;
use medic_core::stats::{CauseFigures, advise};
use medic_core::text;
use medic_store::history::History;

use crate::app::App;
use crate::error::Error;
use crate::scan::Scan;
use crate::since::{self, period};

pub(crate) fn run(app: &App, since: &str, markdown: bool) -> Result<(), Error> {
    let since_ms = since::start_ms(since)?;
    let scan = Scan::new(app.home.sessions(), app.home.history(), app.out);
    let history = scan.open_history();
    let routes = count::count(app, &scan, history.as_ref(), since_ms).into_figures();
    let latest_failure = |route: &Route, cause: &CauseFigures| {
        scan.query_history(history.as_ref(), |history| history.latest_failure_of(route, cause))
    };
    let changes = advise(&routes, latest_failure).iter().map(|advice| Suggestion::new(advice, app.out.lang)).collect();
    let history_begins_ms = scan.query_history(history.as_ref(), History::begins_ms).filter(|at_ms| *at_ms > since_ms);
    let report = Report { since_ms, history_begins_ms, routes, changes };
    if report.routes.is_empty() {
        if !scan.was_complete() {
            return Err(Error::Inconclusive(scan.searched()));
        }
        let nothing =
            text!("No model calls are on record {period}.", "{period}没有模型调用记录。", period = period(since_ms));
        app.out.print_nothing(&nothing.then(&scan.searched()))?;
    }
    if app.out.json {
        app.out.print_json(&report)
    } else if report.routes.is_empty() {
        Ok(())
    } else if markdown {
        app.out.print(&render::markdown(&report, app.out.lang))
    } else {
        app.out.print(&render::tables(&report, &scan.searched(), app.out.lang))
    }
}
