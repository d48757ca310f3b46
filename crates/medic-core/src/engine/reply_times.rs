//! How long a route's good replies take, and the timers that follow from that.

use super::protocol::ExtendableTimers;
use crate::config::dsh::{NODE_TIMER_MS, Timers};
use crate::config::policy::MAX_TIMER_MS;

/// With fewer good replies on record, we can't tell a stall from a route that is just slow.
const REPLIES_TO_JUDGE_A_STALL: u64 = 20;
const SHORTEST_STALL_MS: u64 = 60_000;
/// A stall is a silence this many times as long as any in a good reply.
const STALL_FACTOR: u64 = 5;
/// A server can look alive and never answer, so it gets only this many times its usual limit.
const ALIVE_FACTOR: u64 = 6;
/// Node's timers are coarse, and must not fire before dsh's.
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
        (self.count >= REPLIES_TO_JUDGE_A_STALL && stall_ms < dsh_ends_it_ms).then_some(stall_ms)
    }
}

/// The soonest that dsh's or the SDK's timer ends the wait for the first output.
pub(super) fn first_output_limit_ms(timers: &Timers) -> Option<u64> {
    timers.watchdog_ms.into_iter().chain(timers.sdk_ms).min()
}

/// How long a call may wait for its first output, where that is longer than the route's timers allow.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FirstOutputLimits {
    /// Whatever the server does.
    pub(super) sure_ms: u64,
    /// While the server shows signs of life.
    pub(super) while_alive_ms: u64,
}

impl FirstOutputLimits {
    pub(super) fn new(timers: &Timers, sure_ms: u64, is_local: bool, max_wait_ms: u64) -> Self {
        let usual_ms = first_output_limit_ms(timers).filter(|_| is_local).unwrap_or(0);
        Self { sure_ms, while_alive_ms: usual_ms.saturating_mul(ALIVE_FACTOR).min(max_wait_ms) }
    }

    /// Whether a timer that is due after `waited_ms` should run once more.
    pub(super) fn allow(self, waited_ms: u64, is_alive: bool) -> bool {
        let limit_ms = if is_alive { self.sure_ms.max(self.while_alive_ms) } else { self.sure_ms };
        // Timers run a little late, and a limit that was measured from one is a little long.
        waited_ms + waited_ms / 10 < limit_ms
    }

    /// What the host needs in order to ask [`Self::allow`].
    pub(super) fn extendable_timers(self, timers: &Timers) -> Option<ExtendableTimers> {
        let timers_ms = timers.watchdog_ms.into_iter().chain(timers.sdk_ms).collect();
        (self.sure_ms.max(self.while_alive_ms) > 0).then_some(ExtendableTimers { timers_ms })
    }

    /// A value for Node's own timers, unless their default will do.
    pub(super) fn node_timeout_ms(self, timers: &Timers) -> Option<u64> {
        let ours_ms = if timers.node_pinned { self.sure_ms } else { self.sure_ms.max(self.while_alive_ms) };
        let margin_ms = if timers.node_pinned || ours_ms == 0 { 0 } else { NODE_MARGIN_MS };
        let node_ms = timers.node_ms.max(ours_ms + margin_ms).min(MAX_TIMER_MS);
        (timers.node_pinned || node_ms != NODE_TIMER_MS).then_some(node_ms)
    }
}
