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
use crate::timers::TimerBoard;

/// Codes of dsh's adapters that are worth offering, besides those that we retry by default.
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
    /// Whose policy is in force.
    pub source: Source,
    /// The policy in force, in one line.
    pub summary: Text,
    /// Its retries.
    pub schedule: Schedule,
    /// What the form starts from.
    pub form: Policy,
    /// What it would run under with no policy of its own.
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
    pub timers: TimerBoard,
    /// The plugin's settings for it and for its models.
    pub levels: Levels,
}

/// The plugin's settings for a provider and its models, and what each inherits.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Levels {
    /// What is given for the provider, with its models.
    pub given: Overrides,
    /// What the provider has where nothing is given for it.
    pub provider_inherits: Overrides,
    /// What a model has where nothing is given for it.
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
    /// Whether there is anything of ours to take out of it.
    pub can_unpersist: bool,
    /// The plugin's settings in force.
    pub settings: Settings,
    /// What they are when nothing is set.
    pub defaults: Settings,
    /// Those that were changed on the page.
    pub edited: Vec<EditView>,
    /// The codes to offer.
    pub codes: Vec<String>,
    /// The causes to offer.
    pub causes: Vec<CauseName>,
    /// What is wrong with the config or the state file.
    pub warnings: Vec<Text>,
}

fn note(route: &Provider, source: Source) -> Option<Text> {
    if route.namespace.is_none() {
        return Some(text!("This provider keeps no settings that dsh can edit.", "该提供方没有可由 dsh 编辑的设置。"));
    }
    route.own_policy.as_ref()?;
    match source {
        Source::Medic => Some(text!(
            "The strategy is force, so this provider's own policy is set aside.",
            "当前应用方式为 force，该提供方自己的策略不会生效。"
        )),
        _ => route.user[POLICY_KEY].is_null().then(|| {
            text!(
                "This policy comes from a config layer beneath your settings. Saving overrides it.",
                "此策略来自用户设置之下的配置层，保存后将覆盖它。"
            )
        }),
    }
}

/// Says so if the policy that we wrote to the file is no longer the one in force.
fn outdated_note(active: &ActiveConfig, route: &Provider, plan: &Plan) -> Option<Text> {
    let in_file = active.dsh.provider(&route.id)?.own_policy.as_ref()?;
    (active.is_persisted(route) && as_setting(in_file) != as_setting(&plan.policy)).then(|| {
        text!(
            "dsh's settings still hold a policy that dsh-medic wrote earlier ({old}). Write to every provider updates it.",
            "dsh 的设置中仍是 dsh-medic 先前写入的策略（{old}）。点击“写入所有提供方”即可更新。",
            old = words::summary(in_file)
        )
    })
}

/// dsh keeps no count or codes under `always`, so the form has the defaults ready for a return to `normal`.
fn form(policy: Policy, default: &Policy) -> Policy {
    if policy.mode == Mode::Normal {
        return policy;
    }
    Policy { max_retries: default.max_retries, retryable_codes: default.retryable_codes.clone(), ..policy }
}

fn levels(provider: &str, dsh: &DshSettings, settings: &Settings) -> Levels {
    // The general settings without `providers`, for the timers that the provider would have without its entry.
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

fn provider_view(active: &ActiveConfig, route: &Provider, dsh: &DshSettings, settings: &Settings) -> ProviderView {
    let plan = dsh.plan(&route.id, settings);
    let models = route.value["models"].as_array().into_iter().flatten();
    let (outdated, default_policy) = (outdated_note(active, route, &plan), active.default_policy(&route.id));
    ProviderView {
        id: route.id.clone(),
        name: if route.name.is_empty() { route.id.clone() } else { route.name.clone() },
        models: models.filter_map(|model| model["id"].as_str().map(String::from)).collect(),
        source: plan.source,
        summary: policy_line(&plan, settings.for_provider(&route.id)),
        schedule: Schedule::of(&plan, settings.for_provider(&route.id)),
        written: route.user[POLICY_KEY].clone(),
        persisted: active.is_persisted(route) && outdated.is_none(),
        editable: route.namespace.is_some(),
        note: outdated.or_else(|| note(route, plan.source)),
        timers: dsh.timers(&route.id, settings).into(),
        levels: levels(&route.id, dsh, settings),
        form: form(route.own_policy.clone().unwrap_or(plan.policy), &default_policy),
        default_policy,
    }
}

/// Providers, timers and the plugin's settings.
pub fn overview(active: &ActiveConfig) -> Overview {
    let ((settings, problems), dsh) = (active.settings(), active.dsh_settings_for_engine());
    Overview {
        providers: dsh.providers.iter().map(|route| provider_view(active, route, &dsh, &settings)).collect(),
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
