//! What the user asks for on the Web page.

use crate::config::settings::Route;
use crate::decide::UNATTENDED_MS;
use crate::engine::session::Session;
use crate::engine::{Alert, Engine, Now, SessionEvent, WaitView};
use crate::record::{Attempt, test_session};

/// A window may reset a little later than the provider said.
const RESET_MARGIN_MS: u64 = 3_600_000;

impl Engine {
    /// Ends the waits that hold a session up, stated or not.
    pub fn retry_now(&mut self, session: &str) {
        self.waits.end_now(|wait| wait.holds_up(session));
    }

    /// The wait that holds a session up.
    pub fn wait_of(&mut self, session: &str, now: Now) -> Option<WaitView> {
        let now = self.clock.advance(now).elapsed_ms;
        let in_queue = |route: &Route| WaitView {
            cause: None,
            route: route.clone(),
            left_ms: None,
            coming_move: None,
            is_unattended: false,
            is_subagent: false,
        };
        let wait = self.waits.view(session, |route| self.health.is_seen_down(route), now);
        wait.or_else(|| self.calls.queue_of(session).map(in_queue))
    }

    /// Makes a conversation unattended for one turn, at least until `reset_at_ms`. Says whether that turn is under way.
    pub fn keep_trying(&mut self, conversation: &str, reset_at_ms: Option<u64>, now: Now) -> bool {
        let until_reset_ms = reset_at_ms.unwrap_or(0).saturating_sub(now.epoch_ms).saturating_add(RESET_MARGIN_MS);
        self.keep_trying_ms.insert(conversation.into(), until_reset_ms.max(UNATTENDED_MS));
        self.sessions.get(conversation).is_some_and(Session::is_running)
    }

    /// The latest alerts that were raised after a time.
    pub fn alerts_after(&self, at_ms: u64) -> Vec<Alert> {
        self.outbox.alerts_after(at_ms)
    }

    /// Gives the session under which the host is to send a test, as it would a step.
    pub fn begin_test(&mut self) -> String {
        test_session(self.outbox.new_id())
    }

    /// Ends a test, and gives its attempts, oldest first.
    pub fn end_test(&mut self, session: &str, now: Now) -> Vec<Attempt> {
        self.observe(session, SessionEvent::StepEnded, now);
        self.observe(session, SessionEvent::Disposed, now);
        let mut attempts = self.outbox.take_test_attempts(session);
        attempts.sort_by_key(|attempt| attempt.attempt);
        attempts
    }
}
