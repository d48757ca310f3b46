//! A route's timers: which fires first, and which has no effect.

use medic_core::config::dsh::{NODE_TIMER_MS, SDK_TIMER_MS, Timers, WATCHDOG_MS};
use medic_core::config::words::span;
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

/// One timer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct TimerView {
    /// Its name, which says who runs it.
    pub name: Text,
    /// The setting that changes it.
    pub key: String,
    /// Its limit.
    pub limit: Text,
    /// Says in which part of a call it fires first, if in any.
    pub first: Option<Text>,
}

/// All the timers of a route.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct TimersView {
    /// The timers whose limits we know.
    pub timers: Vec<TimerView>,
    /// A warning for each timer that has no effect, because another fires first.
    pub warnings: Vec<Text>,
}

/// The longest that a route waits for a reply to begin.
pub(crate) fn first_byte_limit(timers: &Timers) -> u64 {
    timers.sdk_ms.unwrap_or(u64::MAX).min(silence_limit(timers))
}

/// The longest that a reply may pause. The SDK's timer stops when the headers arrive.
pub(crate) fn silence_limit(timers: &Timers) -> u64 {
    timers.watchdog_ms.unwrap_or(u64::MAX).min(timers.node_ms)
}

fn warnings(timers: &Timers) -> Vec<Text> {
    let (watchdog_ms, node) = (timers.watchdog_ms.unwrap_or(u64::MAX), span(timers.node_ms));
    let watchdog = span(watchdog_ms);
    // We warn only about a limit that the user changed. Even among the defaults, some timers never fire.
    let chosen_sdk_ms = timers.sdk_ms.filter(|ms| *ms != SDK_TIMER_MS);
    let is_watchdog_raised = timers.watchdog_ms.is_some_and(|ms| ms > WATCHDOG_MS);
    let mut warnings = Vec::new();
    if chosen_sdk_ms.is_some_and(|ms| ms > watchdog_ms) {
        warnings.push(text!(
            "timeoutMs has no effect: dsh's watchdog fires first, at {watchdog}. Raise streamIdleTimeoutMs too.",
            "timeoutMs 不起作用：dsh 看门狗会在 {watchdog}时先触发。请同时调大 streamIdleTimeoutMs。",
            watchdog = watchdog
        ));
    }
    if let Some(sdk_ms) = timers.sdk_ms
        && is_watchdog_raised
        && sdk_ms < watchdog_ms
    {
        warnings.push(text!(
            "streamIdleTimeoutMs doesn't help a reply that is slow to start: the SDK gives up first, at {sdk}. Raise timeoutMs too.",
            "streamIdleTimeoutMs 对迟迟不开始的响应无效：SDK 会在 {sdk}时先放弃。请同时调大 timeoutMs。",
            sdk = span(sdk_ms)
        ));
    }
    let longest_chosen_ms = timers.watchdog_ms.or(chosen_sdk_ms).unwrap_or(0);
    if timers.node_ms < longest_chosen_ms {
        let fix = if timers.node_pinned {
            text!("Raise or remove undiciTimeoutMs.", "请调大或移除 undiciTimeoutMs。")
        } else {
            text!("They follow your limits only while recover is on.", "只有开启 recover，它才会跟随你设置的时限。")
        };
        let problem = text!(
            "Node's timers cut a silent connection at {node}, before this route's own limit.",
            "Node 计时器会在 {node}时切断无响应的连接，早于该路由自身的时限。",
            node = node
        );
        warnings.push(problem.then(&fix));
    }
    if timers.node_pinned && timers.node_ms > NODE_TIMER_MS && watchdog_ms <= NODE_TIMER_MS {
        warnings.push(text!(
            "undiciTimeoutMs has no effect: dsh's watchdog fires first, at {watchdog}. Raise streamIdleTimeoutMs too.",
            "undiciTimeoutMs 不起作用：dsh 看门狗会在 {watchdog}时先触发。请同时调大 streamIdleTimeoutMs。",
            watchdog = watchdog
        ));
    }
    warnings
}

impl From<Timers> for TimersView {
    fn from(timers: Timers) -> Self {
        // The timers in the order in which they start, because of two equal limits the earlier one fires first.
        // The last value says whether the timer still runs after the headers.
        let all = [
            (text!("dsh's watchdog", "dsh 看门狗"), "streamIdleTimeoutMs", timers.watchdog_ms, true),
            (text!("SDK timer", "SDK 计时器"), "timeoutMs", timers.sdk_ms, false),
            (text!("Node's timers", "Node 计时器"), "undiciTimeoutMs", Some(timers.node_ms), true),
        ];
        let before_reply = all.iter().position(|(_, _, ms, _)| *ms == Some(first_byte_limit(&timers)));
        let mid_reply =
            all.iter().position(|(_, _, ms, runs_mid_reply)| *runs_mid_reply && *ms == Some(silence_limit(&timers)));
        let views = all.into_iter().enumerate().filter_map(|(index, (name, key, ms, _))| {
            let first = match (before_reply == Some(index), mid_reply == Some(index)) {
                (true, true) => Some(text!("Fires first", "最先触发")),
                (true, false) => Some(text!("First before a reply", "响应开始前最先触发")),
                (false, true) => Some(text!("First in mid-reply", "响应中途最先触发")),
                (false, false) => None,
            };
            Some(TimerView { name, key: key.into(), limit: span(ms?), first })
        });
        Self { timers: views.collect(), warnings: warnings(&timers) }
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use medic_core::config::dsh::{DshSettings, Provider};
    use medic_core::config::settings::Settings;
    use serde_json::{Value, json};

    use super::*;

    /// The pi-ai provider `local`.
    fn dsh_with_local(mut value: Value) -> DshSettings {
        value["defaultInput"] = json!(["text"]);
        DshSettings {
            providers: vec![Provider { id: "local".into(), value, ..Provider::default() }],
            ..DshSettings::default()
        }
    }

    #[test]
    fn the_first_timer_is_marked_and_a_pointless_one_is_named() {
        let pinned = |ms| json!({ "providers": { "local": { "undiciTimeoutMs": ms } } });
        let cases = [
            (json!({ "streamIdleTimeoutMs": 300_000 }), json!({})),
            (json!({ "streamIdleTimeoutMs": 300_000, "timeoutMs": 30_000 }), json!({})),
            (json!({ "streamIdleTimeoutMs": 300_000, "timeoutMs": 900_000 }), json!({})),
            (json!({ "streamIdleTimeoutMs": 900_000 }), json!({})),
            (json!({ "streamIdleTimeoutMs": 900_000, "timeoutMs": 900_000 }), pinned(900_000)),
            (json!({ "streamIdleTimeoutMs": 900_000, "timeoutMs": 900_000 }), json!({ "recover": false })),
            (json!({ "streamIdleTimeoutMs": 300_000 }), pinned(60_000)),
            (json!({ "streamIdleTimeoutMs": 300_000 }), pinned(900_000)),
        ];
        let mut shown = String::new();
        for (provider, config) in cases {
            writeln!(shown, "{provider} {config}").unwrap();
            let board = TimersView::from(dsh_with_local(provider).timers("local", &Settings::read(&config).0));
            for timer in board.timers {
                let first = timer.first.map(|first| format!(" ({})", first.en)).unwrap_or_default();
                writeln!(shown, "  {}: {}{first}", timer.name.en, timer.limit.en).unwrap();
            }
            for warning in board.warnings {
                writeln!(shown, "  ! {}\n  ! {}", warning.en, warning.zh).unwrap();
            }
        }
        insta::assert_snapshot!(shown);
    }
}
