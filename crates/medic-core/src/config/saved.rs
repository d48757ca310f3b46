//! The contents of the state file. A null `Value` stands for a key that isn't there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::dsh::Provider;
use super::json::{get, same};
use super::policy::Policy;
use crate::verdict::Change;

/// Where a provider's section holds its policy.
pub const POLICY_KEY: &str = "retryPolicy";
/// Where the config holds the rules.
pub(super) const RULES_KEY: &str = "rules";

/// What the plugin remembers of the changes made through it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// The plugin's own settings, as edited on the page.
    pub(super) edits: Vec<PageEdit>,
    /// The policies that we wrote, by settings file and then by provider.
    #[serde(rename = "ledger")]
    pub(super) written_policies: BTreeMap<String, BTreeMap<String, WrittenPolicy>>,
    /// The fixes that can be undone, oldest first.
    pub(super) fixes: Vec<AppliedFix>,
}

/// One of the plugin's settings, as edited on the page. It takes the place of the value in the YAML.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct PageEdit {
    pub(super) path: Vec<String>,
    pub(super) value: Value,
    /// What the YAML held when the edit was made.
    #[serde(rename = "against")]
    pub(super) yaml_value: Value,
}

impl PageEdit {
    pub(super) fn is_for_rules(&self) -> bool {
        self.path == [RULES_KEY]
    }

    /// An edit stops applying when its setting changes in the YAML, so the later change wins. Rules are merged instead.
    pub(super) fn applies_to(&self, config: &Value) -> bool {
        self.is_for_rules() || same(get(config, &self.path), &self.yaml_value)
    }
}

/// A `retryPolicy` that we wrote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WrittenPolicy {
    /// What it replaced, as the user wrote it.
    pub(super) before: Value,
    /// The provider's own policy before we wrote ours, with defaults filled in. It may come from a lower config layer.
    pub(super) own_policy: Option<Policy>,
    /// What dsh is known to have stored.
    pub(super) written: Value,
    /// What dsh is about to write. We record it first, so that after a crash we don't take our policy for the user's.
    pub(super) pending: Value,
    /// The user has since saved or removed the policy on the page.
    #[serde(rename = "released")]
    pub(super) is_taken_over: bool,
}

impl WrittenPolicy {
    /// Whether the provider's settings still hold the policy that we wrote.
    pub(super) fn is_still_in(&self, provider: &Provider) -> bool {
        let current = &provider.user[POLICY_KEY];
        !self.is_taken_over && !current.is_null() && (same(current, &self.written) || same(current, &self.pending))
    }

    /// False if the user's own policy was already the same as ours.
    pub(super) fn replaced_something(&self) -> bool {
        !same(&self.before, &self.written)
    }
}

/// The settings that would end a failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Fix {
    /// Names the failure, so that each card of it finds the fix again.
    pub id: String,
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// What to set.
    pub changes: Vec<Change>,
}

/// One key that a fix changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ChangedKey {
    pub(super) key: String,
    pub(super) before: Value,
    pub(super) after: Value,
}

/// A fix that was applied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct AppliedFix {
    /// The settings file that it went into.
    pub(super) file: String,
    /// The changes that were made.
    pub(super) fix: Fix,
    /// The keys changed in the provider's section of dsh's settings.
    #[serde(rename = "route")]
    pub(super) in_dsh: Vec<ChangedKey>,
    /// The keys changed for this provider in the plugin's own settings.
    #[serde(rename = "medic")]
    pub(super) in_plugin: Vec<ChangedKey>,
}
