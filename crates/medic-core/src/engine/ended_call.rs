//! Updates what we know of a route when a call on it has ended.

use super::calls::{Call, Calls, Overlap};
use super::clock::Time;
use super::from_evidence;
use super::reply_times::{ReplyTimes, first_output_limit_ms};
use super::reporter::Reporter;
use super::retry_state::RetryState;
use super::route_health::RouteHealth;
use super::session::Session;
use super::waits::Waits;
use crate::cause::Cause;
use crate::decide::{FailedAttempt, edits_wording};
use crate::diagnose::{Context, error_in, make_permanent, snippets_for};
use crate::evidence::Evidence;
use crate::record::{Attempt, Purpose};
use crate::repair::{AppliedEdit, ErrorSignature, RefusedRequest, suggest};
use crate::text;
use crate::text::Text;

/// A call that has ended, with the parts of the engine that it updates.
pub(super) struct EndedCall<'a> {
    pub(super) context: Context<'a>,
    pub(super) calls: &'a mut Calls,
    pub(super) health: &'a mut RouteHealth,
    pub(super) waits: &'a mut Waits,
    pub(super) reporter: &'a mut Reporter,
    pub(super) session: Option<&'a mut Session>,
    pub(super) call: &'a Call,
    pub(super) overlap: Overlap,
    pub(super) evidence: &'a Evidence,
    pub(super) time: Time,
}

impl EndedCall<'_> {
    fn retry_state(&mut self) -> Option<&mut RetryState> {
        self.session.as_deref_mut()?.retry_state(self.call.purpose)
    }

    /// The provider sent a reply to its end, though that may be unfinished.
    pub(super) fn note_reply(&mut self) {
        let (route, now) = (&self.call.route, self.time.elapsed_ms);
        if !self.call.is_nested {
            let served_at_once = self.calls.note_served(route, self.overlap, now);
            self.health.concurrency(route).served(served_at_once, now);
        }
        // The route has room for another call now, so even requests that failed after this one was sent may retry.
        self.waits.note_success(route, now);
        if self.health.note_success(route, from_evidence::request_tokens(self.evidence).unwrap_or(0), self.time) {
            self.reporter.say(&text!("{route} has recovered", "{route} 已恢复"));
        }
        if self.call.purpose == Purpose::Step {
            let reply = ReplyTimes { count: 1, longest_silence_ms: self.evidence.longest_silence_ms };
            self.health.learned(route).replies.add(reply);
        }
        if let Some(state) = self.retry_state() {
            state.repeated_failure = None;
        }
        self.note_output();
    }

    /// The model began its output, so the route accepted the request and had enough time.
    fn note_output(&mut self) {
        let route = &self.call.route;
        let Some(state) = self.retry_state() else { return };
        let (before_fallback, before_change) =
            (state.record_awaiting_fallback.take(), state.record_awaiting_change.take());
        let on_route = state.on(route);
        let (left_out, found) = (on_route.left_out.take(), std::mem::take(&mut on_route.search).in_force());

        let learned = self.health.learned(route);
        if let Some(group) = left_out {
            learned.repairs.note_unneeded(&group);
        }
        learned.repairs.learn(&found);

        let timers = self.context.dsh.timers(&route.provider, self.context.settings);
        let usual_limit_ms = first_output_limit_ms(&timers).unwrap_or(u64::MAX).min(timers.node_ms);
        let slow_ms = self.evidence.first_content_ms.filter(|ms| *ms > usual_limit_ms);
        let is_first_slow_reply = slow_ms.is_some() && learned.first_output_ms == 0;
        if let Some(ms) = slow_ms {
            // Later prompts are longer, so they get twice what this one took.
            learned.first_output_ms =
                learned.first_output_ms.max(ms.saturating_mul(2)).min(self.context.settings.max_wait_ms);
        }

        if let Some(record) = before_fallback {
            self.report_fallback_answered(record);
        }
        if before_change.is_some() || is_first_slow_reply {
            self.report_change_worked(before_change, &found, slow_ms);
        }
    }

    /// `record` is the attempt after which we fell back.
    fn report_fallback_answered(&mut self, mut record: Attempt) {
        let (route, chosen) = (&self.call.route, &self.call.chosen);
        if route != chosen
            && let Some(verdict) = &mut record.verdict
        {
            verdict.remedy = Some(text!(
                "{route} answered in place of {chosen}: {why}",
                "{route} 代替 {chosen} 作答：{why}",
                why = verdict.cause.meaning()
            ));
        }
        self.reporter.record_attempt(record);
    }

    /// Tells the user which repair or longer wait helped. `record` is the attempt after which we made the change.
    fn report_change_worked(&mut self, record: Option<Attempt>, found: &[AppliedEdit], slow_ms: Option<u64>) {
        let route = &self.call.route;
        let remedy = if found.is_empty() { slow_ms.map(waited_wording) } else { Some(repair_wording(found)) };
        let settings: Vec<_> = found.iter().filter_map(|it| it.edit.setting()).collect();
        let permanent = make_permanent(&self.context, &settings);
        if let Some(remedy) = &remedy {
            let mut line = text!("{route}: {remedy}", "{route}：{remedy}", remedy = remedy);
            if let Some((fix, _)) = &permanent {
                line = line.then(fix);
            }
            self.reporter.say(&line);
        }
        let Some(mut record) = record else { return };
        if let Some(verdict) = &mut record.verdict {
            verdict.remedy = remedy;
            if let Some((fix, changes)) = permanent {
                verdict.snippets = snippets_for(&self.context, &changes);
                (verdict.fix, verdict.changes) = (fix, changes);
            }
        }
        self.reporter.record_attempt(record);
    }

    /// Notes a step's or a compaction's failure. Returns true if it failed because we left out a repair as a test.
    pub(super) fn note_failure(&mut self, attempt: &FailedAttempt) -> bool {
        let (route, diagnosed) = (&self.call.route, &attempt.diagnosed);
        self.health.set_check(route, from_evidence::check_for(diagnosed, self.evidence));
        // A limit with a time window counts requests or tokens, so it says nothing about concurrency.
        let may_be_one_too_many = matches!(diagnosed.verdict.cause, Cause::RateLimit | Cause::Overloaded)
            && !diagnosed.was_accepted
            && diagnosed.window_ms.is_none();
        if may_be_one_too_many {
            let others_now = self.calls.in_flight(|other| other == route);
            self.health.concurrency(route).refused(others_now, self.overlap.most_others, self.time.elapsed_ms);
        }
        if attempt.had_output {
            self.note_output();
        }
        self.note_refusal(attempt)
    }

    fn note_refusal(&mut self, attempt: &FailedAttempt) -> bool {
        let (route, settings, verdict) = (&self.call.route, self.context.settings, &attempt.diagnosed.verdict);
        let Some(state) = self.session.as_deref_mut().and_then(|session| session.retry_state(self.call.purpose)) else {
            return false;
        };
        let on_route = state.on(route);
        let left_out = on_route.left_out.take();
        // A fault of the server says nothing about our edits, so the retry keeps the same ones.
        let is_about_the_server = attempt.status >= Some(502) && !attempt.is_refusal();
        if !settings.recover || !settings.repair || !attempt.may_be_repaired() || is_about_the_server {
            return false;
        }
        if let Some(group) = left_out {
            self.health.learned(route).repairs.note_needed(&group);
            return true;
        }
        let (Some(wire), Some(body)) = (&self.evidence.wire, &self.evidence.requests.sent) else { return false };
        let served_body = self.evidence.requests.last_served.as_deref();
        let suggestions =
            suggest(&RefusedRequest { url: &wire.url, body, error: error_in(wire).unwrap_or_default(), served_body });
        let message = verdict.quote.as_deref().unwrap_or_default();
        let signature = ErrorSignature::new(message, attempt.is_refusal(), verdict.cause == Cause::ContextOverflow);
        on_route.search.note_refusal(signature, suggestions);
        false
    }
}

fn repair_wording(found: &[AppliedEdit]) -> Text {
    let edits = edits_wording(found.iter().map(|it| &it.edit));
    text!("dsh-medic repaired the request, and sent it with {edits}.", "dsh-medic 已修正请求：{edits}。", edits = edits)
}

fn waited_wording(ms: u64) -> Text {
    text!(
        "dsh-medic waited {time} for the first output, which is longer than the route's timers allow.",
        "dsh-medic 为首个输出等待了 {time}，超过了该路由计时器的时限。",
        time = Text::duration(ms)
    )
}
