//! When each retry would start, and how long an outage that outlasts.

use medic_core::config::ActiveConfig;
use medic_core::config::change::read_form;
use medic_core::config::policy::{Mode, Plan, Policy, Source};
use medic_core::config::settings::{DEFAULT_MAX_WAIT_MS, Problem, Settings};
use medic_core::config::words::span;
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

const MAX_BARS: usize = 60;
/// Delays have stopped growing long before this retry, even from 1 ms to the longest timer.
const LEVEL_BY_RETRY: u32 = 200;
const NO_JITTER: f64 = 0.5;

/// The delay before one retry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Delay {
    /// Without jitter.
    pub ms: u64,
    /// With the most jitter.
    pub high_ms: u64,
    /// The delay, and the time since the first failure.
    pub label: Text,
}

/// A policy's retries, if every attempt fails at once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    /// The first delays.
    pub delays: Vec<Delay>,
    /// The longest of those.
    pub peak: Text,
    /// From the first failure to the last retry; absent when there is no last.
    pub outlasts_ms: Option<u64>,
    /// How long an outage it outlasts.
    pub summary: Text,
    /// Why the schedule isn't that of the policy as typed.
    pub note: Option<Text>,
}

/// How many retries start within `max_wait_ms`, and when the last does.
fn extent(plan: &Plan, max_wait_ms: u64) -> (u64, u64) {
    let delay = |retry| plan.policy.delay_ms(retry, plan.growth(), NO_JITTER);
    let (mut count, mut total) = (0, 0);
    for ms in (1..=LEVEL_BY_RETRY).map(delay) {
        if count == plan.policy.max_retries || total + ms > max_wait_ms {
            return (count, total);
        }
        (count, total) = (count + 1, total + ms);
    }
    let level = delay(LEVEL_BY_RETRY).max(1);
    let more = (plan.policy.max_retries - count).min((max_wait_ms - total) / level);
    (count + more, total + more * level)
}

fn summary(policy: &Policy, extent: Option<(u64, u64)>) -> Text {
    let Some((count, total)) = extent else {
        return text!(
            "Outlasts any outage: it retries until you stop it.",
            "可撑过任意时长的故障：会一直重试，直到你停止。"
        );
    };
    let outlasts = if count == 0 {
        text!("The first failure ends the turn.", "首次失败即结束本轮。")
    } else {
        text!("Outlasts an outage of about {total}.", "可撑过约 {total}的故障。", total = span(total))
    };
    if count == policy.max_retries {
        return outlasts;
    }
    outlasts.then(&text!(
        "maxWaitMs leaves time for {count} of the retries.",
        "受 maxWaitMs 限制，只来得及重试 {count} 次。"
    ))
}

impl Schedule {
    pub(crate) fn of(plan: &Plan, settings: &Settings) -> Self {
        let policy = &plan.policy;
        // The default `maxWaitMs` never costs a retry of a policy that the user wrote.
        let is_spared = plan.source == Source::User && settings.max_wait_ms == DEFAULT_MAX_WAIT_MS;
        let max_wait_ms = if settings.recover && !is_spared { settings.max_wait_ms } else { u64::MAX / 2 };
        let extent = (policy.mode == Mode::Normal).then(|| extent(plan, max_wait_ms));
        let retries = (1..).take_while(|retry| extent.is_none_or(|(count, _)| u64::from(*retry) <= count));
        let bar = |elapsed: &mut u64, retry| {
            let [ms, high_ms] = [NO_JITTER, 1.0].map(|random| policy.delay_ms(retry, plan.growth(), random));
            *elapsed += ms;
            let label = text!(
                "Retry {retry}: after {delay}, at {at}",
                "第 {retry} 次重试：等待 {delay}，累计 {at}",
                delay = span(ms),
                at = span(*elapsed)
            );
            Some(Delay { ms, high_ms, label })
        };
        let delays: Vec<_> = retries.take(MAX_BARS).scan(0, bar).collect();
        Self {
            peak: span(delays.last().map_or(0, |delay| delay.ms)),
            delays,
            outlasts_ms: extent.map(|(_, total)| total),
            summary: summary(policy, extent),
            note: None,
        }
    }
}

/// The schedule that a typed policy would give once saved, for a route or as the plugin's own.
pub fn preview(active: &ActiveConfig, provider: Option<&str>, typed: &Value) -> Result<Schedule, Vec<Problem>> {
    let (general, _) = active.settings();
    let settings = provider.map_or(&general, |id| general.for_provider(id));
    let base = provider.map_or_else(Policy::medic_default, |id| active.default_policy(id));
    let policy = read_form(typed, &base)?;
    let plan = match provider {
        None => Plan { policy: policy.clone(), source: Source::Medic },
        Some(_) if settings.recover => Plan::new(Some(&policy), &settings.policy, settings.strategy),
        Some(_) => Plan { policy: policy.clone(), source: Source::User },
    };
    let note = match plan.source {
        Source::Medic if provider.is_some() => Some(text!(
            "The strategy is force, so dsh-medic's policy applies instead of this one.",
            "当前应用方式为 force，实际生效的是 dsh-medic 的策略，而不是这里填写的。"
        )),
        Source::Boosted if plan.policy != policy => Some(text!(
            "The strategy is boost, which widens this policy as shown.",
            "当前应用方式为 boost，此策略会被放宽，如图所示。"
        )),
        _ => None,
    };
    Ok(Schedule { note, ..Schedule::of(&plan, settings) })
}
