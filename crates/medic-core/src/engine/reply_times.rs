//! How long a route's good replies take, and the timers that follow from that.

use super::protocol::ExtendableTimers;
use crate::config::dsh::{NODE_TIMER_MS, Timers};
use crate::config::policy::MAX_TIMER_MS;

/// With fewer good replies on record, we can't tell a stall from a route that is just slow.
const REPLIES_TO_JUDGE_A_STALL: u64 = 20;
const SHORTEST_STALL_MS: u64 = 60_000;
/// A stall is a silence this many times as long as any in a good reply.
const STALL_FACTOR: u64 = 5;
/// A server can look alive and never answer, so we wait at most this many times its usual limit.
const ALIVE_FACTOR: u64 = 6;
/// Node's timers are not exact, and must not fire before dsh's, so we add this margin.
const NODE_MARGIN_MS: u64 = 5000;

/// What is on record of a route's good replies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReplyTimes {
    /// How many there were.
    pub count: u64,
    /// The longest time without output in any of them.
    pub longest_silence_ms: u64,
}

impl ReplyTimes {
    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.longest_silence_ms = self.longest_silence_ms.max(other.longest_silence_ms);
    }

    /// The silence in mid-reply after which we end the call, if that is sooner than dsh would.
    pub(super) fn stall_ms(self, timers: &Timers) -> Option<u64> {
        let stall_ms = self.longest_silence_ms.saturating_mul(STALL_FACTOR).max(SHORTEST_STALL_MS);
        let dsh_ends_it_ms = timers.watchdog_ms.unwrap_or(u64::MAX).min(timers.node_ms);
        if self.count < REPLIES_TO_JUDGE_A_STALL || stall_ms >= dsh_ends_it_ms {
            return None;
        }
        Some(stall_ms)
    }
}

/// The soonest that dsh's or the SDK's timer ends the wait for the first output.
pub(super) fn first_output_limit_ms(timers: &Timers) -> Option<u64> {
    timers.watchdog_ms.into_iter().chain(timers.sdk_ms).min()
}

/// How long a call may wait for its first output, where that is longer than the route's timers allow.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FirstOutputLimits {
    /// The limit that applies whatever the server does.
    pub(super) always_ms: u64,
    /// The limit that applies while the server shows that it is alive.
    pub(super) while_alive_ms: u64,
}

impl FirstOutputLimits {
    pub(super) fn new(timers: &Timers, always_ms: u64, is_local: bool, max_wait_ms: u64) -> Self {
        let usual_ms = if is_local { first_output_limit_ms(timers).unwrap_or(0) } else { 0 };
        Self { always_ms, while_alive_ms: usual_ms.saturating_mul(ALIVE_FACTOR).min(max_wait_ms) }
    }

    /// Whether a timer that is due after `waited_ms` should run once more.
    pub(super) fn allow(self, waited_ms: u64, is_alive: bool) -> bool {
        let limit_ms = if is_alive { self.always_ms.max(self.while_alive_ms) } else { self.always_ms };
        // We measured the limit from a timer that fired a little late, so we allow for 10% of error.
        waited_ms + waited_ms / 10 < limit_ms
    }

    /// The timers that the host may extend, if [`Self::allow`] agrees when they are due.
    pub(super) fn extendable_timers(self, timers: &Timers) -> Option<ExtendableTimers> {
        if self.always_ms == 0 && self.while_alive_ms == 0 {
            return None;
        }
        Some(ExtendableTimers { timers_ms: timers.watchdog_ms.into_iter().chain(timers.sdk_ms).collect() })
    }

    /// A value for Node's own timers, unless their default will do.
    pub(super) fn node_timeout_ms(self, timers: &Timers) -> Option<u64> {
        let ours_ms = if timers.node_pinned { self.always_ms } else { self.always_ms.max(self.while_alive_ms) };
        let margin_ms = if timers.node_pinned || ours_ms == 0 { 0 } else { NODE_MARGIN_MS };
        let node_ms = timers.node_ms.max(ours_ms + margin_ms).min(MAX_TIMER_MS);
        if timers.node_pinned || node_ms != NODE_TIMER_MS { Some(node_ms) } else { None }
    }
}
