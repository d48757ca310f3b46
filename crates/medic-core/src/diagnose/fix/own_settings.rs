//! Fixes that name a setting of dsh-medic's.

use serde_json::json;

use super::advice::Advice;
use super::own_row::{assign, place};
use super::snippet;
use crate::diagnose::context::Context;
use crate::text;
use crate::text::Text;
use crate::verdict::Verdict;

/// The first `maxConcurrent` that we suggest. Nearly all providers allow this many requests at once.
const FIRST_CONCURRENCY_LIMIT: u64 = 2;

/// Adds the advice to set a fallback, unless there is one, or this route is one. Only the user can choose the route.
pub(super) fn with_fallback(context: &Context<'_>, advice: Text) -> Text {
    if context.is_fallback || !context.settings.fallback_for(&context.route()).is_empty() {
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
    // Don't add a second snippet. If both created dsh-medic's row, the second would replace the first.
    if verdict.snippets.is_empty() {
        verdict.snippets = snippet::snippets(assign(context, "unattended", json!(true)));
    }
}

/// Adds the advice to send fewer requests at once, unless they already go one at a time.
pub(super) fn with_less_concurrency<'a>(context: &Context<'a>, words: Text) -> Advice<'a> {
    let (for_provider, for_model) = context.settings.concurrency_limits(&context.route());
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
