//! What a decision can be, and its `next` line.

use jiff::{SignedDuration, ZonedDateTime};

use super::amendment::Amendment;
use super::situation::NextRoute;
use crate::config::policy::{Mode, Policy};
use crate::config::settings::Route;
use crate::text;
use crate::text::Text;

/// What to do about a failed attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    /// What we do.
    pub action: Action,
    /// The failure code that dsh is given.
    pub code: String,
    /// If set, dsh's other listeners are shown the failure under this code first, and may take it over.
    pub offer_code: Option<String>,
    /// The retry's timers allow this long for the first output.
    pub longer_timer_ms: Option<u64>,
    /// The fallback that takes over if the retries go on failing, and the longest time until then.
    pub coming_move: Option<NextRoute>,
    /// The failure is being waited out, so the policy's count doesn't apply.
    pub is_unattended: bool,
    /// We stop where an unattended task would go on.
    pub could_be_waited_out: bool,
}

/// The things that we can do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// Change nothing.
    LeaveToDsh,
    /// Have dsh shrink the conversation.
    Compact,
    /// Send the request again on the same route.
    Retry(Delay),
    /// Send it again at once, changed.
    Amend(Amendment),
    /// Let the reply stand as it is.
    KeepReply {
        /// dsh is told that it is finished, and not that it was cut off.
        is_complete: bool,
    },
    /// Send the request to another route.
    FallBack {
        /// That route.
        to: Route,
        /// When it is ready.
        in_ms: u64,
        /// When the route that failed could be tried again, if ever.
        retry_here_in_ms: Option<u64>,
    },
    /// Give up.
    Stop(Stop),
}

/// What sets the length of a delay.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// The policy's backoff.
    Backoff,
    /// The provider's stated wait.
    Stated,
    /// A check on the server, which tells when it is back.
    Watching,
    /// Several conversations wait for the route, and the refusal of one puts off the others.
    TakingTurns,
    /// We are testing whether a refusal comes again.
    Confirming,
    /// The policy would have stopped, but the task is unattended.
    Unattended,
    /// The provider stated a long wait, which may be stale.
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
    /// The provider's stated wait. Only the user, or a change to the route, cuts it short.
    pub stated_ms: u64,
    /// The time if nothing new is learned.
    pub usual_ms: u64,
    /// The time if the route is seen to be still down.
    pub latest_ms: u64,
    /// What sets these.
    pub pace: Pace,
    /// Another call's success on the route ends the delay.
    pub ends_on_success: bool,
    /// So does a check that sees the server come back.
    pub ends_on_return: bool,
}

impl Delay {
    /// A delay that nothing moves.
    pub fn fixed(ms: u64, pace: Pace) -> Self {
        Self { stated_ms: ms, usual_ms: ms, latest_ms: ms, pace, ends_on_success: false, ends_on_return: false }
    }

    pub(super) fn at_most(self, ms: u64) -> Self {
        let [stated_ms, usual_ms, latest_ms] = [self.stated_ms, self.usual_ms, self.latest_ms].map(|it| it.min(ms));
        Self { stated_ms, usual_ms, latest_ms, ..self }
    }

    fn wording(self, number: u32, policy: &Policy) -> Text {
        let most = policy.max_retries;
        let retry = match policy.mode {
            Mode::Normal => text!("retry {number} of {most}", "第 {number} 次重试（共 {most} 次）"),
            Mode::Always => text!("retry {number}", "第 {number} 次重试"),
        };
        let time = Text::duration(self.latest_ms);
        let timed = text!("{retry} in {time}", "{time}后进行{retry}", retry = retry, time = time);
        match self.pace {
            Pace::Backoff => timed,
            Pace::Stated => text!("{timed}, as the provider asked", "按提供方的要求，{timed}", timed = timed),
            Pace::Watching => text!(
                "{retry} as soon as the server is back, in {time} at the latest",
                "服务器恢复后立即进行{retry}，最迟 {time}后",
                retry = retry,
                time = time
            ),
            Pace::TakingTurns => text!(
                "{timed} at the latest; the conversations that wait for this route take turns",
                "最迟 {timed}；等待该路由的各个对话轮流尝试",
                timed = timed
            ),
            Pace::Confirming => text!(
                "{timed}, to see whether the answer stays the same",
                "{timed}，以确认是否仍是同样的响应",
                timed = timed
            ),
            Pace::Unattended => {
                text!(
                    "{timed}; the task is unattended, so it keeps trying",
                    "{timed}；任务无人值守，将继续尝试",
                    timed = timed
                )
            }
            Pace::Rechecking => text!(
                "{timed}, to see whether the provider's stated wait still holds",
                "{timed}，以确认提供方要求的等待是否仍然有效",
                timed = timed
            ),
            Pace::PastPaidBudget => text!(
                "{timed}; these attempts cost tokens, so an unattended task makes two an hour",
                "{timed}；这类尝试消耗 token，无人值守的任务每小时只尝试两次",
                timed = timed
            ),
            Pace::Paid { number, most } => text!(
                "{timed} (paid retry {number} of {most})",
                "{timed}（付费重试第 {number} 次，共 {most} 次）",
                timed = timed
            ),
        }
    }
}

/// Why a request is not repeated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// It would fail again.
    Hopeless,
    /// The policy doesn't list its code.
    NotListed,
    /// An allowance is spent, and the provider doesn't say until when.
    ResetUnknown,
    /// The stated wait ends after `maxWaitMs`.
    ResetsTooLate(u64),
    /// `maxRetries` is used up.
    OutOfRetries(u64),
    /// `maxPaidRetries` is used up.
    OutOfPaidRetries(u64),
    /// `maxWaitMs` is used up.
    OutOfTime,
    /// The address has never answered, and didn't come up.
    NeverAnswered,
    /// It is a compaction that the turn can do without.
    TurnGoesOn,
    /// An unattended task has kept trying for this long, which is its limit.
    OutOfUnattendedTime(u64),
    /// It is a test of the route, which is never retried.
    TestHasFailed,
}

impl Stop {
    /// Whether we stop because we believe what the provider answered.
    pub fn rests_on_the_answer(self) -> bool {
        matches!(self, Self::Hopeless | Self::ResetUnknown | Self::ResetsTooLate(_))
    }

    pub(super) fn ends_the_task(self) -> bool {
        !matches!(self, Self::TurnGoesOn | Self::TestHasFailed)
    }

    fn wording(self, at: &ZonedDateTime) -> Text {
        match self {
            Self::Hopeless => text!("stop: the same request would fail again", "停止：同样的请求仍会失败"),
            Self::NotListed => text!(
                "stop: this code is not in the policy's retryableCodes",
                "停止：该错误码不在策略的 retryableCodes 中"
            ),
            Self::ResetUnknown => text!(
                "stop: come back when the allowance resets; the provider doesn't say when",
                "停止：请在用量重置后再试，提供方没有说明重置时间"
            ),
            Self::ResetsTooLate(wait_ms) => {
                // The clock time is rounded up to its minute.
                let wait = SignedDuration::from_millis(wait_ms.saturating_add(59_999).try_into().unwrap_or(i64::MAX));
                let back = at.checked_add(wait).map(|back| back.strftime(" (%Y-%m-%d %H:%M %:z)").to_string());
                let clock = back.unwrap_or_default();
                text!(
                    "stop: come back in {wait}{clock}, which is later than maxWaitMs allows",
                    "停止：请在 {wait}后{clock}再试，这超出了 maxWaitMs",
                    wait = Text::duration(wait_ms)
                )
            }
            Self::OutOfRetries(0) => text!("stop: maxRetries is 0", "停止：maxRetries 为 0"),
            Self::OutOfRetries(1) => text!("stop: the one retry is used up", "停止：仅有的 1 次重试已用完"),
            Self::OutOfRetries(count) => text!("stop: all {count} retries are used up", "停止：{count} 次重试已用完"),
            Self::OutOfPaidRetries(count) => text!(
                "stop: each of these attempts costs tokens, and maxPaidRetries ({count}) is used up",
                "停止：这类尝试每次都消耗 token，maxPaidRetries（{count}）已用完"
            ),
            Self::OutOfTime => {
                text!("stop: another attempt would start later than maxWaitMs", "停止：再次尝试将超出 maxWaitMs")
            }
            Self::NeverAnswered => text!(
                "stop: this address has never answered and didn't come up in two minutes, so it is probably wrong",
                "停止：该地址从未响应过，等待两分钟后仍无法连接，很可能配置有误"
            ),
            Self::OutOfUnattendedTime(ms) => text!(
                "stop: the task has kept trying for {time}; a longer maxWaitMs allows more",
                "停止：任务已持续尝试 {time}；调大 maxWaitMs 可以等待更久",
                time = Text::duration(ms)
            ),
            Self::TestHasFailed => text!("not retried: this was a test", "不重试：这只是一次测试"),
            Self::TurnGoesOn => text!("the turn goes on without this compaction", "本轮跳过这次压缩，继续进行"),
        }
    }
}

impl Decision {
    /// The `next` line. `retry_number` counts from 1, and `at` is the time of the failure in the user's zone.
    pub fn wording(&self, retry_number: u32, policy: &Policy, at: &ZonedDateTime) -> Text {
        let action = self.action.wording(retry_number, policy, at);
        let Some(timer_ms) = self.longer_timer_ms else { return action };
        text!(
            "{action}, and allow {time} for the first output",
            "{action}，并把等待首个输出的时限延长到 {time}",
            action = action,
            time = Text::duration(timer_ms)
        )
    }
}

impl Action {
    /// Whether a later attempt may need the text of the reply that dsh is about to throw away.
    pub fn may_continue_reply(&self) -> bool {
        matches!(self, Self::Compact | Self::Amend(Amendment::Continue { .. }))
    }

    fn wording(&self, retry_number: u32, policy: &Policy, at: &ZonedDateTime) -> Text {
        match self {
            Self::LeaveToDsh => {
                text!("dsh's own policy decides (recover is false)", "由 dsh 自身的策略决定（recover 为 false）")
            }
            Self::Compact => {
                text!("dsh compacts the request if it can, and tries again", "dsh 会尽量压缩请求，然后重试")
            }
            Self::Retry(delay) => delay.wording(retry_number, policy),
            Self::Amend(amendment) => amendment.wording(),
            Self::KeepReply { is_complete: false } => {
                text!("the turn ends with the reply so far", "本轮以现有的回复结束")
            }
            Self::KeepReply { is_complete: true } => text!("the reply is kept as it is", "回复保持原样"),
            Self::FallBack { to, in_ms: 0, .. } => text!("fall back to {to}", "改用路由 {to}"),
            Self::FallBack { to, in_ms, .. } => {
                text!("fall back to {to} in {time}", "{time}后改用路由 {to}", time = Text::duration(*in_ms))
            }
            Self::Stop(stop) => stop.wording(at),
        }
    }
}
