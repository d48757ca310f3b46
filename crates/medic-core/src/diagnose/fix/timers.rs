//! The fix for a timer: raise it, and every timer that would fire next.

use super::own_row;
use super::sentences::set_sentence;
use crate::cause::Cause;
use crate::config::dsh::{SDK_TIMER_MS, WATCHDOG_MS};
use crate::config::policy::MAX_TIMER_MS;
use crate::diagnose::call::EndedCall;
use crate::text;
use crate::text::Text;
use crate::verdict::{Change, Scope};

/// A new limit is this many times the one that fired, and at least [`MIN_NEW_LIMIT_MS`].
const RAISE_FACTOR: u64 = 3;
const MIN_NEW_LIMIT_MS: u64 = 900_000;

pub(super) fn timer_fix(call: &EndedCall<'_>, cause: Cause) -> (Text, Vec<Change>) {
    let (timers, context) = (call.timers(), call.context);
    let fired_ms = match cause {
        Cause::IdleWatchdog => timers.watchdog_ms.unwrap_or(WATCHDOG_MS),
        Cause::SdkTimeout => timers.sdk_ms.unwrap_or(SDK_TIMER_MS),
        _ => timers.node_ms,
    };
    let to = fired_ms.saturating_mul(RAISE_FACTOR).clamp(MIN_NEW_LIMIT_MS, MAX_TIMER_MS);
    let raise = |scope, key: &str, from: Option<u64>| {
        if from.is_none_or(|from| from < to) { Some(Change::new(scope, key, from, to)) } else { None }
    };
    let may_have_sdk = timers.sdk_ms.is_some() || cause == Cause::SdkTimeout || call.provider_settings().is_none();
    let watchdog = raise(Scope::Provider, "streamIdleTimeoutMs", timers.watchdog_ms);
    let sdk = if may_have_sdk { raise(Scope::Provider, "timeoutMs", timers.sdk_ms) } else { None };
    let node_fired = matches!(cause, Cause::NodeHeadersTimeout | Cause::NodeBodyTimeout);
    // dsh-medic makes Node's timers follow the provider's limits, unless the user has set `undiciTimeoutMs`.
    let node = if timers.node_pinned || node_fired {
        raise(Scope::Medic, "undiciTimeoutMs", Some(timers.node_ms))
    } else {
        None
    };

    let on_provider: Vec<_> =
        if cause == Cause::SdkTimeout { [sdk, watchdog] } else { [watchdog, sdk] }.into_iter().flatten().collect();
    let node_place = own_row::place(context, "undiciTimeoutMs");
    let mut steps = [
        set_sentence(&on_provider, &context.dsh.place_of(context.provider)),
        set_sentence(node.as_slice(), &node_place),
    ];
    if node_fired {
        steps.reverse();
    }
    let sentences = steps.into_iter().flatten().chain(node_not_lifted(call)).chain(local_hint(call));
    (sentences.reduce(|all, next| all.then(&next)).unwrap_or_default(), on_provider.into_iter().chain(node).collect())
}

fn node_not_lifted(call: &EndedCall<'_>) -> Option<Text> {
    if call.context.settings.recover {
        return None;
    }
    Some(text!(
        "Node's own 300 s timers can be lifted only while dsh-medic's recover is true.",
        "只有 dsh-medic 的 recover 为 true 时，才能放宽 Node 自身 300 秒的计时器。"
    ))
}

fn local_hint(call: &EndedCall<'_>) -> Option<Text> {
    if call.keep_alives_arrived() {
        return Some(text!(
            "The server was alive and probably still working: keep-alives don't reset this timer.",
            "服务器仍在线，很可能还在处理：保活数据不会重置这个计时器。"
        ));
    }
    let got_no_bytes = call.wire().is_none_or(|wire| wire.bytes == 0) && call.evidence.first_content_ms.is_none();
    if !call.is_local() || !got_no_bytes {
        return None;
    }
    if call.context.settings.concurrency_limits(&call.context.route()) != (None, None) {
        return Some(text!(
            "A local server that sends no bytes at all may have a busy llama.cpp slot: raise --parallel.",
            "本地服务器完全没有返回数据，可能是 llama.cpp 的槽位正被占用：请调大 --parallel。"
        ));
    }
    Some(text!(
        "A local server that sends no bytes at all may have a busy llama.cpp slot: raise --parallel, or set dsh-medic's maxConcurrent to the number of slots.",
        "本地服务器完全没有返回数据，可能是 llama.cpp 的槽位正被占用：请调大 --parallel，或把 dsh-medic 的 maxConcurrent 设为槽位数。"
    ))
}
