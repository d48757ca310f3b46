//! The fix for a timer: raise it, and every timer that would fire next.

use super::own_settings;
use crate::cause::Cause;
use crate::config::dsh::{SDK_TIMER_MS, WATCHDOG_MS};
use crate::config::policy::MAX_TIMER_MS;
use crate::config::settings::Route;
use crate::diagnose::{Case, observed};
use crate::text;
use crate::text::Text;
use crate::verdict::{Change, Scope, as_yaml};

/// A new limit is this many times the one that fired, and at least [`MIN_NEW_LIMIT_MS`].
const RAISE_FACTOR: u64 = 3;
const MIN_NEW_LIMIT_MS: u64 = 900_000;

pub(super) fn timer_fix(case: &Case<'_>, cause: Cause) -> (Text, Vec<Change>) {
    let (timers, context) = (case.timers(), case.context);
    let fired_ms = match cause {
        Cause::IdleWatchdog => timers.watchdog_ms.unwrap_or(WATCHDOG_MS),
        Cause::SdkTimeout => timers.sdk_ms.unwrap_or(SDK_TIMER_MS),
        _ => timers.node_ms,
    };
    let to = fired_ms.saturating_mul(RAISE_FACTOR).clamp(MIN_NEW_LIMIT_MS, MAX_TIMER_MS);
    let raise = |scope, key: &str, from: Option<u64>| {
        from.is_none_or(|from| from < to).then(|| Change::new(scope, key, from, to))
    };
    let may_have_sdk = timers.sdk_ms.is_some() || cause == Cause::SdkTimeout || case.route().is_none();
    let watchdog = raise(Scope::Provider, "streamIdleTimeoutMs", timers.watchdog_ms);
    let sdk = raise(Scope::Provider, "timeoutMs", timers.sdk_ms).filter(|_| may_have_sdk);
    let node_fired = matches!(cause, Cause::NodeHeadersTimeout | Cause::NodeBodyTimeout);
    // Unless pinned, Node's timers follow the route's limits by themselves.
    let node =
        raise(Scope::Medic, "undiciTimeoutMs", Some(timers.node_ms)).filter(|_| timers.node_pinned || node_fired);

    let on_route: Vec<_> =
        if cause == Cause::SdkTimeout { [sdk, watchdog] } else { [watchdog, sdk] }.into_iter().flatten().collect();
    let node_place = own_settings::place(context, "undiciTimeoutMs");
    let mut steps = [set(&on_route, &context.dsh.place_of(context.provider)), set(node.as_slice(), &node_place)];
    if node_fired {
        steps.reverse();
    }
    let sentences = steps.into_iter().flatten().chain(node_not_lifted(case)).chain(local_hint(case));
    (sentences.reduce(|all, next| all.then(&next)).unwrap_or_default(), on_route.into_iter().chain(node).collect())
}

/// "Set a to 2 (now 1) and b to 3 under …".
pub(super) fn set(changes: &[Change], place: &Text) -> Option<Text> {
    let clauses = changes.iter().map(|Change { key, from, to, .. }| {
        let to = as_yaml(to);
        match from.as_ref().map(as_yaml) {
            Some(from) => text!("{key} to {to} (now {from})", "{key} 设为 {to}（当前为 {from}）"),
            None => text!("{key} to {to}", "{key} 设为 {to}"),
        }
    });
    let all = clauses.reduce(|all, next| text!("{all} and {next}", "{all}、{next}", all = all, next = next))?;
    Some(text!("Set {all} {place}.", "{place}，把 {all}。", all = all, place = place))
}

fn node_not_lifted(case: &Case<'_>) -> Option<Text> {
    (!case.context.settings.recover).then(|| {
        text!(
            "Node's own 300 s timers can be lifted only while dsh-medic's recover is true.",
            "只有 dsh-medic 的 recover 为 true 时，才能放宽 Node 自身 300 秒的计时器。"
        )
    })
}

fn local_hint(case: &Case<'_>) -> Option<Text> {
    if observed::keep_alives_arrived(case) {
        return Some(text!(
            "The server was alive and probably still working: keep-alives don't reset this timer.",
            "服务器仍在线，很可能还在处理：保活数据不会重置这个计时器。"
        ));
    }
    let route = Route { provider: case.context.provider.into(), model: case.context.model.into() };
    let is_limited = case.context.settings.concurrency_limits(&route) != (None, None);
    (case.is_local() && case.wire().is_none_or(|wire| wire.bytes == 0) && case.evidence.first_content_ms.is_none()).then(|| {
        if is_limited {
            return text!(
                "A local server that sends no bytes at all may have a busy llama.cpp slot: raise --parallel.",
                "本地服务器完全没有返回数据，可能是 llama.cpp 的槽位正被占用：请调大 --parallel。"
            );
        }
        text!(
            "A local server that sends no bytes at all may have a busy llama.cpp slot: raise --parallel, or set dsh-medic's maxConcurrent to the number of slots.",
            "本地服务器完全没有返回数据，可能是 llama.cpp 的槽位正被占用：请调大 --parallel，或把 dsh-medic 的 maxConcurrent 设为槽位数。"
        )
    })
}
