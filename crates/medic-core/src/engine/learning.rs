//! What the end of a call teaches about its route. It keeps no state of its own.

use super::calls::{Call, Calls, Traffic};
use super::clock::Time;
use super::examine;
use super::outbox::Outbox;
use super::reply_times::{ReplyTimes, first_output_limit_ms};
use super::route_health::RouteHealth;
use super::session::Session;
use super::waits::Waits;
use crate::cause::Cause;
use crate::decide::{FailedAttempt, edits_wording};
use crate::diagnose::{Context, error_in, make_permanent, snippets_for};
use crate::evidence::Evidence;
use crate::record::Purpose;
use crate::repair::{ErrorSignature, Found, Refused, suggest};
use crate::text;
use crate::text::Text;

/// The parts of the engine that the end of one call concerns.
pub(super) struct Learner<'a> {
    pub(super) context: Context<'a>,
    pub(super) calls: &'a mut Calls,
    pub(super) health: &'a mut RouteHealth,
    pub(super) waits: &'a mut Waits,
    pub(super) outbox: &'a mut Outbox,
    pub(super) session: Option<&'a mut Session>,
    pub(super) call: &'a Call,
    pub(super) traffic: Traffic,
    pub(super) evidence: &'a Evidence,
    pub(super) time: Time,
}

impl Learner<'_> {
    /// The provider sent a reply to its end, though that may be unfinished.
    pub(super) fn learn_from_reply(&mut self) {
        let (route, now) = (&self.call.route, self.time.elapsed_ms);
        if !self.call.is_nested {
            let served_at_once = self.calls.note_served(route, self.traffic, now);
            self.health.concurrency(route).served(served_at_once, now);
        }
        // A slot has come free, so even those who failed after this call was sent may try again.
        self.waits.note_success(route, now);
        if self.health.note_success(route, examine::request_tokens(self.evidence).unwrap_or(0), self.time) {
            self.outbox.say(&text!("{route} has recovered", "{route} 已恢复"));
        }
        if self.call.purpose == Purpose::Step {
            let reply = ReplyTimes { count: 1, longest_silence_ms: self.evidence.longest_silence_ms };
            self.health.learned(route).replies.add(reply);
        }
        if let Some(log) = self.session.as_deref_mut().and_then(|session| session.log(self.call.purpose)) {
            log.repeated_failure = None;
        }
        self.learn_from_output();
    }

    /// The model began its output, so the request was acceptable and the time sufficed.
    fn learn_from_output(&mut self) {
        let (route, chosen) = (&self.call.route, &self.call.chosen);
        let Some(log) = self.session.as_deref_mut().and_then(|session| session.log(self.call.purpose)) else { return };
        let on_route = log.on(route);
        let learned = self.health.learned(route);
        if let Some(group) = on_route.left_out.take() {
            learned.repairs.note_unneeded(&group);
        }
        let found = std::mem::take(&mut on_route.search).in_force();
        learned.repairs.learn(&found);

        let timers = self.context.dsh.timers(&route.provider, self.context.settings);
        let usual_limit_ms = first_output_limit_ms(&timers).unwrap_or(u64::MAX).min(timers.node_ms);
        let slow_ms = self.evidence.first_content_ms.filter(|ms| *ms > usual_limit_ms);
        let is_news = slow_ms.is_some() && learned.first_output_ms == 0;
        if let Some(ms) = slow_ms {
            // Later prompts are longer, so they get twice what this one took.
            learned.first_output_ms =
                learned.first_output_ms.max(ms.saturating_mul(2)).min(self.context.settings.max_wait_ms);
        }

        if let Some(mut record) = log.held_move.take() {
            if let Some(verdict) = record.verdict.as_mut().filter(|_| route != chosen) {
                verdict.remedy = Some(text!(
                    "{route} answered in place of {chosen}: {why}",
                    "{route} 代替 {chosen} 作答：{why}",
                    why = verdict.cause.meaning()
                ));
            }
            self.outbox.record_attempt(record);
        }

        let held = log.held_record.take();
        let remedy = if found.is_empty() { slow_ms.map(waited_wording) } else { Some(repair_wording(&found)) };
        let settings: Vec<_> = found.iter().filter_map(|it| it.edit.setting()).collect();
        let permanent = make_permanent(&self.context, &settings);
        if let Some(remedy) = remedy.as_ref().filter(|_| held.is_some() || is_news) {
            let line = text!("{route}: {remedy}", "{route}：{remedy}", remedy = remedy);
            self.outbox.say(&permanent.as_ref().map_or_else(|| line.clone(), |(fix, _)| line.then(fix)));
        }
        let Some(mut record) = held else { return };
        if let Some(verdict) = &mut record.verdict {
            verdict.remedy = remedy;
            if let Some((fix, changes)) = permanent {
                verdict.snippets = snippets_for(&self.context, &changes);
                (verdict.fix, verdict.changes) = (fix, changes);
            }
        }
        self.outbox.record_attempt(record);
    }

    /// Learns from a step's or a compaction's failure, and says whether it was for lack of a repair that we left out.
    pub(super) fn learn_from_failure(&mut self, attempt: &FailedAttempt) -> bool {
        let (route, diagnosed) = (&self.call.route, &attempt.diagnosed);
        self.health.set_watch(route, examine::watch_for(diagnosed, self.evidence));
        // A limit that names a time window counts requests or tokens, and not how many run at once.
        let may_be_one_too_many = matches!(diagnosed.verdict.cause, Cause::RateLimit | Cause::Overloaded)
            && !diagnosed.was_accepted
            && diagnosed.window_ms.is_none();
        if may_be_one_too_many {
            let others_now = self.calls.in_flight(|other| other == route);
            self.health.concurrency(route).refused(others_now, self.traffic.most_others, self.time.elapsed_ms);
        }
        if attempt.had_output {
            self.learn_from_output();
        }
        self.learn_from_refusal(attempt)
    }

    fn learn_from_refusal(&mut self, attempt: &FailedAttempt) -> bool {
        let (route, settings, verdict) = (&self.call.route, self.context.settings, &attempt.diagnosed.verdict);
        let Some(log) = self.session.as_deref_mut().and_then(|session| session.log(self.call.purpose)) else {
            return false;
        };
        let on_route = log.on(route);
        let left_out = on_route.left_out.take();
        // A server that is in trouble says nothing about our edits, so the same ones go out again.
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
            suggest(&Refused { url: &wire.url, body, error: error_in(wire).unwrap_or_default(), served_body });
        let message = verdict.quote.as_deref().unwrap_or_default();
        let signature = ErrorSignature::new(message, attempt.is_refusal(), verdict.cause == Cause::ContextOverflow);
        on_route.search.note_refusal(signature, suggestions);
        false
    }
}

fn repair_wording(found: &[Found]) -> Text {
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
