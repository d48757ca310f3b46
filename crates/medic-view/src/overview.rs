//! The settings page's first view, which needs no history.

use medic_core::cause::Cause;
use medic_core::config::change::as_setting;
use medic_core::config::dsh::{DshSettings, Provider, Timers};
use medic_core::config::policy::{Mode, Plan, Policy, Source};
use medic_core::config::settings::{Overrides, Settings};
use medic_core::config::{ActiveConfig, POLICY_KEY, words};
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::edits::{EditView, edits};
use crate::rule_preview::handling;
use crate::schedule::{Schedule, policy_line};
use crate::timers::TimersView;

/// Error codes that the form offers, besides those that we retry by default.
const OTHER_CODES: [&str; 2] = ["STREAM_CLOSED", "MALFORMED_RESPONSE"];

/// One active provider.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ProviderView {
    /// Its id.
    pub id: String,
    /// Its display name.
    pub name: String,
    /// Its models' ids.
    pub models: Vec<String>,
    /// Whether the user's policy or dsh-medic's applies.
    pub source: Source,
    /// The policy in force, in one line.
    pub summary: Text,
    /// Its retries.
    pub schedule: Schedule,
    /// The form's initial values.
    pub form: Policy,
    /// The policy that would apply if it had none of its own.
    pub default_policy: Policy,
    /// Its `retryPolicy` as the settings file has it, or null.
    #[ts(type = "unknown")]
    pub written: Value,
    /// We wrote that policy, and it is still the one in force.
    pub persisted: bool,
    /// Whether dsh can write its settings.
    pub editable: bool,
    /// What the user should know before editing.
    pub note: Option<Text>,
    /// Its timers.
    pub timers: TimersView,
    /// The plugin's settings for it and for its models.
    pub levels: Levels,
}

/// The plugin's settings for a provider and its models, and what each inherits.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Levels {
    /// What the user set for the provider and its models.
    pub given: Overrides,
    /// The values that apply where the user set nothing for the provider.
    pub provider_inherits: Overrides,
    /// The values that apply where the user set nothing for a model.
    pub model_inherits: Overrides,
}

/// A cause that a rule can name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct CauseName {
    /// Its id.
    pub cause: Cause,
    /// Its heading.
    pub title: Text,
    /// Whether a failure with this cause is retried.
    pub handling: Text,
}

/// Providers, timers and the plugin's settings.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The active providers.
    pub providers: Vec<ProviderView>,
    /// The file that holds the providers' settings.
    pub file: String,
    /// Whether that file holds a policy that we wrote and can remove.
    pub can_unpersist: bool,
    /// The plugin's settings in force.
    pub settings: Settings,
    /// The plugin's default settings.
    pub defaults: Settings,
    /// The settings that were changed on the page.
    pub edited: Vec<EditView>,
    /// The codes to offer.
    pub codes: Vec<String>,
    /// The causes to offer.
    pub causes: Vec<CauseName>,
    /// What is wrong with the config or the state file.
    pub warnings: Vec<Text>,
}

fn note(provider: &Provider, source: Source) -> Option<Text> {
    if provider.namespace.is_none() {
        return Some(text!("This provider keeps no settings that dsh can edit.", "该提供方没有可由 dsh 编辑的设置。"));
    }
    match (&provider.own_policy, source) {
        (Some(_), Source::Medic) => Some(text!(
            "The strategy is force, so this provider's own policy is set aside.",
            "当前应用方式为 force，该提供方自己的策略不会生效。"
        )),
        (Some(_), _) if provider.user[POLICY_KEY].is_null() => Some(text!(
            "This policy comes from a config layer beneath your settings. Saving overrides it.",
            "此策略来自用户设置之下的配置层，保存后将覆盖它。"
        )),
        _ => None,
    }
}

/// Says so if the policy that we wrote to the file is no longer the one in force.
fn outdated_note(active: &ActiveConfig, provider: &Provider, plan: &Plan) -> Option<Text> {
    let in_file = active.dsh.provider(&provider.id)?.own_policy.as_ref()?;
    if !active.is_persisted(provider) || as_setting(in_file) == as_setting(&plan.policy) {
        return None;
    }
    Some(text!(
        "dsh's settings still hold a policy that dsh-medic wrote earlier ({old}). Write to every provider updates it.",
        "dsh 的设置中仍是 dsh-medic 先前写入的策略（{old}）。点击“写入所有提供方”即可更新。",
        old = words::summary(in_file)
    ))
}

/// In `always` mode dsh stores no count or codes. We fill in the defaults, in case the user switches back to `normal`.
fn form(policy: Policy, default: &Policy) -> Policy {
    if policy.mode == Mode::Normal {
        return policy;
    }
    Policy { max_retries: default.max_retries, retryable_codes: default.retryable_codes.clone(), ..policy }
}

fn levels(provider: &str, dsh: &DshSettings, settings: &Settings) -> Levels {
    // Settings without `providers`, which give the timers that the provider would have if it had no entry there.
    let mut general = Settings::default();
    general.recover = settings.recover;
    let inherited = |from: &Settings, timers: Timers| Overrides {
        undici_timeout_ms: Some(timers.node_ms),
        stream_idle_timeout_ms: timers.watchdog_ms,
        timeout_ms: timers.sdk_ms,
        ..from.into()
    };
    Levels {
        given: settings.provider(provider).cloned().unwrap_or_default(),
        provider_inherits: inherited(settings, dsh.timers(provider, &general)),
        model_inherits: inherited(settings.for_provider(provider), dsh.timers(provider, settings)),
    }
}

fn provider_view(active: &ActiveConfig, provider: &Provider, dsh: &DshSettings, settings: &Settings) -> ProviderView {
    let plan = dsh.plan(&provider.id, settings);
    let models = provider.value["models"].as_array().into_iter().flatten();
    let (outdated, default_policy) = (outdated_note(active, provider, &plan), active.default_policy(&provider.id));
    ProviderView {
        id: provider.id.clone(),
        name: if provider.name.is_empty() { provider.id.clone() } else { provider.name.clone() },
        models: models.filter_map(|model| model["id"].as_str().map(String::from)).collect(),
        source: plan.source,
        summary: policy_line(&plan, settings.for_provider(&provider.id)),
        schedule: Schedule::of(&plan, settings.for_provider(&provider.id)),
        written: provider.user[POLICY_KEY].clone(),
        persisted: active.is_persisted(provider) && outdated.is_none(),
        editable: provider.namespace.is_some(),
        note: outdated.or_else(|| note(provider, plan.source)),
        timers: dsh.timers(&provider.id, settings).into(),
        levels: levels(&provider.id, dsh, settings),
        form: form(provider.own_policy.clone().unwrap_or(plan.policy), &default_policy),
        default_policy,
    }
}

/// Providers, timers and the plugin's settings.
pub fn overview(active: &ActiveConfig) -> Overview {
    let ((settings, problems), dsh) = (active.settings(), active.dsh_settings_for_engine());
    Overview {
        providers: dsh.providers.iter().map(|provider| provider_view(active, provider, &dsh, &settings)).collect(),
        file: active.file().into(),
        can_unpersist: active.can_unpersist(),
        settings,
        defaults: Settings::default(),
        edited: edits(active),
        codes: Policy::medic_default().retryable_codes.into_iter().chain(OTHER_CODES.map(String::from)).collect(),
        causes: Cause::ALL
            .iter()
            .map(|&cause| CauseName { cause, title: cause.title(), handling: handling(cause) })
            .collect(),
        warnings: active.trouble.iter().cloned().chain(problems.into_iter().map(|it| it.message)).collect(),
    }
}
