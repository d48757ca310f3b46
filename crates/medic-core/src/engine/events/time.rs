//! The passing of time: waits that end, and calls that may go.

use crate::engine::{Continuation, Effect, Engine, Id, Now, PollResult};

impl Engine {
    /// Ends the waits that are due, admits the calls that may go, and returns all that the host is to do.
    pub fn poll(&mut self, now: Now) -> PollResult {
        let now = self.clock.advance(now).elapsed_ms;
        let next_due = [
            self.end_due_waits(now),
            self.admit_calls(now),
            self.health.start_checks(|route| self.waits.has_any_on(route), &mut self.reporter, now),
        ];
        let is_busy = !self.calls.is_empty() || !self.waits.is_empty();
        let poll_in_ms = self.clock.next_poll_in_ms(is_busy, next_due.into_iter().flatten().min());
        PollResult { effects: self.reporter.take_effects(), poll_in_ms }
    }

    fn end_due_waits(&mut self, now: u64) -> Option<u64> {
        let (due, next_due) = self.waits.take_due(|route| self.health.is_seen_down(route), now);
        for (id, wait) in due {
            if let Some(session) = self.sessions.get_mut(&wait.session) {
                session.add_waiting(now - wait.since);
                session.shortened_wait = wait.was_shortened.then_some(wait.cause);
            }
            if let Some(data) = wait.countdown {
                self.reporter.push(Effect::CountdownEnded { session: wait.session, data });
            }
            self.reporter.push(Effect::Wake { id });
        }
        next_due
    }

    /// Admits the queued calls that may go, in order of arrival. Returns when to try again even if no call ends.
    fn admit_calls(&mut self, now: u64) -> Option<u64> {
        let mut ask_again_at = Vec::new();
        for id in self.calls.queued_ids() {
            let Some((call, since)) = self.calls.queued(id) else { continue };
            let provider = &call.route.provider;
            if self.settings.for_route(&call.route).recover && !call.is_nested {
                let (most_on_provider, most_on_route) = self.settings.concurrency_limits(&call.route);
                let in_flight = self.calls.in_flight(|route| *route == call.route);
                if most_on_provider.is_some_and(|most| self.calls.in_flight(|it| it.provider == *provider) >= most)
                    || most_on_route.is_some_and(|most| in_flight >= most)
                {
                    continue;
                }
                if let Err(at) = self.health.concurrency(&call.route).admit(in_flight, now) {
                    ask_again_at.push(at);
                    continue;
                }
            }
            if let Some(session) = self.sessions.get_mut(&call.session) {
                session.add_waiting(now - since);
            }
            let plan = self.outgoing(id).map(|mut outgoing| outgoing.plan()).unwrap_or_default();
            // A replay gives dsh the reply so far and sends no request, so we stop tracking the call.
            if matches!(plan.continuation, Some(Continuation::Replay { .. })) {
                self.calls.remove(id);
            } else {
                self.calls.send(id, now);
            }
            self.reporter.push(Effect::Admit { id, plan });
        }
        ask_again_at.into_iter().min()
    }

    /// Takes a check's result: the HTTP status, 200 for a connection that was accepted, or `None` for no answer.
    pub fn probed(&mut self, id: Id, status: Option<u16>, now: Now) {
        if let Some(route) = self.health.finish_check(id, status, self.clock.advance(now).elapsed_ms) {
            self.waits.note_server_is_back(route);
        }
    }

    /// Ends a wait with no retry, because the turn was cancelled or the plugin is unloading.
    pub fn cancel(&mut self, id: Id, now: Now) {
        let now = self.clock.advance(now).elapsed_ms;
        let Some(wait) = self.waits.remove(id) else { return };
        let Some(session) = self.sessions.get_mut(&wait.session) else { return };
        session.add_waiting(now - wait.since);
        if let Some(compaction) = &mut session.compaction {
            compaction.is_explained = true;
        }
    }
}
