//! What a decision can be, and its `next` line.

use jiff::ZonedDateTime;

use super::delay::Delay;
use super::facts::NextRoute;
use super::request_change::RequestChange;
use super::stop::Stop;
use crate::config::policy::Policy;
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
    /// If set, dsh's other listeners first see the failure under this code, and one of them may handle it instead of
    /// us.
    pub offer_code: Option<String>,
    /// The retry's timers allow this long for the first output.
    pub longer_timer_ms: Option<u64>,
    /// The fallback that takes over if the retries go on failing, and the longest time until then.
    pub planned_fallback: Option<NextRoute>,
    /// The task is unattended and we keep retrying, so the policy's count doesn't apply.
    pub is_unattended: bool,
    /// We stop, but would go on if the task were unattended.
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
    RetryChanged(RequestChange),
    /// Give dsh the reply as it is.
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
        matches!(self, Self::Compact | Self::RetryChanged(RequestChange::Continue { .. }))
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
            Self::RetryChanged(change) => change.wording(),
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
