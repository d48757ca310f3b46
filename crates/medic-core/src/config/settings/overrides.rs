//! The recovery settings as given at one level: in general, for a provider, or for one of its models.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;
use ts_rs::TS;

use super::fields::{Fields, find_in_any_case};
use super::route::{Route, read_route};
use crate::config::policy::{MAX_TIMER_MS, Mode, Policy, Strategy};
use crate::text;

const MAX_FALLBACKS: usize = 16;
const MAX_CONCURRENT: u64 = 10_000;
const MAX_CONTINUES: u64 = 100;
/// JavaScript's largest exact integer, which is dsh's bound on `maxRetries`.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
const TIMER_RANGE: RangeInclusive<u64> = 1..=MAX_TIMER_MS;

/// The settings given at one level. What is `None` comes from the level above.
#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Overrides {
    /// When false, diagnose only.
    pub recover: Option<bool>,
    /// Change a request that was refused or timed out, for the retry.
    pub repair: Option<bool>,
    /// How many times one unfinished reply is continued.
    pub max_continues: Option<u64>,
    /// How we combine our policy with the provider's own.
    pub strategy: Option<Strategy>,
    /// Whether retries are bounded.
    pub mode: Option<Mode>,
    /// Retries for one step.
    pub max_retries: Option<u64>,
    /// The failure codes to retry.
    pub retryable_codes: Option<Vec<String>>,
    /// The first delay.
    pub initial_delay_ms: Option<f64>,
    /// The longest delay.
    pub max_delay_ms: Option<f64>,
    /// Each delay varies by up to this share.
    pub jitter_ratio: Option<f64>,
    /// How many retries may follow an attempt that the provider accepted.
    pub max_paid_retries: Option<u64>,
    /// No attempt starts later than this after a step's first failure.
    pub max_wait_ms: Option<u64>,
    /// Don't repeat a request that is certain to fail again.
    pub stop_when_hopeless: Option<bool>,
    /// Keep retrying any failure that may end with time, or that a person may fix.
    pub unattended: Option<bool>,
    /// Replaces the list of the level above.
    pub fallback: Option<Vec<Route>>,
    /// The most requests to send at once. A provider's limit and a model's both hold.
    pub max_concurrent: Option<u64>,
    /// Sets Node's headers and body timers.
    pub undici_timeout_ms: Option<u64>,
    /// Tells us dsh's watchdog for a provider whose settings we can't read.
    pub stream_idle_timeout_ms: Option<u64>,
    /// Tells us the SDK's timer for such a provider.
    pub timeout_ms: Option<u64>,
    /// A provider's models, by id. Empty at the other levels.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[ts(as = "Option<BTreeMap<String, Overrides>>", optional)]
    pub models: BTreeMap<String, Overrides>,
}

impl Overrides {
    /// Reads the six settings of a policy. `base` is the policy of the level above.
    pub(super) fn read_policy(fields: &mut Fields<'_, '_>, base: &Policy) -> Self {
        let read = Self {
            mode: fields.choice("mode"),
            max_retries: fields.integer("maxRetries", 0..=MAX_SAFE_INTEGER),
            retryable_codes: fields.codes("retryableCodes"),
            initial_delay_ms: fields.time("initialDelayMs", TIMER_RANGE),
            max_delay_ms: fields.time("maxDelayMs", TIMER_RANGE),
            jitter_ratio: fields.number("jitterRatio", 0.0..=1.0),
            ..Self::default()
        };
        let max_delay_ms = read.max_delay_ms.unwrap_or(base.max_delay_ms);
        if let Some(initial) = read.initial_delay_ms
            && initial > max_delay_ms
        {
            let allowed = text!("no more than maxDelayMs ({max_delay_ms})", "不大于 maxDelayMs（{max_delay_ms}）的数");
            fields.reject("initialDelayMs", &initial.to_string().parse().unwrap_or_default(), &allowed);
        }
        read
    }

    /// Reads the settings that every level takes.
    pub(super) fn read_recovery(fields: &mut Fields<'_, '_>, base: &Policy) -> Self {
        let (recover, repair) = (fields.flag("recover"), fields.flag("repair"));
        let (max_continues, strategy) = (fields.integer("maxContinues", 0..=MAX_CONTINUES), fields.choice("strategy"));
        let policy = Self::read_policy(fields, base);
        Self {
            recover,
            repair,
            max_continues,
            strategy,
            max_paid_retries: fields.integer("maxPaidRetries", 0..=MAX_SAFE_INTEGER),
            max_wait_ms: fields.whole_time("maxWaitMs", 0..=MAX_TIMER_MS),
            stop_when_hopeless: fields.flag("stopWhenHopeless"),
            unattended: fields.flag("unattended"),
            fallback: fields.list("fallback", MAX_FALLBACKS, read_route),
            ..policy
        }
    }

    fn read_model(fields: &mut Fields<'_, '_>, base: &Policy) -> Self {
        let recovery = Self::read_recovery(fields, base);
        Self {
            max_concurrent: fields.integer("maxConcurrent", 1..=MAX_CONCURRENT),
            undici_timeout_ms: fields.whole_time("undiciTimeoutMs", TIMER_RANGE),
            stream_idle_timeout_ms: fields.whole_time("streamIdleTimeoutMs", TIMER_RANGE),
            timeout_ms: fields.whole_time("timeoutMs", TIMER_RANGE),
            ..recovery
        }
    }

    /// A provider takes all that a model does, and `models`.
    pub(super) fn read_provider(fields: &mut Fields<'_, '_>, base: &Policy) -> Self {
        let own = Self::read_model(fields, base);
        let policy = own.policy_over(base);
        let allowed = text!("a mapping of model ids to settings", "模型 id 到设置的映射");
        Self { models: fields.entries("models", &allowed, |fields| Self::read_model(fields, &policy)), ..own }
    }

    /// `base`, with what is given here in its place. The first delay is lowered if it would exceed the longest.
    pub(super) fn policy_over(&self, base: &Policy) -> Policy {
        let max_delay_ms = self.max_delay_ms.unwrap_or(base.max_delay_ms);
        Policy {
            mode: self.mode.unwrap_or(base.mode),
            max_retries: self.max_retries.unwrap_or(base.max_retries),
            retryable_codes: self.retryable_codes.as_ref().unwrap_or(&base.retryable_codes).clone(),
            initial_delay_ms: self.initial_delay_ms.unwrap_or(base.initial_delay_ms).min(max_delay_ms),
            max_delay_ms,
            jitter_ratio: self.jitter_ratio.unwrap_or(base.jitter_ratio),
        }
    }

    /// What is given for one of this provider's models, whose id may have been typed in another letter case.
    pub fn model(&self, id: &str) -> Option<&Self> {
        find_in_any_case(&self.models, id)
    }
}
