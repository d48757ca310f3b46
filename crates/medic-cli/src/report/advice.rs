//! The few changes that would have saved the most turns.

use std::cmp::Reverse;

use medic_core::cause::Cause;
use medic_core::diagnose::explain;
use medic_core::text;
use medic_core::text::{Lang, Text};
use medic_core::verdict::{Change, Verdict};
use serde::Serialize;

use super::tally::Tally;

const MAX_SUGGESTIONS: usize = 3;

/// One change. Without a route and a cause, it is to let the plugin retry.
#[derive(Debug, Default, Serialize)]
pub(super) struct Suggestion {
    /// The lost turns that it bears on, and so the most that it would have saved.
    pub(super) turns: u64,
    pub(super) provider: Option<String>,
    pub(super) model: Option<String>,
    pub(super) cause: Option<Cause>,
    pub(super) fix: String,
    pub(super) changes: Vec<Change>,
}

/// `latest_watched` gives history's latest verdict for a route and a cause, which names the exact setting.
pub(super) fn suggest(
    tally: &Tally,
    latest_watched: impl Fn(&str, &str, Cause) -> Option<Verdict>,
    lang: Lang,
) -> Vec<Suggestion> {
    let all = || {
        tally.0.iter().flat_map(|(key, route)| route.losses.iter().map(move |(cause, losses)| (key, *cause, losses)))
    };
    let mut worst: Vec<_> = all().collect();
    worst.sort_by_key(|(.., losses)| Reverse(losses.count - losses.unretried));
    let fixes = worst.into_iter().take(MAX_SUGGESTIONS).map(|((provider, model), cause, losses)| {
        let logged = || losses.latest_logged.clone().map(|(_, verdict)| verdict);
        let verdict = latest_watched(provider, model, cause).or_else(logged).unwrap_or_else(|| explain(cause));
        Suggestion {
            turns: losses.count - losses.unretried,
            provider: Some(provider.clone()),
            model: Some(model.clone()),
            cause: Some(cause),
            fix: verdict.fix.get(lang).into(),
            changes: verdict.changes,
        }
    });
    let turns = all().map(|(.., losses)| losses.unretried).sum();
    let retrying = Suggestion { turns, fix: keep_retrying().get(lang).into(), ..Suggestion::default() };
    let mut suggestions: Vec<_> = fixes.chain([retrying]).filter(|it| it.turns > 0).collect();
    suggestions.sort_by_key(|it| Reverse(it.turns));
    suggestions.truncate(MAX_SUGGESTIONS);
    suggestions
}

fn keep_retrying() -> Text {
    text!(
        "Run dsh with the dsh-medic plugin in every profile. Without it, dsh gave up on failures that usually pass.",
        "请在每个 profile 中都启用 dsh-medic 插件。没有它时，dsh 放弃了这些通常会自行恢复的失败。"
    )
}
