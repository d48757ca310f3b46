//! The contents of the state file. A null `Value` stands for a key that isn't there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::dsh::Provider;
use super::json::{get, same};
use super::policy::Policy;
use super::rule_edits::RULES_KEY;
use crate::verdict::Change;

/// Where a provider's section holds its policy.
pub const POLICY_KEY: &str = "retryPolicy";

/// What the plugin remembers of the changes made through it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// The plugin's own settings, as edited on the page.
    pub(super) edits: Vec<Edit>,
    /// The policies that we wrote, by settings file and then by provider.
    pub(super) ledger: BTreeMap<String, BTreeMap<String, Entry>>,
    /// The fixes that can be undone, oldest first.
    pub(super) fixes: Vec<AppliedFix>,
}

/// One of the plugin's settings, laid over the row's config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Edit {
    pub(super) path: Vec<String>,
    pub(super) value: Value,
    /// What the config held when the edit was made.
    pub(super) against: Value,
}

impl Edit {
    pub(super) fn is_of_rules(&self) -> bool {
        self.path == [RULES_KEY]
    }

    /// An edit lapses when the config that it was made against changes, so the later of the two wins. Rules are merged.
    pub(super) fn holds_over(&self, config: &Value) -> bool {
        self.is_of_rules() || same(get(config, &self.path), &self.against)
    }
}

/// A `retryPolicy` that we wrote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    /// What it replaced, as the user wrote it.
    pub(super) before: Value,
    /// The route's own policy before, resolved. It can come from a layer beneath the user's.
    pub(super) own_policy: Option<Policy>,
    /// What dsh is known to have stored.
    pub(super) written: Value,
    /// What is about to be written. It is recorded first, so that a crash can't make our policy pass for the user's.
    pub(super) pending: Value,
    /// The user has taken it over on the page.
    pub(super) released: bool,
}

impl Entry {
    pub(super) fn holds(&self, route: &Provider) -> bool {
        let current = &route.user[POLICY_KEY];
        !self.released && !current.is_null() && (same(current, &self.written) || same(current, &self.pending))
    }

    /// False for a policy of the user's that already was what we would have written.
    pub(super) fn replaced_something(&self) -> bool {
        !same(&self.before, &self.written)
    }
}

/// The settings that would end a failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Fix {
    /// Names the failure, so that each card of it finds the fix again.
    pub id: String,
    /// The route's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// What to set.
    pub changes: Vec<Change>,
}

/// One key that a fix changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Swap {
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
    /// In the route's section of dsh's settings.
    pub(super) route: Vec<Swap>,
    /// In the route's entry under the plugin's `providers`.
    pub(super) medic: Vec<Swap>,
}
