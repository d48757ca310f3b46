//! The three timers that can end a request: dsh's idle watchdog, the SDK's timer and Node's.

use serde::Serialize;
use ts_rs::TS;

use super::provider::Provider;
use crate::config::policy::MAX_TIMER_MS;
use crate::config::settings::Settings;

/// undici's default for both its headers timer and its body timer.
pub const NODE_TIMER_MS: u64 = 300_000;
/// The default of the OpenAI and Anthropic SDKs.
pub const SDK_TIMER_MS: u64 = 600_000;
/// dsh's default `streamIdleTimeoutMs`.
pub const WATCHDOG_MS: u64 = 300_000;
/// Node's timers are not exact, so we set them this much longer than the user's limit.
const NODE_MARGIN_MS: u64 = 5000;

/// A route's timers, in ms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Timers {
    /// dsh's idle watchdog, if known.
    pub watchdog_ms: Option<u64>,
    /// The SDK's wait for headers, if the adapter has an SDK.
    pub sdk_ms: Option<u64>,
    /// Node's headers and body timers.
    pub node_ms: u64,
    /// `node_ms` comes from `undiciTimeoutMs`, and so doesn't follow the other two.
    pub node_pinned: bool,
}

impl Timers {
    /// `provider` is absent if dsh doesn't list it. `settings` are ours for that provider, or for one of its routes.
    pub(super) fn new(provider: Option<&Provider>, settings: &Settings) -> Self {
        let from_dsh = |key| provider?.value[key].as_u64();
        let watchdog_ms = from_dsh("streamIdleTimeoutMs").or(settings.timers.watchdog);
        let given_sdk_ms = from_dsh("timeoutMs").or(settings.timers.sdk);
        let default_sdk_ms = provider.is_some_and(Provider::has_sdk_timer).then_some(SDK_TIMER_MS);
        let longest_ms = watchdog_ms.max(given_sdk_ms).unwrap_or(0);
        let (node_ms, node_pinned) = match settings.timers.node {
            _ if !settings.recover => (NODE_TIMER_MS, false),
            Some(given_ms) => (given_ms, true),
            // Node must not end a request before the limit that the user set.
            None if longest_ms > NODE_TIMER_MS => (longest_ms.saturating_add(NODE_MARGIN_MS).min(MAX_TIMER_MS), false),
            None => (NODE_TIMER_MS, false),
        };
        Self { watchdog_ms, sdk_ms: given_sdk_ms.or(default_sdk_ms), node_ms, node_pinned }
    }
}
