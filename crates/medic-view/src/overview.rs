//! The settings page's first view, which needs no history.

use medic_core::cause::Cause;
use medic_core::config::host::{Host, Provider, Timers};
use medic_core::config::policy::{Policy, Source};
use medic_core::config::settings::{Overrides, Settings};
use medic_core::config::{ActiveConfig, POLICY_KEY, words};
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::schedule::Schedule;
use crate::timers::TimerBoard;

/// Codes of dsh's adapters that are worth offering, besides those that we retry by default.
const OTHER_CODES: [&str; 2] = ["STREAM_CLOSED", "MALFORMED_RESPONSE"];

/// One active provider.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RouteView {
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
    /// That policy is one that we wrote.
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
}

/// Providers, timers and the plugin's settings.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The active providers.
    pub routes: Vec<RouteView>,
    /// The file that holds the providers' settings.
    pub file: String,
    /// Whether there is anything of ours to take out of it.
    pub can_unpersist: bool,
    /// The plugin's settings in force.
    pub settings: Settings,
    /// What they are when nothing is set.
    pub defaults: Settings,
    /// Those that were changed on the page, as dotted paths.
    pub edited: Vec<String>,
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

fn levels(provider: &str, host: &Host, settings: &Settings) -> Levels {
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
        provider_inherits: inherited(settings, host.timers(provider, &general)),
        model_inherits: inherited(settings.for_provider(provider), host.timers(provider, settings)),
    }
}

fn route_view(active: &ActiveConfig, route: &Provider, host: &Host, settings: &Settings) -> RouteView {
    let plan = host.plan(&route.id, settings);
    let models = route.value["models"].as_array().into_iter().flatten();
    RouteView {
        id: route.id.clone(),
        name: if route.name.is_empty() { route.id.clone() } else { route.name.clone() },
        models: models.filter_map(|model| model["id"].as_str().map(String::from)).collect(),
        source: plan.source,
        summary: words::summary(&plan.policy),
        schedule: Schedule::of(&plan, settings.for_provider(&route.id)),
        default_policy: active.default_policy(&route.id),
        written: route.user[POLICY_KEY].clone(),
        persisted: active.is_persisted(route),
        editable: route.namespace.is_some(),
        note: note(route, plan.source),
        timers: host.timers(&route.id, settings).into(),
        levels: levels(&route.id, host, settings),
        form: route.own_policy.clone().unwrap_or(plan.policy),
    }
}

/// Providers, timers and the plugin's settings.
pub fn overview(active: &ActiveConfig) -> Overview {
    let ((settings, problems), host) = (active.settings(), active.host_for_engine());
    Overview {
        routes: host.providers.iter().map(|route| route_view(active, route, &host, &settings)).collect(),
        file: active.file().into(),
        can_unpersist: active.can_unpersist(),
        settings,
        defaults: Settings::default(),
        edited: active.edited_keys(),
        codes: Policy::medic_default().retryable_codes.into_iter().chain(OTHER_CODES.map(String::from)).collect(),
        causes: Cause::ALL.iter().map(|&cause| CauseName { cause, title: cause.title() }).collect(),
        warnings: active.trouble.iter().cloned().chain(problems.into_iter().map(|it| it.message)).collect(),
    }
}
