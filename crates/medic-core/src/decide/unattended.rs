//! What changes when nobody is there to restart a task: we wait out whatever time or a person can mend.

use super::decision::{Delay, Pace};
use super::delay;
use super::situation::{LONGEST_TRUSTED_WAIT_MS, Situation};
use super::vocabulary;
use crate::cause::Cause;
use crate::config::policy::Source;

/// An unattended step keeps trying for this long, unless `maxWaitMs` is longer.
pub const UNATTENDED_MS: u64 = 12 * 3_600_000;
/// Most faults end within this time, so we ask often until then.
const EAGER_FOR_MS: u64 = 1_800_000;
const EAGER_DELAY_MS: u64 = 60_000;
const PATIENT_DELAY_MS: u64 = 300_000;
/// Past their budget, attempts that cost tokens go on at two an hour.
const PAID_DELAY_MS: u64 = 1_800_000;

impl Situation<'_> {
    /// Whether time or a person can mend this failure, with the request left as it is.
    pub(super) fn can_be_waited_out(&self) -> bool {
        match self.verdict().cause {
            // The model and the address were right a while ago, so it is the gateway that has changed.
            Cause::ModelNotFound | Cause::WrongEndpoint => self.route.has_worked,
            Cause::RouteConfig => vocabulary::is_about_the_key(&self.attempt.reported.code),
            _ => self.verdict().can_be_waited_out() && !self.is_deliberate(),
        }
    }

    /// How long the step may go on failing, if this failure is to be waited out.
    pub(super) fn unattended_limit_ms(&self) -> Option<u64> {
        self.step.unattended_ms.filter(|_| self.can_be_waited_out())
    }

    fn paid_budget_is_spent(&self) -> bool {
        let most = self.plan.policy.max_retries;
        let budget = if self.plan.source == Source::User { most } else { most.min(self.settings.max_paid_retries) };
        self.attempt.is_paid() && u64::from(self.step.paid_retries) >= budget
    }
}

/// Shortens a delay that would leave a mended fault unnoticed for long.
pub(super) fn shortened(it: &Situation<'_>, delay: Delay) -> Delay {
    if delay.stated_ms > LONGEST_TRUSTED_WAIT_MS {
        return Delay::fixed(LONGEST_TRUSTED_WAIT_MS, Pace::Rechecking);
    }
    let longest_ms = match (it.attempt.is_paid(), it.step.failing_for_ms < EAGER_FOR_MS) {
        (true, _) => PAID_DELAY_MS,
        (false, true) => EAGER_DELAY_MS,
        (false, false) => PATIENT_DELAY_MS,
    };
    delay.at_most(longest_ms.max(delay.stated_ms))
}

/// The delay where the policy alone would have stopped.
pub(super) fn past_the_policy(it: &Situation<'_>) -> Delay {
    let usual = shortened(it, delay::usual(it));
    let is_long_fault = it.step.failing_for_ms >= EAGER_FOR_MS && !it.attempt.is_paid();
    match usual.pace {
        _ if it.paid_budget_is_spent() => Delay::fixed(PAID_DELAY_MS, Pace::PastPaidBudget),
        Pace::Stated | Pace::Rechecking | Pace::Paid { .. } => usual,
        _ if is_long_fault => {
            let ms = PATIENT_DELAY_MS.max(usual.stated_ms);
            Delay { usual_ms: ms, latest_ms: ms, pace: Pace::Unattended, ..usual }
        }
        _ => Delay { pace: Pace::Unattended, ..usual },
    }
}
