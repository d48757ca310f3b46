//! What dsh's settings say of each route, and where those settings live.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;
use url::Url;

use crate::config::policy::{MAX_TIMER_MS, Plan, Policy, Source};
use crate::config::profile::Profile;
use crate::config::settings::Settings;
use crate::text;
use crate::text::Text;

/// From 0.2 on, dsh keeps this much of the window free by default, and never compacts early if it can't.
pub(crate) const DSH_HEADROOM_TOKENS: u64 = 65_536;
/// undici's default for both its headers timer and its body timer.
pub const NODE_TIMER_MS: u64 = 300_000;
/// The default of the OpenAI and Anthropic SDKs.
pub const SDK_TIMER_MS: u64 = 600_000;
/// dsh's default `streamIdleTimeoutMs`.
pub const WATCHDOG_MS: u64 = 300_000;
/// Node's timers are coarse, so they are lifted this far past the user's limit.
const LIFT_MARGIN_MS: u64 = 5000;

/// Whether an address is on the user's own machine or network.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(ip)) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
        Some(url::Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Some(url::Host::Domain(name)) => {
            matches!(name.rsplit('.').next(), Some("localhost" | "local" | "lan" | "internal"))
        }
        None => false,
    }
}

/// A namespace of dsh's settings, as `settings.describe` gives it.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
pub struct Namespace {
    /// Its name.
    pub ns: String,
    /// The settings in force.
    #[ts(type = "unknown")]
    pub value: Value,
    /// The settings as the user wrote them.
    #[ts(type = "unknown")]
    pub user: Value,
    /// Moves on with every change.
    pub revision: u64,
}

/// An active provider, as dsh's `llm` service lists it.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields = nullable)]
pub struct Listing {
    /// Its id.
    pub id: String,
    /// Its display name.
    pub name: String,
    /// The namespace of its settings.
    pub settings_ns: Option<String>,
    /// The path to them within the namespace.
    pub settings_path: Vec<String>,
    /// The policy that dsh itself would apply.
    pub policy: Option<Policy>,
}

/// The files that hold settings on this dsh.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields = nullable)]
pub struct Files {
    /// Holds the providers' settings: `settings.yaml`, or the profile's patch file from dsh 0.2 on.
    pub settings: Option<String>,
    /// The profile's patch file, which holds plugins' config.
    pub patch: Option<String>,
}

impl Files {
    /// Whether this is dsh 0.2 or later, where settings are config rows in the profile's patch file.
    pub fn is_per_profile(&self) -> bool {
        self.settings.is_some() && self.settings == self.patch
    }
}

/// How the user works with dsh.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interface {
    /// One task from the command line.
    Headless,
    /// The Web UI or the desktop app, where agent presets hold the rows for compaction and tools.
    Web,
}

/// dsh's settings, untouched.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
pub struct DshSnapshot {
    /// The active providers.
    pub providers: Vec<Listing>,
    /// Every namespace.
    pub namespaces: Vec<Namespace>,
    /// Where they are stored.
    pub files: Files,
    /// How the user works with dsh, if it is one of the known ways.
    #[ts(type = "'headless' | 'web' | null")]
    pub interface: Option<Interface>,
    /// The config in force of the plugins that a fix may name, by row id.
    #[ts(type = "Record<string, unknown>")]
    pub rows: BTreeMap<String, Value>,
}

/// One provider's settings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Provider {
    /// Its id.
    pub id: String,
    /// Its display name.
    pub name: String,
    /// The namespace of its settings; absent when they can't be read.
    pub namespace: Option<String>,
    /// The path to them within the namespace.
    pub path: Vec<String>,
    /// The namespace's revision.
    pub revision: u64,
    /// Its section, with defaults filled in.
    pub value: Value,
    /// Its section as the user wrote it.
    pub user: Value,
    /// The policy that the user gave it.
    pub own_policy: Option<Policy>,
}

/// A route's timers, in ms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Timers {
    /// dsh's idle watchdog, if known.
    pub watchdog_ms: Option<u64>,
    /// The SDK's wait for headers, if the adapter has an SDK.
    pub sdk_ms: Option<u64>,
    /// Node's headers and body timers.
    pub node_ms: u64,
    /// `node_ms` comes from `undiciTimeoutMs`, and so doesn't follow the other two.
    pub node_pinned: bool,
}

/// dsh's settings as we use them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct DshSettings {
    /// The active providers, by id.
    pub providers: Vec<Provider>,
    /// Where settings are stored.
    pub files: Files,
    /// The language that the user picked in dsh.
    pub locale: Option<String>,
    /// Codes that this dsh retries by default, and dsh 0.2.1 doesn't.
    pub newer_default_codes: BTreeSet<String>,
    /// How the user works with dsh, if known.
    pub interface: Option<Interface>,
    /// The config in force of the plugins that a fix may name. Empty when dsh isn't running.
    pub rows: BTreeMap<String, Value>,
    /// What the settings files hold, if they were read.
    pub profile: Option<Arc<Profile>>,
}

impl From<DshSnapshot> for DshSettings {
    fn from(DshSnapshot { providers: listings, namespaces, files, interface, rows }: DshSnapshot) -> Self {
        let find = |name: &str| namespaces.iter().find(|namespace| namespace.ns == name);
        let mut providers = Vec::new();
        let mut default_codes = Vec::new();
        for listing in listings {
            let namespace = listing.settings_ns.as_deref().and_then(find);
            let section = |root: &Value| listing.settings_path.iter().fold(root, |node, key| &node[key]).clone();
            let (value, user) = namespace.map(|it| (section(&it.value), section(&it.user))).unwrap_or_default();
            // dsh's default differs between versions, so a policy is the user's only if the settings hold one.
            let is_own = match namespace {
                Some(_) => !value["retryPolicy"].is_null(),
                None => listing.policy.as_ref().is_some_and(|policy| !policy.may_be_dsh_default()),
            };
            let (own_policy, default_policy) = if is_own { (listing.policy, None) } else { (None, listing.policy) };
            default_codes.extend(default_policy.into_iter().flat_map(|policy| policy.retryable_codes));
            providers.push(Provider {
                own_policy,
                id: listing.id,
                name: listing.name,
                namespace: namespace.map(|it| it.ns.clone()),
                path: listing.settings_path,
                revision: namespace.map_or(0, |it| it.revision),
                value,
                user,
            });
        }
        providers.sort_by(|a, b| a.id.cmp(&b.id));
        let known_default = Policy::dsh_default();
        let newer_default_codes = default_codes.into_iter().filter(|code| !known_default.covers(code)).collect();
        let locale = find("locale").and_then(|it| it.value["preference"].as_str()).map(String::from);
        Self { providers, files, locale, newer_default_codes, interface, rows, profile: None }
    }
}

impl DshSettings {
    /// A provider by id.
    pub fn provider(&self, id: &str) -> Option<&Provider> {
        self.providers.iter().find(|route| route.id == id)
    }

    /// The providers that may read their key from the credential `name`.
    pub fn providers_using_key(&self, name: &str) -> Vec<String> {
        // A provider with no `apiKeyEnv` has a name of dsh's own, or a stored sign-in.
        let may_use = |provider: &&Provider| provider.value["apiKeyEnv"].as_str().is_none_or(|own| own == name);
        self.providers.iter().filter(may_use).map(|provider| provider.id.clone()).collect()
    }

    /// The policy that a provider runs under, or a route if `settings` are that route's.
    pub fn plan(&self, provider: &str, settings: &Settings) -> Plan {
        let settings = settings.for_provider(provider);
        let own = self.provider(provider).and_then(|route| route.own_policy.as_ref());
        if settings.recover {
            return Plan::new(own, &settings.policy.with_codes(&self.newer_default_codes), settings.strategy);
        }
        Plan { policy: self.dsh_policy(provider), source: if own.is_some() { Source::User } else { Source::Dsh } }
    }

    /// The policy that dsh alone would apply to a provider.
    pub fn dsh_policy(&self, provider: &str) -> Policy {
        let own = self.provider(provider).and_then(|provider| provider.own_policy.clone());
        own.unwrap_or_else(|| Policy::dsh_default().with_codes(&self.newer_default_codes))
    }

    /// The timers that a provider's requests run under, or a route's if `settings` are that route's.
    pub fn timers(&self, provider: &str, settings: &Settings) -> Timers {
        let (route, settings) = (self.provider(provider), settings.for_provider(provider));
        let read = |key| route.and_then(|route| route.value[key].as_u64());
        let watchdog_ms = read("streamIdleTimeoutMs").or(settings.timers.watchdog);
        let set_sdk_ms = read("timeoutMs").or(settings.timers.sdk);
        let pinned = settings.timers.node.filter(|_| settings.recover);
        let lifted = watchdog_ms.max(set_sdk_ms).filter(|limit| settings.recover && *limit > NODE_TIMER_MS);
        let lifted = lifted.map(|limit| limit.saturating_add(LIFT_MARGIN_MS).min(MAX_TIMER_MS));
        Timers {
            watchdog_ms,
            sdk_ms: set_sdk_ms.or(route.is_some_and(Provider::has_sdk_timer).then_some(SDK_TIMER_MS)),
            node_ms: pinned.or(lifted).unwrap_or(NODE_TIMER_MS),
            node_pinned: pinned.is_some(),
        }
    }

    /// Where a route's settings live, as the end of "set X …".
    pub fn place_of(&self, provider: &str) -> Text {
        let Some((route, namespace)) =
            self.provider(provider).and_then(|route| Some((route, route.namespace.as_ref()?)))
        else {
            let provider = if provider.is_empty() { String::new() } else { format!(" ({provider})") };
            return text!("in dsh's settings for this provider{provider}", "在 dsh 中该提供方{provider}的设置里");
        };
        if self.files.is_per_profile() {
            return self.row(namespace, &route.path.join("."));
        }
        let path = [std::slice::from_ref(namespace), &route.path].concat().join(".");
        let file = self.files.settings.as_deref().unwrap_or("settings.yaml");
        text!("under {path} in {file}", "在 {file} 的 {path} 下")
    }

    /// The config in force of a plugin that a fix may name.
    pub(crate) fn config_of(&self, id: &str) -> &Value {
        self.rows.get(id).or_else(|| Some(self.profile.as_ref()?.config_of(id))).unwrap_or(&Value::Null)
    }

    /// The config that a plugin has with no row in the patch files. `None` if it isn't known, or may be private.
    pub(crate) fn config_beneath(&self, id: &str) -> Option<Value> {
        let is_plain = |value: &Value| value.is_number() || value.is_boolean();
        match (self.rows.get(id), id) {
            (Some(config), _) => config.as_object()?.values().all(is_plain).then(|| config.clone()),
            (None, "medic" | "compaction-basic") => Some(json!({})),
            (None, "tool-fs-search") => Some(json!({ "sampleOverCapGlobResults": false })),
            (None, _) => None,
        }
    }

    /// Where a plugin's config lives, as the end of "set X …". `path` may be empty.
    pub fn row(&self, id: &str, path: &str) -> Text {
        let file = self.files.patch.as_deref().unwrap_or("cordis.patch.yml");
        let path = if path.is_empty() { "config".into() } else { format!("config.{path}") };
        text!("under {path} of the row \"{id}\" in {file}", "在 {file} 中 id 为 {id} 的行的 {path} 下")
    }
}

impl Provider {
    /// pi-ai routes go through a provider's SDK; dsh's DeepSeek adapter calls `fetch` itself.
    pub fn has_sdk(&self) -> bool {
        self.value.get("defaultInput").is_some()
    }

    /// pi-ai doesn't pass `timeoutMs` to the SDKs of Google and Bedrock.
    fn has_sdk_timer(&self) -> bool {
        let api = self.value["api"].as_str().unwrap_or(&self.id);
        self.has_sdk()
            && !matches!(
                api,
                "google" | "google-generative-ai" | "google-vertex" | "amazon-bedrock" | "bedrock-converse-stream"
            )
    }

    /// Whether its server is on the user's own machine or network.
    pub fn is_local(&self) -> bool {
        self.value["baseURL"].as_str().and_then(|url| Url::parse(url).ok()).is_some_and(|url| is_local(&url))
    }

    /// A model's entry in `models`.
    pub fn model(&self, id: &str) -> Option<&Value> {
        self.value["models"].as_array()?.iter().find(|model| model["id"] == id)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// dsh 0.1's layout, with the pi-ai route `local`.
    pub(crate) fn dsh_with_local(mut local: Value) -> DshSettings {
        local["defaultInput"] = json!(["text"]);
        let snapshot = json!({
            "providers": [{ "id": "local", "settingsNs": "llm-pi-ai", "settingsPath": ["providers", "local"], "policy": {} }],
            "namespaces": [{ "ns": "llm-pi-ai", "value": { "providers": { "local": local } } }],
            "files": { "settings": "~/.dsh/settings.yaml", "patch": "~/.dsh/profiles/web/cordis.patch.yml" },
        });
        serde_json::from_value::<DshSnapshot>(snapshot).unwrap().into()
    }

    #[test]
    fn nodes_timers_never_undercut_the_users_limits() {
        let node_ms = |route, config| dsh_with_local(route).timers("local", &Settings::read(&config).0).node_ms;
        assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": 300_000 }), json!({})), 300_000);
        assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": 900_000 }), json!({})), 905_000);
        assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": MAX_TIMER_MS }), json!({})), MAX_TIMER_MS);
        assert_eq!(node_ms(json!({}), json!({ "providers": { "local": { "timeoutMs": 400_000 } } })), 405_000);
        assert_eq!(
            node_ms(json!({ "timeoutMs": 900_000 }), json!({ "providers": { "local": { "undiciTimeoutMs": 50 } } })),
            50
        );
        assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": 900_000 }), json!({ "recover": false })), 300_000);
    }

    #[test]
    fn a_written_policy_is_the_users_even_when_it_equals_dshs_default() {
        let source = |route| dsh_with_local(route).plan("local", &Settings::default()).source;
        assert_eq!(source(json!({})), Source::Medic);
        assert_eq!(source(json!({ "retryPolicy": { "mode": "normal" } })), Source::User);
    }

    #[test]
    fn a_code_that_a_later_dsh_adds_to_its_default_is_retried_under_our_policy() {
        let later = Policy::dsh_default().with_codes(&["INVALID_TOOL_ARGUMENTS".into()]);
        let snapshot = json!({
            "providers": [
                { "id": "readable", "settingsNs": "llm", "policy": later },
                { "id": "unreadable", "policy": later },
                { "id": "unreadable-with-own", "policy": { "maxRetries": 9 } },
            ],
            "namespaces": [{ "ns": "llm", "value": {} }],
        });
        let dsh = DshSettings::from(serde_json::from_value::<DshSnapshot>(snapshot).unwrap());
        let plans = ["readable", "unreadable", "unreadable-with-own"].map(|id| dsh.plan(id, &Settings::default()));
        assert_eq!(
            plans.map(|plan| (plan.source, plan.policy.max_retries, plan.policy.covers("INVALID_TOOL_ARGUMENTS"))),
            [(Source::Medic, 50, true), (Source::Medic, 50, true), (Source::User, 9, false)]
        );
    }

    #[test]
    fn settings_are_placed_as_this_dsh_stores_them() {
        let mut dsh = dsh_with_local(json!({}));
        assert_eq!(dsh.place_of("local").en, "under llm-pi-ai.providers.local in ~/.dsh/settings.yaml");
        dsh.files.settings = dsh.files.patch.clone();
        let expected = "under config.providers.local of the row \"llm-pi-ai\" in ~/.dsh/profiles/web/cordis.patch.yml";
        assert_eq!(dsh.place_of("local").en, expected);
    }
}
