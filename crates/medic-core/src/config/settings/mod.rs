//! The plugin's own settings: their defaults and their validation.

mod fields;
mod overrides;
mod route;
mod time;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use self::fields::{Fields, find_in_any_case};
use crate::cause::Cause;
use crate::config::policy::{Policy, Strategy};
use crate::text;

pub use fields::Problem;
pub use overrides::Overrides;
pub use route::Route;

/// `maxWaitMs` when it isn't set.
pub const DEFAULT_MAX_WAIT_MS: u64 = 3_600_000;
const MAX_KEEP: u64 = 1000;
const MAX_RULES: usize = 1000;

/// A rule that the user wrote: an error that contains this text has this cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(optional_fields)]
pub struct Rule {
    /// Text to find in the error, in any letter case.
    #[serde(rename = "match")]
    pub text: String,
    /// The provider that it applies to; all when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// What the error means.
    pub cause: Cause,
}

/// The timers in our settings, in ms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TimerSettings {
    /// `undiciTimeoutMs`, which sets Node's headers and body timers.
    pub node: Option<u64>,
    /// `streamIdleTimeoutMs`, which tells us dsh's watchdog for a provider whose settings we can't read.
    pub watchdog: Option<u64>,
    /// `timeoutMs`, which tells us the SDK's timer for such a provider.
    pub sdk: Option<u64>,
}

/// All of the plugin's settings.
///
/// [`Settings::read`] gives the general settings. They also hold the settings in force for each provider and model that
/// has some of its own. Call [`Settings::for_route`] on the general settings, since those of one provider don't include
/// the other providers.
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
    /// How we combine our policy with a provider's own.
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
    /// Keep retrying any failure that may end with time, or that a person may fix.
    pub unattended: bool,
    /// Also write the planned policy into dsh's settings.
    pub persist: bool,
    /// The user's rules, which are tried before ours.
    pub rules: Vec<Rule>,
    /// The routes to fall back to, in order.
    pub fallback: Vec<Route>,
    /// What is given for each provider, by id. Only the general settings hold it.
    pub providers: BTreeMap<String, Overrides>,
    /// The timers that are given for this provider or route.
    #[serde(skip)]
    pub timers: TimerSettings,
    /// What is given for the provider whose settings these are, without its models.
    #[serde(skip)]
    pub(crate) given_for_provider: Overrides,
    /// What is given for the model whose settings these are.
    #[serde(skip)]
    pub(crate) given_for_model: Overrides,
    #[serde(skip)]
    provider_max_concurrent: Option<u64>,
    #[serde(skip)]
    model_max_concurrent: Option<u64>,
    /// In the general settings, those in force for each entry of `providers`.
    #[serde(skip)]
    by_provider: BTreeMap<String, Settings>,
    /// In a provider's settings, those in force for each entry of its `models`.
    #[serde(skip)]
    by_model: BTreeMap<String, Settings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            keep: 10,
            recover: true,
            repair: true,
            max_continues: 3,
            strategy: Strategy::Fill,
            policy: Policy::medic_default(),
            max_paid_retries: 10,
            max_wait_ms: DEFAULT_MAX_WAIT_MS,
            stop_when_hopeless: true,
            unattended: false,
            persist: false,
            rules: Vec::new(),
            fallback: Vec::new(),
            providers: BTreeMap::new(),
            timers: TimerSettings::default(),
            given_for_provider: Overrides::default(),
            given_for_model: Overrides::default(),
            provider_max_concurrent: None,
            model_max_concurrent: None,
            by_provider: BTreeMap::new(),
            by_model: BTreeMap::new(),
        }
    }
}

fn read_rule(fields: &mut Fields<'_, '_>) -> Option<Rule> {
    fields.require("match");
    fields.require("cause");
    let (text, provider, cause) = (fields.text("match"), fields.text("provider"), fields.choice("cause"));
    Some(Rule { text: text?, provider, cause: cause? })
}

/// Validates one rule as typed into a form.
pub fn parse_rule(value: &Value) -> Result<Rule, Vec<Problem>> {
    let mut problems = Vec::new();
    let mut fields = Fields::new(String::new(), value, &mut problems);
    let rule = read_rule(&mut fields);
    fields.finish();
    match rule {
        Some(rule) if problems.is_empty() => Ok(rule),
        _ => Err(problems),
    }
}

/// Validates a flat policy as typed into a form. What is missing comes from `base`.
pub fn parse_policy(value: &Value, base: &Policy) -> Result<Policy, Vec<Problem>> {
    let mut problems = Vec::new();
    let mut fields = Fields::new(String::new(), value, &mut problems);
    let policy = Overrides::read_policy(&mut fields, base).policy_over(base);
    fields.finish();
    if problems.is_empty() { Ok(policy) } else { Err(problems) }
}

impl Settings {
    /// Reads the plugin's config. A bad setting is reported and takes its default; the rest still apply.
    pub fn read(config: &Value) -> (Self, Vec<Problem>) {
        let mut problems = Vec::new();
        let mut fields = Fields::new(String::new(), config, &mut problems);
        let defaults = Self::default();
        let mut settings = Self {
            keep: fields.integer("keep", 1..=MAX_KEEP).unwrap_or(defaults.keep),
            ..defaults.with(&Overrides::read_recovery(&mut fields, &defaults.policy))
        };
        settings.persist = fields.flag("persist").unwrap_or(defaults.persist);
        settings.rules = fields.list("rules", MAX_RULES, read_rule).unwrap_or_default();
        let allowed = text!("a mapping of provider ids to settings", "提供方 id 到设置的映射");
        let providers =
            fields.entries("providers", &allowed, |fields| Overrides::read_provider(fields, &settings.policy));
        fields.finish();
        settings.by_provider = providers.iter().map(|(id, own)| (id.clone(), settings.with_provider(own))).collect();
        settings.providers = providers;
        (settings, problems)
    }

    /// These settings, with those that `own` gives in their place.
    fn with(&self, own: &Overrides) -> Self {
        Self {
            recover: own.recover.unwrap_or(self.recover),
            repair: own.repair.unwrap_or(self.repair),
            max_continues: own.max_continues.unwrap_or(self.max_continues),
            strategy: own.strategy.unwrap_or(self.strategy),
            policy: own.policy_over(&self.policy),
            max_paid_retries: own.max_paid_retries.unwrap_or(self.max_paid_retries),
            max_wait_ms: own.max_wait_ms.unwrap_or(self.max_wait_ms),
            stop_when_hopeless: own.stop_when_hopeless.unwrap_or(self.stop_when_hopeless),
            unattended: own.unattended.unwrap_or(self.unattended),
            fallback: own.fallback.as_ref().unwrap_or(&self.fallback).clone(),
            timers: TimerSettings {
                node: own.undici_timeout_ms.or(self.timers.node),
                watchdog: own.stream_idle_timeout_ms.or(self.timers.watchdog),
                sdk: own.timeout_ms.or(self.timers.sdk),
            },
            ..self.clone()
        }
    }

    fn with_provider(&self, own: &Overrides) -> Self {
        let given_for_provider = Overrides { models: BTreeMap::new(), ..own.clone() };
        let provider = Self { provider_max_concurrent: own.max_concurrent, given_for_provider, ..self.with(own) };
        let with_model = |own: &Overrides| Self {
            model_max_concurrent: own.max_concurrent,
            given_for_model: own.clone(),
            ..provider.with(own)
        };
        let by_model = own.models.iter().map(|(id, own)| (id.clone(), with_model(own))).collect();
        Self { by_model, ..provider }
    }

    /// What is given for a provider, without what it inherits.
    pub fn provider(&self, id: &str) -> Option<&Overrides> {
        find_in_any_case(&self.providers, id)
    }

    /// The settings in force for a provider. If `self` already belongs to a provider or a route, it is returned.
    pub fn for_provider(&self, id: &str) -> &Self {
        find_in_any_case(&self.by_provider, id).unwrap_or(self)
    }

    /// The settings in force on one route: the model's over the provider's over the general ones.
    pub fn for_route(&self, route: &Route) -> &Self {
        let provider = self.for_provider(&route.provider);
        find_in_any_case(&provider.by_model, &route.model).unwrap_or(provider)
    }

    /// The most requests to send at once: across the route's provider, and to its model alone.
    pub fn concurrency_limits(&self, route: &Route) -> (Option<u64>, Option<u64>) {
        let settings = self.for_route(route);
        (settings.provider_max_concurrent, settings.model_max_concurrent)
    }

    /// The routes to fall back to when this one fails.
    pub fn fallback_for(&self, route: &Route) -> &[Route] {
        &self.for_route(route).fallback
    }
}

/// What the level below inherits from these settings. A limit on concurrency is shared, and so isn't inherited.
impl From<&Settings> for Overrides {
    fn from(settings: &Settings) -> Self {
        let policy = &settings.policy;
        Self {
            recover: Some(settings.recover),
            repair: Some(settings.repair),
            max_continues: Some(settings.max_continues),
            strategy: Some(settings.strategy),
            mode: Some(policy.mode),
            max_retries: Some(policy.max_retries),
            retryable_codes: Some(policy.retryable_codes.clone()),
            initial_delay_ms: Some(policy.initial_delay_ms),
            max_delay_ms: Some(policy.max_delay_ms),
            jitter_ratio: Some(policy.jitter_ratio),
            max_paid_retries: Some(settings.max_paid_retries),
            max_wait_ms: Some(settings.max_wait_ms),
            stop_when_hopeless: Some(settings.stop_when_hopeless),
            unattended: Some(settings.unattended),
            fallback: Some(settings.fallback.clone()),
            max_concurrent: None,
            undici_timeout_ms: settings.timers.node,
            stream_idle_timeout_ms: settings.timers.watchdog,
            timeout_ms: settings.timers.sdk,
            models: BTreeMap::new(),
        }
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
        let policy = parse_policy(&json!({ "maxDelayMs": 200 }), &Policy::medic_default()).unwrap();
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
