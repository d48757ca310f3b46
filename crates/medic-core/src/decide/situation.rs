//! All the input of a decision, and the simple questions about it that several checks share.

use super::dsh_codes;
use super::facts::{Requester, RouteFacts, StepFacts};
use super::failed_attempt::FailedAttempt;
use crate::cause::{Cause, Retry};
use crate::config::policy::{Plan, Policy, Source};
use crate::config::settings::{DEFAULT_MAX_WAIT_MS, Settings};
use crate::repair::Search;
use crate::verdict::Verdict;

/// A request of this size nearly fills 32k, the smallest common window. The window in dsh's settings is often only a
/// default, so we don't rely on it.
const MAY_OVERFLOW_ANY_WINDOW_TOKENS: u64 = 28_000;

/// All the input of a decision.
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
    pub step: StepFacts,
    /// The repairs that it has tried.
    pub search: &'a Search,
    /// What the route has done.
    pub route: RouteFacts,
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

    /// dsh alone has no time limit. So if dsh would retry, we ignore `maxWaitMs`, unless the user has set it.
    pub(super) fn ignores_time_limit(&self) -> bool {
        self.dsh_would_retry() && self.settings.max_wait_ms == DEFAULT_MAX_WAIT_MS
    }

    pub(super) fn dsh_would_compact(&self) -> bool {
        dsh_codes::makes_dsh_compact(&self.attempt.reported.code)
    }
}

/// What the policy allows.
impl Situation<'_> {
    /// dsh's code, and the one that fits the verdict.
    pub(super) fn codes(&self) -> [&str; 2] {
        let reported = self.attempt.reported.code.as_str();
        [reported, if self.is_other_plugins_code() { reported } else { dsh_codes::code_of(self.verdict().cause) }]
    }

    /// Whether another plugin raised the code on purpose. Then it is not an unknown failure of the provider.
    pub(super) fn is_other_plugins_code(&self) -> bool {
        self.verdict().cause == Cause::Unknown && !dsh_codes::is_guessed(&self.attempt.reported.code)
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
        let spent_ms = if self.ignores_time_limit() { 0 } else { self.step.failing_for_ms };
        self.settings.max_wait_ms.saturating_sub(spent_ms)
    }
}

/// What the failure is.
impl Situation<'_> {
    pub(super) fn verdict(&self) -> &Verdict {
        &self.attempt.diagnosed.verdict
    }

    /// The wait that the provider asked for, unless waiting can't help.
    pub(super) fn stated_wait_ms(&self) -> Option<u64> {
        if self.verdict().retry == Retry::No {
            return None;
        }
        self.verdict().wait_ms.filter(|ms| *ms > 0)
    }

    /// Whether the same request may succeed later, because time passes or a person fixes something.
    pub(super) fn can_be_waited_out(&self) -> bool {
        match self.verdict().cause {
            // If the model and the address were right earlier, the gateway has changed, and may change back.
            Cause::ModelNotFound | Cause::WrongEndpoint => self.route.has_worked,
            Cause::RouteConfig => dsh_codes::is_about_the_key(&self.attempt.reported.code),
            _ => self.verdict().can_be_waited_out() && !self.is_other_plugins_code(),
        }
    }

    /// How long the step may go on failing, if the task is unattended and waiting can help.
    pub(super) fn unattended_limit_ms(&self) -> Option<u64> {
        if self.can_be_waited_out() { self.step.unattended_ms } else { None }
    }

    pub(super) fn never_connected(&self) -> bool {
        use Cause::{ConnectTimeout, Dns, Proxy, ServerUnreachable};
        self.route.never_answered && matches!(self.verdict().cause, ServerUnreachable | ConnectTimeout | Dns | Proxy)
    }

    pub(super) fn can_compact(&self) -> bool {
        self.step.requester == Requester::Step && !self.step.compaction_was_declined
    }

    /// The error says that the request is too large, and the request is large enough for that to be true.
    pub(super) fn overflow_is_plausible(&self) -> bool {
        let Some(tokens) = self.attempt.request_tokens else { return false };
        let window = self.attempt.diagnosed.tokens.limit.or(self.route.context_window);
        // Half the window is enough, because our estimate is rough and the reply needs room too.
        let enough = window.map_or(u64::MAX, |window| window / 2).min(MAY_OVERFLOW_ANY_WINDOW_TOKENS);
        self.verdict().cause == Cause::ContextOverflow && tokens >= enough && tokens > self.route.largest_served_tokens
    }
}
