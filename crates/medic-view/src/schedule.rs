//! When each retry of a policy would start, and how long an outage the retries can outlast.

use medic_core::config::ActiveConfig;
use medic_core::config::change::read_form;
use medic_core::config::policy::{Mode, Plan, Policy, Source};
use medic_core::config::settings::{DEFAULT_MAX_WAIT_MS, Problem, Settings};
use medic_core::config::words::{self, span};
use medic_core::decide::UNATTENDED_MS;
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use serde_json::{Map, Value};
use ts_rs::TS;

const MAX_BARS: usize = 60;
/// By this retry, the delay of any policy has stopped growing.
const LAST_GROWING_RETRY: u32 = 200;
/// The random value at which jitter neither adds to a delay nor takes from it.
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
    /// From the first failure to the last retry; absent for an endless policy.
    pub outlasts_ms: Option<u64>,
    /// How long an outage it outlasts.
    pub summary: Text,
    /// Why the schedule isn't that of the policy as typed.
    pub note: Option<Text>,
}

/// How many retries start within the time limit, and when the last one starts. `None` for an endless policy.
fn retries_in_time(plan: &Plan, settings: &Settings) -> Option<(u64, u64)> {
    if plan.policy.mode == Mode::Always {
        return None;
    }
    // The default `maxWaitMs` doesn't limit a policy that the user wrote.
    let is_exempt = plan.source == Source::User && settings.max_wait_ms == DEFAULT_MAX_WAIT_MS;
    let limit_ms = if settings.recover && !is_exempt { Some(settings.max_wait_ms) } else { None };
    let delay = |retry| plan.policy.delay_ms(retry, plan.growth(), NO_JITTER);
    let (mut count, mut total) = (0, 0);
    for ms in (1..=LAST_GROWING_RETRY).map(delay) {
        if count == plan.policy.max_retries || limit_ms.is_some_and(|limit| total + ms > limit) {
            return Some((count, total));
        }
        (count, total) = (count + 1, total + ms);
    }
    // All further delays are equal, so we can divide to count them.
    let final_delay_ms = delay(LAST_GROWING_RETRY).max(1);
    let more =
        (plan.policy.max_retries - count).min(limit_ms.map_or(u64::MAX, |limit| (limit - total) / final_delay_ms));
    Some((count + more, total.saturating_add(more.saturating_mul(final_delay_ms))))
}

fn unattended_note(settings: &Settings) -> Option<Text> {
    if !settings.recover || !settings.unattended {
        return None;
    }
    Some(text!(
        "Unattended, it goes on for up to {limit} if waiting can help.",
        "无人值守时，只要等待有用，最长会持续 {limit}。",
        limit = span(settings.max_wait_ms.max(UNATTENDED_MS))
    ))
}

/// The policy in one line, with only the retries that the time limit leaves room for.
pub(crate) fn policy_line(plan: &Plan, settings: &Settings) -> Text {
    let configured = plan.policy.max_retries;
    let count = retries_in_time(plan, settings).map_or(configured, |(count, _)| count);
    let mut line = words::summary(&Policy { max_retries: count, ..plan.policy.clone() });
    if count < configured {
        line = text!(
            "{line} (the time limit of {limit} allows {count} of {configured})",
            "{line}（最长等待 {limit}，{configured} 次中只来得及 {count} 次）",
            line = line,
            limit = span(settings.max_wait_ms)
        );
    }
    match unattended_note(settings) {
        Some(note) => text!("{line}. {note}", "{line}。{note}", line = line, note = note),
        None => line,
    }
}

fn summary(policy: &Policy, retries_in_time: Option<(u64, u64)>) -> Text {
    let Some((count, total)) = retries_in_time else {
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
        "The time limit leaves time for {count} of the retries.",
        "受最长等待时间限制，只来得及重试 {count} 次。"
    ))
}

impl Schedule {
    pub(crate) fn of(plan: &Plan, settings: &Settings) -> Self {
        let policy = &plan.policy;
        let retries_in_time = retries_in_time(plan, settings);
        let retries = (1..).take_while(|retry| retries_in_time.is_none_or(|(count, _)| u64::from(*retry) <= count));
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
            outlasts_ms: retries_in_time.map(|(_, total)| total),
            summary: summary(policy, retries_in_time),
            note: unattended_note(settings),
        }
    }
}

/// The schedule of the plugin's own policy, under the time limit that is typed in the same form.
fn preview_general(mut settings: Settings, typed: &Value) -> Result<Schedule, Vec<Problem>> {
    let fields = typed.as_object().cloned().unwrap_or_default();
    let (limits, policy): (Map<_, _>, Map<_, _>) =
        fields.into_iter().partition(|(key, _)| key == "maxWaitMs" || key == "unattended");
    let policy = read_form(&policy.into(), &Policy::medic_default())?;
    if !limits.is_empty() {
        let (read, problems) = Settings::read(&limits.into());
        if !problems.is_empty() {
            return Err(problems);
        }
        (settings.max_wait_ms, settings.unattended) = (read.max_wait_ms, read.unattended);
    }
    Ok(Schedule::of(&Plan { policy, source: Source::Medic }, &settings))
}

/// The schedule that a typed policy would give once saved, for a provider or as the plugin's own.
pub fn preview(active: &ActiveConfig, provider: Option<&str>, typed: &Value) -> Result<Schedule, Vec<Problem>> {
    let (general, _) = active.settings();
    let Some(provider) = provider else { return preview_general(general, typed) };
    let settings = general.for_provider(provider);
    let policy = read_form(typed, &active.default_policy(provider))?;
    let plan = if settings.recover {
        Plan::new(Some(&policy), &settings.policy, settings.strategy)
    } else {
        Plan { policy: policy.clone(), source: Source::User }
    };
    let note = match plan.source {
        Source::Medic => Some(text!(
            "The strategy is force, so dsh-medic's policy applies instead of this one.",
            "当前应用方式为 force，实际生效的是 dsh-medic 的策略，而不是这里填写的。"
        )),
        Source::Boosted if plan.policy != policy => Some(text!(
            "The strategy is boost, which widens this policy as shown.",
            "当前应用方式为 boost，此策略会被放宽，如图所示。"
        )),
        _ if policy.mode == Mode::Always => Some(text!(
            "An endless policy has no count or codes, so saving resets those two fields.",
            "无限重试的策略不含次数和错误码，保存后这两项会恢复默认。"
        )),
        _ => None,
    };
    let schedule = Schedule::of(&plan, settings);
    Ok(Schedule { note: note.or(schedule.note), ..schedule })
}
