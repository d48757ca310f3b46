//! The reasons to give up, and their `next` lines.

use jiff::{SignedDuration, ZonedDateTime};

use crate::text;
use crate::text::Text;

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
    pub fn is_based_on_answer(self) -> bool {
        matches!(self, Self::Hopeless | Self::ResetUnknown | Self::ResetsTooLate(_))
    }

    pub(super) fn ends_the_task(self) -> bool {
        !matches!(self, Self::TurnGoesOn | Self::TestHasFailed)
    }

    pub(super) fn wording(self, at: &ZonedDateTime) -> Text {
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
