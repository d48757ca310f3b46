//! The end of a call: its diagnosis, its record, and what it teaches about its route.

use url::Url;

use super::admission::{Call, Stage};
use super::recovery::Failed;
use super::{Engine, Finished, Id, Now};
use crate::codes;
use crate::diagnose::{Context, diagnose};
use crate::evidence::{Ending, Evidence, Failure};
use crate::record::{Attempt, Purpose, Timings};
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;

/// The `next` line of a failure that is never repeated.
pub fn unrepeated(purpose: Purpose) -> Text {
    match purpose {
        Purpose::Step => text!("the turn ends with the reply so far", "本轮以现有的回复结束"),
        Purpose::Compaction => text!("the conversation stays uncompacted", "对话保持未压缩状态"),
        Purpose::Title => {
            text!("not retried: only the conversation's title was asked for", "不重试：这只是生成对话标题的请求")
        }
        Purpose::Tool => text!("the model is told, and the turn goes on", "已告知模型，本轮继续"),
        Purpose::Other => text!("left to the plugin that made the request", "交由发起请求的插件处理"),
    }
}

impl Engine {
    /// Notes a call's first output, which shows that its route works.
    pub fn answering(&mut self, id: Id, now: Now) {
        let Some(Call { target, stage: Stage::Sent { order, answering }, .. }) = self.calls.get_mut(&id) else {
            return;
        };
        *answering = true;
        let (target, order) = (target.clone(), *order);
        if self.outages.get(&target).is_some_and(|outage| order > outage.learned_after) {
            self.outages.remove(&target);
            self.hasten_sleepers(&target);
        }
        // A reply that was sent before the route was benched doesn't end a stated wait.
        if self.bench.get(&target).is_some_and(|until| *until <= now.tick_ms) {
            self.bench.remove(&target);
            self.say(&text!("{target} has recovered, and is in use again", "{target} 已恢复，重新使用该路由"));
        }
        if let Some(limit) = self.limits.get_mut(&target.provider) {
            let is_served = |call: &&Call| {
                call.takes_slot_of(&target.provider) && matches!(call.stage, Stage::Sent { answering: true, .. })
            };
            limit.served(self.calls.values().filter(is_served).count() as u64, now.tick_ms);
        }
    }

    /// Ends a call, whether it was sent or is still held.
    pub fn finish(&mut self, id: Id, evidence: &Evidence, now: Now) -> Finished {
        let Some(call) = self.calls.remove(&id) else { return Finished::default() };
        if let Some(outage) = self.outages.get_mut(&call.target) {
            outage.scout.take_if(|(scout, _)| *scout == id);
        }
        let session = self.sessions.get_mut(&call.session).filter(|_| call.purpose == Purpose::Compaction);
        if let Some(compaction) = session.and_then(|session| session.compaction.as_mut()) {
            (compaction.max_tokens, compaction.explained) = (evidence.max_tokens, evidence.ending == Ending::Cancelled);
        }
        if evidence.ending == Ending::Cancelled {
            self.forget_unattended(&call.target);
            return Finished::default();
        }
        self.examine(&call, evidence, now)
    }

    /// Examines a step's failure that no call of ours carried.
    pub(super) fn finish_unseen(&mut self, session: &str, failure: Failure, now: Now) {
        let chosen = self.sessions.get(session).map(|known| known.chosen.clone()).unwrap_or_default();
        let stage = Stage::Sent { order: u64::MAX, answering: false };
        let call = Call {
            session: session.into(),
            purpose: Purpose::Step,
            target: chosen.clone(),
            chosen,
            exempt: true,
            stage,
        };
        self.examine(&call, &Evidence::logged(failure), now);
    }

    fn examine(&mut self, call: &Call, evidence: &Evidence, now: Now) -> Finished {
        let mut attempt = self.measured(call, evidence, now);
        let origin = attempt.origin.as_ref();
        let answered_before =
            origin.map(|origin| self.answered.contains(origin)).filter(|known| *known || self.knows_history);
        self.answered.extend(origin.filter(|_| attempt.status.is_some()).cloned());
        let (provider, model, at_ms) = (&*call.target.provider, &*call.target.model, Some(now.epoch_ms));
        let context = Context { provider, model, host: &self.host, settings: &self.settings, answered_before, at_ms };
        let diagnosis = diagnose(evidence, &context);

        let (Some(diagnosis), Some(reported)) = (diagnosis.as_ref(), evidence.failure()) else {
            // A summary that hits its cap is reported when dsh ends the compaction, and a capped title harms nobody.
            attempt.verdict = diagnosis.map(|it| it.verdict).filter(|_| call.purpose == Purpose::Step);
            let next = attempt.verdict.is_some().then(|| unrepeated(call.purpose));
            self.report(attempt, next);
            if !self.outages.contains_key(&call.target) {
                self.hasten_sleepers(&call.target);
            }
            return Finished::default();
        };
        attempt.verdict = Some(diagnosis.verdict.clone());
        let corrected = codes::corrected(reported, &diagnosis.verdict, evidence.status());
        let redactor = evidence.wire.as_ref().map(Redactor::for_request).unwrap_or_default();
        let message = Some(redactor.quote(&corrected.message))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| corrected.code.clone());
        let shown = Failure { message, ..corrected.clone() };
        let failed =
            Failed { call, evidence, diagnosis, reported, shown, never_answered: answered_before == Some(false) };
        let wait = self.handle_failure(&failed, attempt, now);
        Finished { failure: self.settings.recover.then_some(corrected), wait }
    }

    fn measured(&mut self, call: &Call, evidence: &Evidence, now: Now) -> Attempt {
        let wire = evidence.wire.as_ref();
        let episode = self.sessions.get_mut(&call.session).and_then(|session| session.episode(call.purpose));
        let number = episode.map_or(1, |episode| {
            episode.attempts = episode.attempts.saturating_add(1);
            episode.attempts
        });
        Attempt {
            attempt: number,
            origin: wire.and_then(|wire| Url::parse(&wire.url).ok()).map(|url| url.origin().ascii_serialization()),
            status: evidence.status(),
            timings: Timings {
                headers_ms: wire.and_then(|wire| wire.headers_ms),
                first_byte_ms: wire.and_then(|wire| wire.first_byte_ms),
                first_content_ms: evidence.first_content_ms,
                longest_silence_ms: evidence.total_ms.map(|_| evidence.longest_silence_ms),
                total_ms: evidence.total_ms,
            },
            ..self.attempt_in(&call.session, &call.target, call.purpose, now)
        }
    }
}
