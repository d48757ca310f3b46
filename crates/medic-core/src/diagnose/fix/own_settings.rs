//! Fixes that name a setting of dsh-medic's.

use serde_json::{Value, json};

use super::Advice;
use super::snippet::{self, Assignment};
use crate::config::settings::{Overrides, Route, Settings};
use crate::diagnose::Context;
use crate::text;
use crate::text::Text;
use crate::verdict::Verdict;

const ROW: &str = "medic";
/// Few providers allow less.
const FIRST_CONCURRENCY_LIMIT: u64 = 2;

fn route(context: &Context<'_>) -> Route {
    Route { provider: context.provider.into(), model: context.model.into() }
}

fn in_force<'a>(context: &Context<'a>) -> &'a Settings {
    context.settings.for_route(&route(context))
}

/// The level at which to change a setting. A value that is given at a narrower level would hide the change.
fn level(context: &Context<'_>, key: &str) -> Vec<String> {
    let settings = in_force(context);
    let gives = |level: &Overrides| !json!(level)[key].is_null();
    let provider = if context.provider.is_empty() { "<id>" } else { context.provider };
    let path: &[&str] = if gives(&settings.given_for_model) {
        &["providers", provider, "models", context.model]
    } else if gives(&settings.given_for_provider) || matches!(key, "maxConcurrent" | "undiciTimeoutMs") {
        &["providers", provider]
    } else {
        &[]
    };
    path.iter().map(|name| (*name).into()).collect()
}

/// Where a setting goes, as the end of "set X …".
pub(super) fn place(context: &Context<'_>, key: &str) -> Text {
    context.dsh.row(ROW, &level(context, key).join("."))
}

pub(super) fn assign<'a>(context: &Context<'a>, key: &str, value: Value) -> Vec<Assignment<'a>> {
    let Some(profile) = context.dsh.profile.as_ref().filter(|_| !context.provider.is_empty()) else {
        return Vec::new();
    };
    // Our config is read in any letter case, so a key that is there keeps the user's spelling.
    let mut node = profile.config_of(ROW);
    let mut path = Vec::new();
    for name in level(context, key).into_iter().chain([key.into()]) {
        let mut written = node.as_object().into_iter().flat_map(|fields| fields.keys());
        let name = written.find(|written| written.eq_ignore_ascii_case(&name)).cloned().unwrap_or(name);
        node = &node[&name];
        path.push(name);
    }
    snippet::in_row(context.dsh, ROW, &snippet::keys(path), value)
}

/// Adds the advice to set a fallback, unless there is one, or this route is one. Only the user can choose the route.
pub(super) fn with_fallback(context: &Context<'_>, advice: Text) -> Text {
    if context.is_fallback || !context.settings.fallback_for(&route(context)).is_empty() {
        return advice;
    }
    advice.then(&text!(
        "To carry on elsewhere meanwhile, set fallback {place}.",
        "若想在此期间改用其他路由，请{place}设置 fallback。",
        place = place(context, "fallback")
    ))
}

/// Adds the advice for a turn that ends where an unattended one would have waited.
pub fn suggest_unattended(context: &Context<'_>, verdict: &mut Verdict) {
    verdict.fix = verdict.fix.then(&text!(
        "To have a task wait until this is mended, set unattended: true {place}.",
        "若想让任务一直等到故障排除，请{place}设置 unattended: true。",
        place = place(context, "unattended")
    ));
    // A snippet that mends the fault matters more, and two that each begin our row would replace each other.
    if verdict.snippets.is_empty() {
        verdict.snippets = snippet::snippets(assign(context, "unattended", json!(true)));
    }
}

/// Adds the advice to send fewer requests at once, unless they already go one at a time.
pub(super) fn with_less_concurrency<'a>(context: &Context<'a>, words: Text) -> Advice<'a> {
    let (for_provider, for_model) = context.settings.concurrency_limits(&route(context));
    let to = for_provider.into_iter().chain(for_model).min().map_or(FIRST_CONCURRENCY_LIMIT, |now| now / 2);
    if to == 0 {
        return words.into();
    }
    let setting = text!(
        "To send fewer requests at once, set maxConcurrent to {to} {place}.",
        "若想减少同时发出的请求，请{place}把 maxConcurrent 设为 {to}。",
        place = place(context, "maxConcurrent")
    );
    Advice { assignments: assign(context, "maxConcurrent", json!(to)), ..words.then(&setting).into() }
}
