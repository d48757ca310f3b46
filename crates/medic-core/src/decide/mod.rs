//! Whether to repeat a failed request on the same route, and when.

use crate::cause::{Cause, Certainty, Layer, Retry};
use crate::config::policy::{Growth, MAX_TIMER_MS, Mode, Plan};
use crate::config::settings::Settings;
use crate::diagnose::Diagnosis;
use crate::diagnose::provider::SHORT_WAIT_MS;
use crate::text;
use crate::text::Text;

/// A route that can't be reached and never has been is probably misconfigured.
pub const NEW_ROUTE_PATIENCE_MS: u64 = 120_000;
/// Added to a stated wait, since the provider's clock and ours tick apart.
const STATED_WAIT_MARGIN_MS: u64 = 50;

/// All that a decision rests on.
#[derive(Debug, Clone, Copy)]
pub struct Situation<'a> {
    /// The plugin's settings.
    pub settings: &'a Settings,
    /// The route's policy.
    pub plan: &'a Plan,
    /// What went wrong.
    pub diagnosis: &'a Diagnosis,
    /// From [`crate::codes::matchable`].
    pub codes: [&'a str; 2],
    /// Retries so far, for this step on this route.
    pub retries: u32,
    /// Failures in a row on the route, in all conversations, this one included.
    pub route_failures: u32,
    /// The time since the step's first failure.
    pub failing_for_ms: u64,
    /// The model had begun its output, so the attempt cost tokens.
    pub output_began: bool,
    /// The route is known never to have answered.
    pub never_answered: bool,
    /// The server's return can be seen without a model request.
    pub watchable: bool,
    /// In `0..=1`.
    pub random: f64,
}

/// When to try again, in ms from the failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Delay {
    /// The provider's stated wait, which only the user can cut short.
    pub stated_ms: u64,
    /// The usual time.
    pub soon_ms: u64,
    /// The time if the server is seen to be still down.
    pub late_ms: u64,
}

/// Why a request is not repeated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// It is certain to fail again.
    Hopeless,
    /// The policy doesn't list its code.
    NotListed,
    /// An allowance is spent, and the provider doesn't say until when.
    ResetUnknown,
    /// The stated wait ends after `maxWaitMs`.
    ResetsTooLate(u64),
    /// `maxRetries` is used up.
    OutOfRetries(u64),
    /// `maxWaitMs` is used up.
    OutOfTime,
    /// [`NEW_ROUTE_PATIENCE_MS`] is used up.
    NeverAnswered,
}

impl Stop {
    /// The `next` line. `at_ms` is the time of the failure since the epoch.
    pub fn wording(self, at_ms: u64) -> Text {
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
                let back_ms = at_ms.saturating_add(wait_ms).saturating_add(59_999);
                let back = i64::try_from(back_ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
                let clock = back.map(|back| back.strftime(" (%Y-%m-%d %H:%M UTC)").to_string()).unwrap_or_default();
                text!(
                    "stop: come back in {wait}{clock}, which is later than maxWaitMs allows",
                    "停止：请在 {wait}后{clock}再试，这超出了 maxWaitMs",
                    wait = Text::duration(wait_ms)
                )
            }
            Self::OutOfRetries(0) => text!("stop: maxRetries is 0", "停止：maxRetries 为 0"),
            Self::OutOfRetries(1) => text!("stop: the one retry is used up", "停止：仅有的 1 次重试已用完"),
            Self::OutOfRetries(count) => text!("stop: all {count} retries are used up", "停止：{count} 次重试已用完"),
            Self::OutOfTime => {
                text!("stop: another attempt would start later than maxWaitMs", "停止：再次尝试将超出 maxWaitMs")
            }
            Self::NeverAnswered => text!(
                "stop: this address has never answered and didn't come up in two minutes, so it is probably wrong",
                "停止：该地址从未响应过，等待两分钟后仍无法连接，很可能配置有误"
            ),
        }
    }
}

impl Situation<'_> {
    /// The positive evidence, if any, that waiting a little is of no use.
    pub fn futility(&self) -> Option<Stop> {
        let verdict = &self.diagnosis.verdict;
        // Some daily caps state a wait of seconds whatever their reset, which one more refusal shows.
        let reset_is_unknown = verdict.wait_ms.is_none_or(|ms| ms <= SHORT_WAIT_MS && self.retries > 0);
        match verdict.retry {
            _ if verdict.is_hopeless() => Some(Stop::Hopeless),
            Retry::Later if reset_is_unknown && verdict.certainty > Certainty::Guess => Some(Stop::ResetUnknown),
            _ => None,
        }
    }

    fn delay(&self) -> Delay {
        let (policy, verdict) = (&self.plan.policy, &self.diagnosis.verdict);
        let server_worked = self.output_began || verdict.cause == Cause::GatewayTimeout || is_read_timer(verdict.cause);
        let growth = if server_worked || verdict.retry != Retry::Yes { Growth::Doubling } else { self.plan.growth() };
        let number = self.retries.saturating_add(1);
        let longest_ms = policy.longest_delay_ms();
        let is_gentle = growth == Growth::Gentle;
        // Conversations take turns at a failing route, so together they back off as one would.
        let backoff_ms =
            policy.delay_ms(if is_gentle { number.max(self.route_failures) } else { number }, growth, self.random);

        if let Some(stated) = verdict.wait_ms.filter(|ms| *ms > 0 && verdict.retry != Retry::No) {
            let stated_ms = stated.saturating_add(STATED_WAIT_MARGIN_MS).min(MAX_TIMER_MS);
            // A wait that has already proved too short must not burn through the retries.
            let soon_ms = if self.retries == 0 { stated_ms } else { stated_ms.max(backoff_ms) };
            return Delay { stated_ms, soon_ms, late_ms: soon_ms };
        }
        let quiet_ms = self.diagnosis.window_ms.filter(|_| is_gentle && self.diagnosis.counts_refusals);
        let soon_ms = quiet_ms.map_or(backoff_ms, |window_ms| window_ms.min(longest_ms).max(backoff_ms));
        Delay { stated_ms: 0, soon_ms, late_ms: if self.watchable && is_gentle { longest_ms } else { soon_ms } }
    }
}

fn is_read_timer(cause: Cause) -> bool {
    cause.layer() == Layer::Timers && cause != Cause::ConnectTimeout
}

/// Decides on one failure.
pub fn decide(situation: &Situation<'_>) -> Result<Delay, Stop> {
    let Situation { settings, plan: Plan { policy, .. }, diagnosis: Diagnosis { verdict, .. }, .. } = situation;
    let delay = situation.delay();
    if policy.mode == Mode::Always {
        return Ok(delay);
    }
    if let Some(stop) = situation.futility().filter(|_| settings.stop_when_hopeless) {
        return Err(stop);
    }
    if !situation.codes.iter().any(|code| policy.covers(code)) {
        return Err(Stop::NotListed);
    }
    if u64::from(situation.retries) >= policy.max_retries {
        return Err(Stop::OutOfRetries(policy.max_retries));
    }
    let never_connected =
        matches!(verdict.cause, Cause::ServerUnreachable | Cause::ConnectTimeout | Cause::Dns | Cause::Proxy);
    let (budget_ms, spent) = match settings.max_wait_ms {
        ms if ms > NEW_ROUTE_PATIENCE_MS
            && never_connected
            && situation.never_answered
            && settings.stop_when_hopeless =>
        {
            (NEW_ROUTE_PATIENCE_MS, Stop::NeverAnswered)
        }
        ms => (ms, Stop::OutOfTime),
    };
    let left_ms = budget_ms.saturating_sub(situation.failing_for_ms);
    match verdict.wait_ms {
        Some(stated) if delay.stated_ms > 0 && stated > left_ms => Err(Stop::ResetsTooLate(stated)),
        // A stated wait that just fits is served, without its margin.
        Some(_) if delay.stated_ms > 0 && left_ms > 0 => Ok(delay.within(left_ms)),
        _ if delay.soon_ms > left_ms || left_ms == 0 => Err(spent),
        _ => Ok(delay.within(left_ms)),
    }
}

impl Delay {
    fn within(self, ms: u64) -> Self {
        Self { stated_ms: self.stated_ms.min(ms), soon_ms: self.soon_ms.min(ms), late_ms: self.late_ms.min(ms) }
    }
}

#[cfg(test)]
mod tests;
