//! The plugin's own settings: their defaults and their validation.

mod fields;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::cause::Cause;
use crate::config::policy::{MAX_TIMER_MS, Policy, Strategy};
use crate::text;
use fields::Fields;
pub use fields::Problem;

/// `maxWaitMs` when it isn't set.
pub const DEFAULT_MAX_WAIT_MS: u64 = 3_600_000;
const MAX_KEEP: u64 = 1000;
const MAX_RULES: usize = 1000;
const MAX_FALLBACKS: usize = 16;
const MAX_CONCURRENT: u64 = 10_000;
/// JavaScript's largest exact integer, which is dsh's bound on `maxRetries`.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
const TIMER_RANGE: RangeInclusive<u64> = 1..=MAX_TIMER_MS;
const DELAY_RANGE: RangeInclusive<f64> = 1.0..=i32::MAX as f64;

/// The user's own reading of an error.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(optional_fields)]
pub struct Rule {
    /// Text to find in the error, in any letter case.
    #[serde(rename = "match")]
    pub text: String,
    /// The route that it applies to; all when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// What the error means.
    pub cause: Cause,
}

/// A provider and one of its models.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
pub struct Route {
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

/// The settings for one route.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ProviderSettings {
    /// Sets Node's headers and body timers.
    pub undici_timeout_ms: Option<u64>,
    /// Describes the watchdog of a route whose settings can't be read.
    pub stream_idle_timeout_ms: Option<u64>,
    /// Describes the SDK timer of a route whose settings can't be read.
    pub timeout_ms: Option<u64>,
    /// The most requests to send at once.
    pub max_concurrent: Option<u64>,
    /// Replaces the general `fallback` for this route.
    pub fallback: Option<Vec<Route>>,
}

/// All of the plugin's settings.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch in the config")]
pub struct Settings {
    /// How many verdicts `/why` shows.
    pub keep: u64,
    /// When false, diagnose only.
    pub recover: bool,
    /// Change a request that was refused or timed out, for the retry.
    pub repair: bool,
    /// How many times one unfinished reply is continued.
    pub max_continues: u64,
    /// How our policy meets a route's own.
    pub strategy: Strategy,
    /// Our policy.
    #[serde(flatten)]
    pub policy: Policy,
    /// Of a step's retries under our policy, how many may follow an attempt that the provider accepted.
    pub max_paid_retries: u64,
    /// No attempt starts later than this after a step's first failure.
    pub max_wait_ms: u64,
    /// Don't repeat a request that is certain to fail again.
    pub stop_when_hopeless: bool,
    /// Wait out whatever time or a person can mend.
    pub unattended: bool,
    /// Also write the planned policy into dsh's settings.
    pub persist: bool,
    /// The user's rules, which outrank ours.
    pub rules: Vec<Rule>,
    /// Routes to move to, in order.
    pub fallback: Vec<Route>,
    /// Settings by route id.
    pub providers: BTreeMap<String, ProviderSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self::read(&Value::Null).0
    }
}

fn read_policy(fields: &mut Fields<'_, '_>, base: Policy) -> Policy {
    let mode = fields.choice("mode").unwrap_or(base.mode);
    let max_retries = fields.integer("maxRetries", 0..=MAX_SAFE_INTEGER).unwrap_or(base.max_retries);
    let retryable_codes = fields.codes("retryableCodes").unwrap_or(base.retryable_codes);
    let initial = fields.number("initialDelayMs", DELAY_RANGE);
    let max_delay_ms = fields.number("maxDelayMs", DELAY_RANGE).unwrap_or(base.max_delay_ms);
    if let Some(initial) = initial.filter(|initial| *initial > max_delay_ms) {
        let allowed = text!("no more than maxDelayMs ({max_delay_ms})", "不大于 maxDelayMs（{max_delay_ms}）的数");
        fields.reject("initialDelayMs", &initial.to_string().parse().unwrap_or_default(), &allowed);
    }
    let initial_delay_ms = initial.unwrap_or(base.initial_delay_ms).min(max_delay_ms);
    let jitter_ratio = fields.number("jitterRatio", 0.0..=1.0).unwrap_or(base.jitter_ratio);
    Policy { mode, max_retries, retryable_codes, initial_delay_ms, max_delay_ms, jitter_ratio }
}

fn read_rule(fields: &mut Fields<'_, '_>) -> Option<Rule> {
    fields.require("match");
    fields.require("cause");
    let (text, provider, cause) = (fields.text("match"), fields.text("provider"), fields.choice("cause"));
    Some(Rule { text: text?, provider, cause: cause? })
}

fn read_fallback(fields: &mut Fields<'_, '_>) -> Option<Vec<Route>> {
    fields.list("fallback", MAX_FALLBACKS, |fields| {
        fields.require("provider");
        fields.require("model");
        let (provider, model) = (fields.text("provider"), fields.text("model"));
        Some(Route { provider: provider?, model: model? })
    })
}

fn read_provider(fields: &mut Fields<'_, '_>) -> ProviderSettings {
    ProviderSettings {
        undici_timeout_ms: fields.integer("undiciTimeoutMs", TIMER_RANGE),
        stream_idle_timeout_ms: fields.integer("streamIdleTimeoutMs", TIMER_RANGE),
        timeout_ms: fields.integer("timeoutMs", TIMER_RANGE),
        max_concurrent: fields.integer("maxConcurrent", 1..=MAX_CONCURRENT),
        fallback: read_fallback(fields),
    }
}

/// Validates a flat policy as typed into a form. What is missing comes from `base`.
pub fn parse_policy(value: &Value, base: Policy) -> Result<Policy, Vec<Problem>> {
    let mut problems = Vec::new();
    let mut fields = Fields::new(String::new(), value, &mut problems);
    let policy = read_policy(&mut fields, base);
    fields.finish();
    if problems.is_empty() { Ok(policy) } else { Err(problems) }
}

impl Settings {
    /// Reads the plugin's config. A bad setting is reported and takes its default; the rest still apply.
    pub fn read(config: &Value) -> (Self, Vec<Problem>) {
        let mut problems = Vec::new();
        let mut fields = Fields::new(String::new(), config, &mut problems);
        let settings = Self {
            keep: fields.integer("keep", 1..=MAX_KEEP).unwrap_or(10),
            recover: fields.flag("recover").unwrap_or(true),
            repair: fields.flag("repair").unwrap_or(true),
            max_continues: fields.integer("maxContinues", 0..=100).unwrap_or(3),
            strategy: fields.choice("strategy").unwrap_or(Strategy::Fill),
            policy: read_policy(&mut fields, Policy::medic_default()),
            max_paid_retries: fields.integer("maxPaidRetries", 0..=MAX_SAFE_INTEGER).unwrap_or(10),
            max_wait_ms: fields.integer("maxWaitMs", 0..=MAX_TIMER_MS).unwrap_or(DEFAULT_MAX_WAIT_MS),
            stop_when_hopeless: fields.flag("stopWhenHopeless").unwrap_or(true),
            unattended: fields.flag("unattended").unwrap_or(false),
            persist: fields.flag("persist").unwrap_or(false),
            rules: fields.list("rules", MAX_RULES, read_rule).unwrap_or_default(),
            fallback: read_fallback(&mut fields).unwrap_or_default(),
            providers: fields.entries("providers", read_provider).into_iter().collect(),
        };
        fields.finish();
        (settings, problems)
    }

    /// The settings for a route, whose id may have been typed in another letter case.
    pub fn provider(&self, id: &str) -> Option<&ProviderSettings> {
        let any_case = || self.providers.iter().find(|(name, _)| name.eq_ignore_ascii_case(id)).map(|(_, found)| found);
        self.providers.get(id).or_else(any_case)
    }

    /// The settings in force on one route.
    pub fn for_route(&self, _route: &Route) -> &Self {
        self
    }

    /// The routes to move to when this one fails.
    pub fn fallback_for(&self, route: &Route) -> &[Route] {
        self.provider(&route.provider).and_then(|own| own.fallback.as_deref()).unwrap_or(&self.fallback)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::policy::Mode;

    #[test]
    fn settings_as_people_type_them_equal_clean_ones() {
        let typed = json!({
            "Strategy": " Boost ", "maxretries": "7", "recover": "No", "keep": null,
            "retryableCodes": "rate_limit, server,SERVER", "rules": { "match": 1302, "cause": "Rate_Limit" },
        });
        let clean = json!({
            "strategy": "boost", "maxRetries": 7, "recover": false,
            "retryableCodes": ["RATE_LIMIT", "SERVER"], "rules": [{ "match": "1302", "cause": "rate-limit" }],
        });
        assert_eq!(Settings::read(&typed), (Settings::read(&clean).0, vec![]));
        assert_eq!(Settings::read(&clean).0.policy.max_retries, 7);
    }

    #[test]
    fn a_bad_setting_is_named_and_the_rest_still_apply() {
        let (settings, problems) = Settings::read(&json!({
            "mode": "always", "strategy": "gentle", "maxRetries": -1, "jitterRatio": "NaN", "retryableCodes": [],
            "initialDelayMs": 90_000, "timeoutMs": 5, "colour": 1,
            "rules": [{ "match": "x" }, { "match": "y", "cause": "auth", "provider": [] }, { "match": "z", "cause": "auth" }],
            "fallback": "backup", "providers": { "local": { "maxConcurrent": 0, "retryPolicy": {} } },
        }));
        assert_eq!((settings.policy.mode, settings.strategy, settings.rules.len()), (Mode::Always, Strategy::Fill, 1));
        insta::assert_snapshot!(
            problems.iter().map(|it| format!("{}\n{}", it.message.en, it.message.zh)).collect::<Vec<_>>().join("\n")
        );
    }

    #[test]
    fn a_low_maximum_alone_pulls_the_first_delay_down() {
        let policy = parse_policy(&json!({ "maxDelayMs": 200 }), Policy::medic_default()).unwrap();
        assert_eq!(policy.to_string(), "mode=normal retries=50 backoff=200ms->200ms codes=8");
    }

    #[test]
    fn what_is_serialized_reads_back_the_same() {
        let target = json!([{ "provider": "b", "model": "m" }]);
        let (settings, _) = Settings::read(&json!({ "fallback": target, "providers": { "A": { "fallback": [] } } }));
        assert_eq!(Settings::read(&serde_json::to_value(&settings).unwrap()), (settings.clone(), vec![]));
        assert_eq!(
            ["a", "c"].map(|id| settings.fallback_for(&Route { provider: id.into(), model: "m".into() }).len()),
            [0, 1]
        );
    }
}
