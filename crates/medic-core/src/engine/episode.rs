//! The attempts at one request: a step's, or a compaction's.

use std::collections::HashMap;

use super::protocol::{RetryEvent, RetryMark};
use crate::config::policy::{MAX_TIMER_MS, Mode, Policy};
use crate::config::settings::Route;
use crate::evidence::Failure;

/// The open step, in which alone dsh accepts retry events.
#[derive(Debug, Clone)]
pub(super) struct OpenStep {
    pub(super) turn: u32,
    pub(super) step: u32,
    /// The provider in the session's request header, which a fallback doesn't change.
    pub(super) provider: String,
}

/// A kind of wait. dsh numbers each chain of `llm/retry` events on its own.
#[derive(Debug, Clone, Copy)]
pub(super) enum Chain<'a> {
    /// Retries on a route. As in dsh, a change of policy restarts the count.
    Retry(&'a Route),
    /// Moves to another route.
    Fallback,
    /// Waits behind another conversation's failure.
    Hold,
}

#[derive(Debug, Default)]
pub(super) struct Episode {
    /// Sets its chains apart from all others in the log, also those from before a reload of the plugin.
    nonce: u64,
    /// Each chain's key and length.
    chains: Vec<(String, u32)>,
    pub(super) attempts: u32,
    pub(super) first_failure_at: Option<u64>,
    pub(super) failing_since: HashMap<Route, u64>,
    /// The routes that it fell back from, once for each time.
    pub(super) left: Vec<Route>,
    /// Another conversation's success has ended one of its waits early, and in vain.
    pub(super) was_hastened: bool,
}

impl Episode {
    pub(super) fn new(nonce: u64) -> Self {
        Self { nonce, ..Self::default() }
    }

    fn key(&self, chain: Chain<'_>, policy: &Policy) -> String {
        let nonce = self.nonce;
        match chain {
            Chain::Retry(target) => format!("medic:retry:{nonce:x} {target} {policy}"),
            Chain::Fallback => format!("medic:fallback:{nonce:x}"),
            Chain::Hold => format!("medic:hold:{nonce:x}"),
        }
    }

    fn count(&self, chain: Chain<'_>, policy: &Policy) -> u32 {
        let key = self.key(chain, policy);
        self.chains.iter().find(|(known, _)| *known == key).map_or(0, |(_, count)| *count)
    }

    /// The retries on a route. Coming back to it from a fallback is one too.
    pub(super) fn retries_on(&self, target: &Route, policy: &Policy) -> u32 {
        let returns = self.left.iter().filter(|left| *left == target).count();
        self.count(Chain::Retry(target), policy).saturating_add(returns.try_into().unwrap_or(u32::MAX))
    }

    /// Counts one more wait in a chain, and gives its event if a step is open.
    pub(super) fn extend(
        &mut self,
        chain: Chain<'_>,
        policy: &Policy,
        step: Option<&OpenStep>,
        delay_ms: u64,
        failure: Failure,
    ) -> Option<RetryEvent> {
        let policy_key = self.key(chain, policy);
        let index = self.chains.iter().position(|(known, _)| *known == policy_key).unwrap_or_else(|| {
            self.chains.push((policy_key.clone(), 0));
            self.chains.len() - 1
        });
        let retry = self.chains[index].1.saturating_add(1);
        self.chains[index].1 = retry;
        let OpenStep { turn, step, provider } = step?.clone();
        Some(RetryEvent {
            mark: RetryMark { retry_id: format!("medic-{:x}-{index}", self.nonce), turn, step, retry },
            provider,
            mode: policy.mode,
            policy_key,
            max_retries: (policy.mode == Mode::Normal).then_some(policy.max_retries.max(retry.into())),
            delay_ms: delay_ms.min(MAX_TIMER_MS),
            failure,
        })
    }
}
