//! What the user asks for on the Web page.

use crate::decide::UNATTENDED_MS;
use crate::engine::session::Session;
use crate::engine::{Alert, Engine, Now, SessionEvent, WaitView};
use crate::record::{Attempt, test_session};

/// A usage limit may reset a little later than the provider said.
const RESET_MARGIN_MS: u64 = 3_600_000;

impl Engine {
    /// Ends the waits of a session and its subagents, even those that the provider asked for.
    pub fn retry_now(&mut self, session: &str) {
        self.waits.end_now(|wait| wait.blocks(session));
    }

    /// The wait of a session, or of one of its subagents.
    pub fn wait_of(&mut self, session: &str, now: Now) -> Option<WaitView> {
        let now = self.clock.advance(now).elapsed_ms;
        let wait = self.waits.view(session, |route| self.health.is_seen_down(route), now);
        let wait = wait.or_else(|| self.retry_under_way(session)).or_else(|| self.place_in_queue(session))?;
        let waiter = self.sessions.get(&wait.session);
        let repeated_failure = waiter.and_then(Session::repeated_failure).cloned();
        let is_compaction = waiter.is_some_and(|waiter| waiter.compaction.is_some());
        Some(WaitView { is_compaction, repeated_failure, ..wait })
    }

    fn place_in_queue(&self, session: &str) -> Option<WaitView> {
        Some(WaitView { route: self.calls.queue_of(session)?.clone(), session: session.into(), ..WaitView::default() })
    }

    /// A call that times out takes minutes, and the wait after it only seconds. So the page offers the fix during the
    /// call too.
    fn retry_under_way(&self, session: &str) -> Option<WaitView> {
        let failure = self.sessions.get(session)?.repeated_failure()?;
        let verdict = failure.verdict.as_ref()?;
        if verdict.changes.is_empty() {
            return None;
        }
        Some(WaitView {
            cause: Some(verdict.cause),
            route: failure.place.route(),
            session: session.into(),
            ..WaitView::default()
        })
    }

    /// Whether a wait may begin: the session or one of its subagents has a turn or a compaction under way.
    pub fn is_busy(&self, id: &str) -> bool {
        let is_busy = |session: &Session| session.compaction.is_some() || session.is_running();
        self.sessions.iter().any(|(own_id, session)| (own_id == id || session.conversation() == id) && is_busy(session))
    }

    /// Makes a conversation unattended for one turn, at least until `reset_at_ms`.
    pub fn keep_trying(&mut self, conversation: &str, reset_at_ms: Option<u64>, now: Now) {
        let until_reset_ms = reset_at_ms.unwrap_or(0).saturating_sub(now.epoch_ms).saturating_add(RESET_MARGIN_MS);
        self.keep_trying_ms.insert(conversation.into(), until_reset_ms.max(UNATTENDED_MS));
    }

    /// Whether a session has a turn under way.
    pub fn is_running(&self, session: &str) -> bool {
        self.sessions.get(session).is_some_and(Session::is_running)
    }

    /// The latest alerts that were raised after a time.
    pub fn alerts_after(&self, at_ms: u64) -> Vec<Alert> {
        self.reporter.alerts_after(at_ms)
    }

    /// Starts a test of a route. The host sends it like a step, under the session id that this returns.
    pub fn begin_test(&mut self) -> String {
        test_session(self.reporter.new_id())
    }

    /// Ends a test, and gives its attempts, oldest first.
    pub fn end_test(&mut self, session: &str, now: Now) -> Vec<Attempt> {
        self.observe(session, SessionEvent::StepEnded, now);
        self.observe(session, SessionEvent::Disposed, now);
        let mut attempts = self.reporter.take_test_attempts(session);
        tiny_sort::stable::sort_by_key(&mut attempts, |attempt| attempt.attempt);
        attempts
    }
}
