//! dsh's `llm/retry` events for one request. dsh refuses to load a log in which they are numbered wrongly.

use super::protocol::{RetryEvent, RetryMark};
use crate::config::policy::{MAX_TIMER_MS, Mode, Policy};
use crate::config::settings::Route;
use crate::evidence::Failure;

/// The step under way. dsh accepts retry events only for this step.
#[derive(Debug, Clone)]
pub(super) struct OpenStep {
    pub(super) turn: u32,
    pub(super) step: u32,
    /// The provider in the session's request header, which a fallback doesn't change.
    pub(super) provider: String,
}

/// A series of waits of one kind. dsh numbers the events of each chain separately.
#[derive(Debug, Clone, Copy)]
pub(super) enum Chain<'a> {
    /// Retries on a route. As in dsh, a change of policy begins a new chain.
    Retry(&'a Route),
    /// Waits before a fallback.
    Fallback,
    /// Repairs and continuations.
    Change,
}

#[derive(Debug, Default)]
pub(super) struct Countdowns {
    /// A random number that makes our chains' ids unique in the session's log, even after the plugin reloads.
    nonce: u64,
    /// Each chain's key and length.
    chains: Vec<(String, u32)>,
}

impl Countdowns {
    pub(super) fn new(nonce: u64) -> Self {
        Self { nonce, chains: Vec::new() }
    }

    /// The event for one more wait in a chain.
    pub(super) fn next_event(
        &mut self,
        chain: Chain<'_>,
        policy: &Policy,
        step: OpenStep,
        delay_ms: u64,
        failure: Failure,
    ) -> RetryEvent {
        let nonce = self.nonce;
        let policy_key = match chain {
            Chain::Retry(route) => format!("medic:retry:{nonce:x} {route} {policy}"),
            Chain::Fallback => format!("medic:fallback:{nonce:x}"),
            Chain::Change => format!("medic:change:{nonce:x}"),
        };
        let index = self.chains.iter().position(|(known, _)| *known == policy_key).unwrap_or_else(|| {
            self.chains.push((policy_key.clone(), 0));
            self.chains.len() - 1
        });
        let retry = self.chains[index].1.saturating_add(1);
        self.chains[index].1 = retry;
        let OpenStep { turn, step, provider } = step;
        RetryEvent {
            mark: RetryMark { retry_id: format!("medic-{nonce:x}-{index}"), turn, step, retry },
            provider,
            mode: policy.mode,
            policy_key,
            max_retries: (policy.mode == Mode::Normal).then_some(policy.max_retries.max(retry.into())),
            delay_ms: delay_ms.min(MAX_TIMER_MS),
            failure,
        }
    }
}
