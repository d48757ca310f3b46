//! A delay before a retry, and its `next` line.

use crate::config::policy::{Mode, Policy};
use crate::text;
use crate::text::Text;

/// Why a delay has its length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DelayReason {
    /// The policy's backoff.
    Backoff,
    /// The provider's stated wait.
    Stated,
    /// We check the server, and retry as soon as it is back.
    CheckingServer,
    /// Several conversations wait for the route. When it refuses one of them, the others wait longer.
    SharedRoute,
    /// We are testing whether a refusal comes again.
    Confirming,
    /// The policy would have stopped, but the task is unattended.
    Unattended,
    /// The provider stated a long wait, and we test whether it still holds.
    Rechecking,
    /// The task is unattended, and its attempts have used up their budget of tokens.
    PastPaidBudget,
    /// The attempt cost tokens.
    Paid {
        /// This retry's number among the paid ones.
        number: u32,
        /// `maxPaidRetries`.
        most: u64,
    },
}

/// When to try again, in ms from the failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delay {
    /// The provider's stated wait. We retry sooner only if the user asks, or changes the provider's settings or key.
    pub stated_ms: u64,
    /// The time if nothing new is learned.
    pub usual_ms: u64,
    /// The time if the route is seen to be still down.
    pub latest_ms: u64,
    /// Why the delay has this length.
    pub reason: DelayReason,
    /// Another call's success on the route ends the delay.
    pub ends_on_success: bool,
    /// The delay ends when a check sees that the server is back.
    pub ends_when_server_is_back: bool,
}

impl Delay {
    /// A delay that never ends early or late.
    pub fn fixed(ms: u64, reason: DelayReason) -> Self {
        Self {
            stated_ms: ms,
            usual_ms: ms,
            latest_ms: ms,
            reason,
            ends_on_success: false,
            ends_when_server_is_back: false,
        }
    }

    pub(super) fn at_most(self, ms: u64) -> Self {
        let [stated_ms, usual_ms, latest_ms] = [self.stated_ms, self.usual_ms, self.latest_ms].map(|it| it.min(ms));
        Self { stated_ms, usual_ms, latest_ms, ..self }
    }

    pub(super) fn wording(self, number: u32, policy: &Policy) -> Text {
        let most = policy.max_retries;
        let retry = match policy.mode {
            Mode::Normal => text!("retry {number} of {most}", "第 {number} 次重试（共 {most} 次）"),
            Mode::Always => text!("retry {number}", "第 {number} 次重试"),
        };
        let time = Text::duration(self.latest_ms);
        let timed = text!("{retry} in {time}", "{time}后进行{retry}", retry = retry, time = time);
        match self.reason {
            DelayReason::Backoff => timed,
            DelayReason::Stated => text!("{timed}, as the provider asked", "按提供方的要求，{timed}", timed = timed),
            DelayReason::CheckingServer => text!(
                "{retry} as soon as the server is back, in {time} at the latest",
                "服务器恢复后立即进行{retry}，最迟 {time}后",
                retry = retry,
                time = time
            ),
            DelayReason::SharedRoute => text!(
                "{timed} at the latest; the conversations that wait for this route take turns",
                "最迟 {timed}；等待该路由的各个对话轮流尝试",
                timed = timed
            ),
            DelayReason::Confirming => text!(
                "{timed}, to see whether the answer stays the same",
                "{timed}，以确认是否仍是同样的响应",
                timed = timed
            ),
            DelayReason::Unattended => {
                text!(
                    "{timed}; the task is unattended, so it keeps trying",
                    "{timed}；任务无人值守，将继续尝试",
                    timed = timed
                )
            }
            DelayReason::Rechecking => text!(
                "{timed}, to see whether the provider's stated wait still holds",
                "{timed}，以确认提供方要求的等待是否仍然有效",
                timed = timed
            ),
            DelayReason::PastPaidBudget => text!(
                "{timed}; these attempts cost tokens, so an unattended task makes two an hour",
                "{timed}；这类尝试消耗 token，无人值守的任务每小时只尝试两次",
                timed = timed
            ),
            DelayReason::Paid { number, most } => text!(
                "{timed} (paid retry {number} of {most})",
                "{timed}（付费重试第 {number} 次，共 {most} 次）",
                timed = timed
            ),
        }
    }
}
