//! dsh's settings as we use them, with the policy and the timers that follow for each provider.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::provider::Provider;
use super::timers::Timers;
use super::version::{Files, VersionFacts};
use crate::config::policy::{Plan, Policy, Source};
use crate::config::profile::Profile;
use crate::config::settings::Settings;
use crate::text;
use crate::text::Text;

/// How the user works with dsh.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interface {
    /// One task from the command line.
    Headless,
    /// The Web UI or the desktop app, where agent presets hold the rows for compaction and tools.
    Web,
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

impl DshSettings {
    /// How this version of dsh behaves.
    pub fn version(&self) -> VersionFacts {
        self.files.version()
    }

    /// A provider by id.
    pub fn provider(&self, id: &str) -> Option<&Provider> {
        self.providers.iter().find(|provider| provider.id == id)
    }

    /// The providers that may read their key from the credential `name`.
    pub fn providers_using_key(&self, name: &str) -> Vec<String> {
        // Without `apiKeyEnv`, dsh picks the name or uses a stored sign-in, so any credential may be this provider's.
        let may_use = |provider: &&Provider| provider.value["apiKeyEnv"].as_str().is_none_or(|own| own == name);
        self.providers.iter().filter(may_use).map(|provider| provider.id.clone()).collect()
    }

    /// The policy in force for a provider. To get a route's policy, pass that route's `settings`.
    pub fn plan(&self, provider: &str, settings: &Settings) -> Plan {
        let settings = settings.for_provider(provider);
        let own = self.provider(provider).and_then(|provider| provider.own_policy.as_ref());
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

    /// The timers in force for a provider's requests. To get a route's timers, pass that route's `settings`.
    pub fn timers(&self, provider: &str, settings: &Settings) -> Timers {
        Timers::new(self.provider(provider), settings.for_provider(provider))
    }

    /// Where a provider's settings are, in words that complete "set X …".
    pub fn place_of(&self, id: &str) -> Text {
        let Some(Provider { namespace: Some(namespace), path, .. }) = self.provider(id) else {
            let name = if id.is_empty() { String::new() } else { format!(" ({id})") };
            return text!("in dsh's settings for this provider{name}", "在 dsh 中该提供方{name}的设置里");
        };
        if self.version().has_providers_in_patch_file {
            return self.row(namespace, &path.join("."));
        }
        let path = [std::slice::from_ref(namespace), path].concat().join(".");
        let file = self.files.settings.as_deref().unwrap_or("settings.yaml");
        text!("under {path} in {file}", "在 {file} 的 {path} 下")
    }

    /// The config in force of a plugin that a fix may name.
    pub(crate) fn config_of(&self, id: &str) -> &Value {
        match (self.rows.get(id), &self.profile) {
            (Some(config), _) => config,
            (None, Some(profile)) => profile.config_of(id),
            (None, None) => &Value::Null,
        }
    }

    /// A plugin's config when the patch files have no row for it. `None` if we don't know it, or if it holds text,
    /// which may be private.
    pub(crate) fn config_beneath(&self, id: &str) -> Option<Value> {
        let is_plain = |value: &Value| value.is_number() || value.is_boolean();
        match (self.rows.get(id), id) {
            (Some(config), _) if config.as_object()?.values().all(is_plain) => Some(config.clone()),
            (None, "medic" | "compaction-basic") => Some(json!({})),
            (None, "tool-fs-search") => Some(json!({ "sampleOverCapGlobResults": false })),
            _ => None,
        }
    }

    /// Where a plugin's config is, in words that complete "set X …". `path` may be empty.
    pub fn row(&self, id: &str, path: &str) -> Text {
        let file = self.files.patch.as_deref().unwrap_or("cordis.patch.yml");
        let path = if path.is_empty() { "config".into() } else { format!("config.{path}") };
        text!("under {path} of the row \"{id}\" in {file}", "在 {file} 中 id 为 {id} 的条目的 {path} 下")
    }
}
