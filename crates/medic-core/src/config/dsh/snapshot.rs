//! dsh's settings as a running dsh reports them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::provider::Provider;
use super::settings::{DshSettings, Interface};
use super::version::Files;
use crate::config::policy::Policy;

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
    /// dsh raises it with every change.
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

/// dsh's settings, exactly as the host read them.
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
        tiny_sort::stable::sort_by(&mut providers, |a, b| a.id.cmp(&b.id));
        let known_default = Policy::dsh_default();
        let newer_default_codes = default_codes.into_iter().filter(|code| !known_default.covers(code)).collect();
        let locale = find("locale").and_then(|it| it.value["preference"].as_str()).map(String::from);
        Self { providers, files, locale, newer_default_codes, interface, rows, profile: None }
    }
}
