//! All that a decision rests on, and the questions that it asks of that.

use super::amendment::Unfinished;
use super::decision::Stop;
use super::vocabulary::{self, UNKNOWN};
use crate::cause::{Cause, Certainty, Retry};
use crate::config::policy::{Mode, Plan, Policy, Source};
use crate::config::settings::{DEFAULT_MAX_WAIT_MS, Route, Settings};
use crate::diagnose::provider::SHORT_WAIT_MS;
use crate::diagnose::{Proof, VerdictWithProof};
use crate::evidence::{Failure, ReplyShape};
use crate::repair::Search;
use crate::text;
use crate::text::Text;
use crate::verdict::Verdict;

/// A refusal that we doubt is believed once it has come this often: the first request, and dsh's five retries.
const ANSWERS_TO_BELIEVE: u32 = 6;
/// The same for an answer that costs tokens each time, or that dsh alone would not have retried.
const FEW_ANSWERS: u32 = 3;
/// Confirming a refusal and looking for a repair take no more requests than this together.
pub(super) const MAX_REQUESTS_TO_GIVE_UP: u32 = 12;
/// Relays pass on one upstream's reset time, so a stated wait longer than this is doubted too.
pub(super) const LONGEST_TRUSTED_WAIT_MS: u64 = 900_000;
/// A retry goes before dsh's compaction only if it holds the turn up for no longer than this.
const LONGEST_WAIT_BEFORE_COMPACTION_MS: u64 = 60_000;
/// Nearly fills 32k, the smallest window that is common. dsh's own figure for a window is often only a default.
const MAY_OVERFLOW_ANY_WINDOW_TOKENS: u64 = 28_000;

/// The attempt that has just failed.
#[derive(Debug, Clone)]
pub struct FailedAttempt {
    /// What went wrong.
    pub diagnosed: VerdictWithProof,
    /// The failure as dsh reported it, or one that we made for a reply that dsh would have kept.
    pub reported: Failure,
    /// The HTTP status.
    pub status: Option<u16>,
    /// An estimate of the request's size.
    pub request_tokens: Option<u64>,
    /// The server's return can be seen without a model request.
    pub is_watchable: bool,
    /// How long it took.
    pub total_ms: u64,
    /// The model had begun its output.
    pub had_output: bool,
    /// What the reply held.
    pub reply: ReplyShape,
    /// The output limit that dsh's caller asked for.
    pub asked_output_limit: Option<u64>,
    /// The one that was sent.
    pub sent_output_limit: Option<u64>,
    /// The word that ended the reply, if neither dsh nor we know its meaning.
    pub unknown_finish_word: Option<String>,
}

impl FailedAttempt {
    /// The provider accepted it, so it probably cost tokens.
    pub fn is_paid(&self) -> bool {
        self.diagnosed.was_accepted
    }

    /// A 4xx with no words in it. A relay's bad upstream sends these, and so does a server that will never serve us.
    pub fn is_bare_refusal(&self) -> bool {
        matches!(self.status, Some(400..=404)) && self.diagnosed.verdict.quote.is_none()
    }

    /// Whether the provider answered with an error that we may try to get around by editing the request.
    ///
    /// A check on content, the key, the account or the client is never ours to get around.
    pub fn may_be_repaired(&self) -> bool {
        use Cause::{Auth, BalanceExhausted, ContentFilter, RateLimit, UsageWindow};
        let verdict = &self.diagnosed.verdict;
        let is_off_limits = matches!(verdict.cause, ContentFilter | Auth | BalanceExhausted | RateLimit | UsageWindow)
            || verdict.also == Some(ContentFilter)
            || matches!(self.status, Some(401..=403 | 408 | 429 | 451));
        self.status.is_some() && !self.is_paid() && !is_off_limits
    }

    /// Whether it counts toward [`Refusals`].
    pub fn is_refusal(&self) -> bool {
        let verdict = &self.diagnosed.verdict;
        !verdict.cause.is_unfinished_reply() && (verdict.retry != Retry::Yes || self.is_bare_refusal())
    }
}

/// The latest answers in a row which said that retrying soon won't help.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Refusals {
    /// How many.
    pub count: u32,
    /// The time from the first to the last.
    pub over_ms: u64,
    /// They had one cause and one status.
    pub are_alike: bool,
}

impl Refusals {
    /// A sentence on how we know, if there was more than one.
    pub fn wording(self) -> Option<Text> {
        let (count, seconds) = (self.count, (self.over_ms + 500) / 1000);
        match (count, self.are_alike) {
            (..=1, _) => None,
            (_, true) => Some(text!(
                "The route gave the same answer {count} times in {seconds} s.",
                "该路由在 {seconds} 秒内 {count} 次给出同样的响应。"
            )),
            (_, false) => Some(text!(
                "The route refused {count} times in a row in {seconds} s.",
                "该路由在 {seconds} 秒内连续 {count} 次拒绝请求。"
            )),
        }
    }
}

/// Who needs the reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Requester {
    /// A step of a turn.
    #[default]
    Step,
    /// A compaction that the user asked for, or that an overflow made necessary.
    NeededCompaction,
    /// A compaction that dsh began ahead of time.
    OptionalCompaction,
    /// The page's test of a route.
    Test,
}

/// The route that a turn would fall back to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NextRoute {
    /// The route.
    pub route: Route,
    /// The time until it may be tried.
    pub ready_in_ms: u64,
}

/// What this step, or this compaction, has tried. Times leave out any that the machine slept.
#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are separate facts")]
pub struct StepRecord {
    /// Who needs the reply.
    pub requester: Requester,
    /// Retries so far on this route.
    pub retries: u32,
    /// Those that followed a paid attempt.
    pub paid_retries: u32,
    /// The time since the first failure.
    pub failing_for_ms: u64,
    /// The time since the first failure on this route.
    pub failing_on_route_ms: u64,
    /// On this route, the failed attempt included.
    pub refusals: Refusals,
    /// Attempts in a row on this route that failed as this one did, itself included.
    pub repeats: u32,
    /// How often the reply has been continued.
    pub continuations: u32,
    /// What the last of those asked the model to finish.
    pub continuing: Option<Unfinished>,
    /// The attempt left out a repair, to test whether the route needs it, and was refused.
    pub missed_a_repair: bool,
    /// dsh has already been asked to compact, because it left the reply almost no room.
    pub has_asked_for_room: bool,
    /// Attempts on this route, the failed one included, that dsh alone would have compacted after.
    pub dsh_overflows: u32,
    /// dsh was asked to compact after this attempt, and couldn't.
    pub compaction_was_declined: bool,
    /// A sign of recovery ended the last wait early, and then the same failure came again.
    pub ended_last_wait_in_vain: bool,
    /// The route isn't the one that the user chose.
    pub is_on_fallback: bool,
    /// The turn was on a fallback, and this step only tries whether the user's own route is back.
    pub is_returning: bool,
    /// How long the step may go on failing, if the task is unattended.
    pub unattended_ms: Option<u64>,
    /// The other route that is ready soonest, among those that the request fits.
    pub next_route: Option<NextRoute>,
}

/// What the route has done lately, in all conversations.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are separate facts")]
pub struct RouteRecord {
    /// It finished a reply a short while ago.
    pub just_worked: bool,
    /// It has finished a reply, and no turn has given up on it since.
    pub has_worked: bool,
    /// Its address is known never to have answered.
    pub never_answered: bool,
    /// A turn fell back from it, and it hasn't answered since.
    pub was_left: bool,
    /// Other conversations wait to retry on it.
    pub has_other_waiters: bool,
    /// We give its tool calls ids.
    pub fills_call_ids: bool,
    /// We raise a tiny output limit.
    pub raises_output_limit: bool,
    /// Its window in dsh's settings.
    pub context_window: Option<u64>,
    /// The largest request that it has served.
    pub largest_served_tokens: u64,
}

/// All that a decision rests on.
#[derive(Debug, Clone)]
pub struct Situation<'a> {
    /// The plugin's settings.
    pub settings: &'a Settings,
    /// The policy in force.
    pub plan: &'a Plan,
    /// The policy that dsh alone would apply.
    pub dsh_policy: &'a Policy,
    /// What has just happened.
    pub attempt: &'a FailedAttempt,
    /// What the step has tried.
    pub step: StepRecord,
    /// The repairs that it has tried.
    pub search: &'a Search,
    /// What the route has done.
    pub route: RouteRecord,
    /// In `0..=1`.
    pub random: f64,
}

/// What dsh alone would do.
impl Situation<'_> {
    /// Whether dsh alone retries a failure of this kind, while it has retries left.
    pub(super) fn dsh_retries_this_kind(&self) -> bool {
        let (policy, reported) = (self.dsh_policy, &self.attempt.reported);
        let wait_is_too_long = reported.provider_retry_after_ms.is_some_and(|ms| ms > policy.max_delay_ms);
        policy.covers(&reported.code) && !wait_is_too_long
    }

    pub(super) fn dsh_would_retry(&self) -> bool {
        self.dsh_retries_this_kind() && u64::from(self.step.retries) < self.dsh_policy.max_retries
    }

    /// dsh alone has no time limit. So unless the user set `maxWaitMs`, it never costs a retry that dsh would make.
    pub(super) fn dsh_outlasts_our_time(&self) -> bool {
        self.dsh_would_retry() && self.settings.max_wait_ms == DEFAULT_MAX_WAIT_MS
    }

    pub(super) fn dsh_would_compact(&self) -> bool {
        vocabulary::makes_dsh_compact(&self.attempt.reported.code)
    }
}

/// What the policy allows.
impl Situation<'_> {
    /// dsh's code, and the one that fits the verdict.
    fn codes(&self) -> [&str; 2] {
        let reported = self.attempt.reported.code.as_str();
        [reported, if self.is_deliberate() { reported } else { vocabulary::code_of(self.verdict().cause) }]
    }

    /// A code that another plugin raised on purpose is not an unknown failure of the provider's.
    pub(super) fn is_deliberate(&self) -> bool {
        self.verdict().cause == Cause::Unknown && !vocabulary::is_guessed(&self.attempt.reported.code)
    }

    pub(super) fn is_listed(&self) -> bool {
        let policy = &self.plan.policy;
        // Until we believe a refusal, its cause is as good as unknown.
        let is_unsure = self.needs_confirming() || (self.verdict().retry == Retry::No && !self.verdict().is_hopeless());
        self.codes().iter().any(|code| policy.covers(code)) || (is_unsure && policy.covers(UNKNOWN))
    }

    pub(super) fn may_retry(&self) -> bool {
        self.is_listed() && u64::from(self.step.retries) < self.plan.policy.max_retries
    }

    /// The provider's own `retryPolicy` is in force, lists this failure and has a retry left.
    pub(super) fn users_policy_would_retry(&self) -> bool {
        matches!(self.plan.source, Source::User | Source::Boosted)
            && self.codes().iter().any(|code| self.dsh_policy.covers(code))
            && u64::from(self.step.retries) < self.dsh_policy.max_retries
    }

    /// The user listed this failure's code, in the provider's policy or by adding it to ours.
    pub(super) fn user_asked_for_retry(&self) -> bool {
        let was_added = |code: &&str| self.settings.policy.covers(code) && !Policy::medic_default().covers(code);
        self.users_policy_would_retry() || (self.plan.source != Source::User && self.codes().iter().any(was_added))
    }

    pub(super) fn time_left_ms(&self) -> u64 {
        if let Some(limit_ms) = self.unattended_limit_ms() {
            return limit_ms.saturating_sub(self.step.failing_for_ms);
        }
        let spent_ms = if self.dsh_outlasts_our_time() { 0 } else { self.step.failing_for_ms };
        self.settings.max_wait_ms.saturating_sub(spent_ms)
    }
}

/// What the answer says, and whether to believe it.
impl Situation<'_> {
    pub(super) fn verdict(&self) -> &Verdict {
        &self.attempt.diagnosed.verdict
    }

    pub(super) fn stated_wait_ms(&self) -> Option<u64> {
        self.verdict().wait_ms.filter(|ms| *ms > 0 && self.verdict().retry != Retry::No)
    }

    pub(super) fn never_connected(&self) -> bool {
        use Cause::{ConnectTimeout, Dns, Proxy, ServerUnreachable};
        self.route.never_answered && matches!(self.verdict().cause, ServerUnreachable | ConnectTimeout | Dns | Proxy)
    }

    /// Whether the answer, if true, means that no retry of ours will succeed.
    pub(super) fn reads_as_final(&self) -> bool {
        let verdict = self.verdict();
        // A good certificate doesn't turn bad in mid-task. A captive portal is in the way, and will go.
        if verdict.cause == Cause::Tls && self.route.just_worked {
            return false;
        }
        verdict.is_hopeless() || self.reset_is_unknown() || self.attempt.is_bare_refusal()
    }

    fn reset_is_unknown(&self) -> bool {
        let verdict = self.verdict();
        // Some daily caps state a wait of seconds whatever their reset, which one more refusal shows.
        let states_no_reset = verdict.wait_ms.is_none_or(|ms| ms <= SHORT_WAIT_MS && self.step.refusals.count > 1);
        verdict.retry == Retry::Later && verdict.certainty > Certainty::Guess && states_no_reset
    }

    pub(super) fn final_reason(&self) -> Stop {
        if self.reset_is_unknown() { Stop::ResetUnknown } else { Stop::Hopeless }
    }

    pub(super) fn is_believed(&self) -> bool {
        let (count, trials) = (self.step.refusals.count, self.search.trials());
        // The verdict that ends a turn must be about the user's own request, and not about an experiment of ours.
        !self.search.last_was_experiment()
            && (count >= self.answers_needed() || count + trials >= MAX_REQUESTS_TO_GIVE_UP)
    }

    pub(super) fn is_doubted(&self) -> bool {
        self.answers_needed() > FEW_ANSWERS
    }

    pub(super) fn needs_confirming(&self) -> bool {
        // The provider means a long wait, so we test it only where dsh alone would have asked again too.
        let is_long_wait = self.stated_wait_ms() > Some(LONGEST_TRUSTED_WAIT_MS) && self.dsh_retries_this_kind();
        (self.reads_as_final() || is_long_wait) && !self.is_believed() && !self.user_asked_for_retry()
    }

    /// How often the answer must come before we act on it.
    fn answers_needed(&self) -> u32 {
        let just_worked = self.route.just_worked;
        match self.attempt.diagnosed.proof {
            Proof::Complete => return 1,
            Proof::WrongProtocol if !just_worked => return 1,
            Proof::WrongSetting if !just_worked => return FEW_ANSWERS,
            _ => {}
        }
        if self.dsh_retries_this_kind() {
            return ANSWERS_TO_BELIEVE;
        }
        // Sending refused content again, in the hope of a laxer upstream, would be a way around moderation.
        if self.verdict().cause == Cause::ContentFilter {
            return 1;
        }
        if self.may_be_true_overflow() {
            return FEW_ANSWERS;
        }
        let has_failed_in_other_ways = self.step.retries >= self.step.refusals.count;
        let is_only_bare = self.attempt.is_bare_refusal() && !self.verdict().is_hopeless();
        if just_worked || has_failed_in_other_ways || is_only_bare { ANSWERS_TO_BELIEVE } else { 1 }
    }
}

/// Whether the conversation is too large.
impl Situation<'_> {
    pub(super) fn can_compact(&self) -> bool {
        self.step.requester == Requester::Step && !self.step.compaction_was_declined
    }

    pub(super) fn compaction_comes_first(&self) -> bool {
        let may_be_overflow = self.attempt.diagnosed.proof == Proof::Complete || self.may_be_true_overflow();
        self.can_compact()
            && (self.dsh_would_compact() || self.verdict().cause == Cause::ContextOverflow && may_be_overflow)
    }

    pub(super) fn may_be_too_large(&self) -> bool {
        self.dsh_would_compact() || matches!(self.verdict().cause, Cause::ContextOverflow | Cause::RequestTooLarge)
    }

    pub(super) fn deserves_retry_before_compaction(&self) -> bool {
        let (policy, verdict) = (&self.plan.policy, self.verdict());
        let wait_ms = verdict.wait_ms.unwrap_or(0);
        // Under the user's own policy it would use up one of their retries.
        let has_spare_retry = policy.mode == Mode::Always
            || (self.plan.source != Source::User && u64::from(self.step.retries) < policy.max_retries);
        verdict.retry == Retry::Yes
            && self.step.dsh_overflows == 1
            && !self.attempt.is_paid()
            && has_spare_retry
            && wait_ms <= LONGEST_WAIT_BEFORE_COMPACTION_MS.min(self.time_left_ms())
    }

    pub(super) fn overflow_is_proven(&self) -> bool {
        let has_proof = self.attempt.diagnosed.proof == Proof::Complete;
        self.verdict().cause == Cause::ContextOverflow
            && (has_proof || self.may_be_true_overflow() && self.is_believed())
    }

    /// The words say overflow, and the request is large enough for that to be true.
    fn may_be_true_overflow(&self) -> bool {
        let Some(tokens) = self.attempt.request_tokens else { return false };
        let window = self.attempt.diagnosed.tokens.limit.or(self.route.context_window);
        // The estimate is rough, and the reply needs room too.
        let enough = window.map_or(u64::MAX, |window| window / 2).min(MAY_OVERFLOW_ANY_WINDOW_TOKENS);
        self.verdict().cause == Cause::ContextOverflow && tokens >= enough && tokens > self.route.largest_served_tokens
    }
}
