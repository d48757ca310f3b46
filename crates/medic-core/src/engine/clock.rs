//! The engine's time, which detects when the machine has slept.
//!
//! On Linux and macOS the steady clock stops during sleep, so the wall clock runs ahead of it. On Windows both clocks
//! keep running, and the only sign of sleep is a poll that comes far too late.

/// While anything is under way, the host is asked to poll at least this often.
const MAX_POLL_GAP_MS: u64 = 500;
/// A shorter gap is not sleep. The process was busy, or the clock was corrected.
const SHORTEST_SLEEP_MS: u64 = 2000;

/// The present, as the host reads it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Now {
    /// A clock that never goes back.
    pub tick_ms: u64,
    /// Since the epoch.
    pub epoch_ms: u64,
}

/// The present, as the engine uses it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[expect(clippy::struct_field_names, reason = "names carry their unit")]
pub(super) struct Time {
    /// Includes sleep. Waits use this, because the provider's clock doesn't stop.
    pub(super) elapsed_ms: u64,
    /// Leaves out sleep. Time limits use this, because we can't retry during sleep.
    pub(super) awake_ms: u64,
    /// For history, and for providers' reset times.
    pub(super) epoch_ms: u64,
}

impl Time {
    /// All the sleep so far.
    pub(super) fn slept_ms(self) -> u64 {
        self.elapsed_ms - self.awake_ms
    }
}

#[derive(Debug, Default)]
pub(super) struct Clock {
    last_reading: Option<Now>,
    time: Time,
    expects_poll: bool,
    /// The tick at which the machine last woke, and how long it had slept.
    last_sleep: Option<(u64, u64)>,
}

impl Clock {
    pub(super) fn advance(&mut self, now: Now) -> Time {
        let last = self.last_reading.replace(now).unwrap_or(now);
        let ticked_ms = now.tick_ms.saturating_sub(last.tick_ms);
        let if_long = |ms: u64| if ms >= SHORTEST_SLEEP_MS { ms } else { 0 };
        let unticked_sleep_ms = if_long(now.epoch_ms.saturating_sub(last.epoch_ms).saturating_sub(ticked_ms));
        let ticked_sleep_ms = if self.expects_poll { if_long(ticked_ms.saturating_sub(MAX_POLL_GAP_MS)) } else { 0 };
        if unticked_sleep_ms + ticked_sleep_ms > 0 {
            self.last_sleep = Some((now.tick_ms, unticked_sleep_ms + ticked_sleep_ms));
        }
        self.time = Time {
            elapsed_ms: self.time.elapsed_ms + ticked_ms + unticked_sleep_ms,
            awake_ms: self.time.awake_ms + ticked_ms - ticked_sleep_ms,
            epoch_ms: now.epoch_ms,
        };
        self.time
    }

    /// The length of the last sleep, if it ended within the last `span_ms`, or else 0.
    pub(super) fn slept_within(&self, span_ms: u64) -> u64 {
        let now_tick = self.last_reading.map_or(0, |now| now.tick_ms);
        match self.last_sleep {
            Some((woke_at, slept_ms)) if now_tick - woke_at <= span_ms => slept_ms,
            _ => 0,
        }
    }

    /// When the host should poll again. `next_due` is on the clock of [`Time::elapsed_ms`].
    pub(super) fn next_poll_in_ms(&mut self, is_busy: bool, next_due: Option<u64>) -> Option<u64> {
        self.expects_poll = is_busy;
        if !is_busy {
            return None;
        }
        let due_in_ms = next_due.map_or(u64::MAX, |at| at.saturating_sub(self.time.elapsed_ms));
        Some(due_in_ms.min(MAX_POLL_GAP_MS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleep_is_told_from_waiting_on_both_kinds_of_machine() {
        let cases = [
            ("a poll on time", true, 500, 500, (500, 500, 0)),
            ("a busy process", true, 2000, 2000, (2000, 2000, 0)),
            ("nothing to do for an hour", false, 3_600_000, 3_600_000, (3_600_000, 3_600_000, 0)),
            ("sleep that stops the steady clock", true, 500, 60_500, (60_500, 500, 60_000)),
            ("sleep that doesn't", true, 60_500, 60_500, (60_500, 500, 60_000)),
            ("a wall clock that is set back", true, 500, -60_000, (500, 500, 0)),
        ];
        for (name, is_busy, tick_ms, wall_ms, expected) in cases {
            let mut clock = Clock::default();
            clock.advance(Now { tick_ms: 0, epoch_ms: 1_000_000 });
            clock.next_poll_in_ms(is_busy, None);
            let time = clock.advance(Now { tick_ms, epoch_ms: 1_000_000u64.saturating_add_signed(wall_ms) });
            assert_eq!((time.elapsed_ms, time.awake_ms, clock.slept_within(0)), expected, "{name}");
        }
    }
}
