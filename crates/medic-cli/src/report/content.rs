//! What a report holds. `report --json` prints these types.

use medic_core::cause::Cause;
use medic_core::stats::{Advice, RouteFigures};
use medic_core::text::{Lang, Text};
use medic_core::verdict::Change;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    pub(super) since_ms: u64,
    /// The time of history's first record, if that is later than the period's start.
    pub(super) history_begins_ms: Option<u64>,
    pub(super) routes: Vec<RouteFigures>,
    pub(super) changes: Vec<Suggestion>,
}

/// One piece of advice, in one language. If it has no route and no cause, the advice is to let the plugin retry.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Suggestion {
    turns: u64,
    lost_ms: Option<u64>,
    #[serde(skip)]
    pub(super) cost: Text,
    pub(super) provider: Option<String>,
    pub(super) model: Option<String>,
    pub(super) cause: Option<Cause>,
    pub(super) fix: String,
    changes: Vec<Change>,
}

impl Suggestion {
    pub(super) fn new(advice: &Advice, lang: Lang) -> Self {
        let problem = advice.problem.as_ref();
        let verdict = problem.and_then(|it| it.failure.verdict.as_ref());
        Self {
            turns: advice.turns,
            lost_ms: problem.map(|it| it.lost_ms),
            cost: advice.cost(),
            provider: problem.map(|it| it.failure.place.provider.clone()),
            model: problem.map(|it| it.failure.place.model.clone()),
            cause: problem.map(|it| it.cause),
            fix: advice.fix.get(lang).into(),
            changes: verdict.map(|it| it.changes.clone()).unwrap_or_default(),
        }
    }
}
