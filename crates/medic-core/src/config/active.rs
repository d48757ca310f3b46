//! The settings in force: the YAML config, the edits from the page, dsh's providers, and what we wrote.

use serde_json::Value;

use super::dsh::{DshSettings, Provider};
use super::json::{get, same, same_path, set, to_value};
use super::policy::Policy;
use super::rule_edits::{self, RULES_KEY, RuleEdits};
use super::saved::{Edit, Entry, Saved};
use super::settings::{Problem, Rule, Settings};
use crate::text::Text;

/// Every source of settings, as last read.
#[derive(Debug, Clone, Default)]
pub struct ActiveConfig {
    /// dsh's settings as they stand, the policies that we wrote included.
    pub dsh: DshSettings,
    /// The config of the plugin's row, from YAML.
    pub config: Value,
    /// The contents of our state file.
    pub saved: Saved,
    /// Why the state file can't be used, if so.
    pub trouble: Option<Text>,
}

impl ActiveConfig {
    /// The settings in force: the row's config under the edits made on the page.
    pub fn settings(&self) -> (Settings, Vec<Problem>) {
        let (settings, mut problems) = Settings::read(&self.merged_config());
        // The merged list holds only valid rules, so the config's bad ones are looked for apart.
        if self.saved.edits.iter().any(Edit::is_of_rules) {
            problems.extend(Settings::read(&self.config).1.into_iter().filter(|it| it.key.starts_with(RULES_KEY)));
        }
        (settings, problems)
    }

    /// The edits that hold in this profile.
    pub(super) fn live_edits(&self) -> impl Iterator<Item = &Edit> {
        self.saved.edits.iter().filter(|edit| edit.holds_over(&self.config))
    }

    pub(crate) fn merged_config(&self) -> Value {
        let mut config = self.config.clone();
        for edit in self.live_edits() {
            let value = if edit.is_of_rules() {
                to_value(&RuleEdits::of(edit).over(&self.config_rules()))
            } else {
                edit.value.clone()
            };
            set(&mut config, &edit.path, value);
        }
        config
    }

    fn config_rules(&self) -> Vec<Rule> {
        rule_edits::read(get(&self.config, &[RULES_KEY.into()]))
    }

    /// What was done to the rules on the page.
    pub fn rule_edits(&self) -> RuleEdits {
        self.live_edits().find(|edit| edit.is_of_rules()).map(RuleEdits::of).unwrap_or_default()
    }

    /// Puts these rules in force.
    pub(super) fn edit_rules(&mut self, rules: &[Rule]) {
        let edit = self.rule_edits().replaced_by(rules, &self.config_rules());
        self.saved.edits.retain(|edit| !edit.is_of_rules());
        self.saved.edits.extend(edit);
    }

    /// The path and the value of each setting that was changed on the page.
    pub fn edited_values(&self) -> impl Iterator<Item = (&[String], &Value)> {
        self.live_edits().map(|edit| (edit.path.as_slice(), &edit.value))
    }

    /// The settings that were changed on the page, as dotted paths.
    pub fn edited_keys(&self) -> Vec<String> {
        self.live_edits().map(|edit| edit.path.join(".")).collect()
    }

    /// Records an edit. Null drops it, and so does a value that the config gives anyway.
    pub(super) fn edit(&mut self, path: Vec<String>, value: Value) {
        // An edit that has lapsed here stays, because it may hold in another profile.
        self.saved.edits.retain(|edit| !(same_path(&edit.path, &path) && edit.holds_over(&self.config)));
        let (settings, problems) = self.settings();
        let config_is_bad = problems.iter().any(|problem| problem.key.starts_with(&path.join(".")));
        if !value.is_null() && (config_is_bad || !same(get(&to_value(&settings), &path), &value)) {
            self.saved.edits.push(Edit { against: get(&self.config, &path).clone(), path, value });
        }
    }

    /// Makes a setting of a provider or a model come from the level above, even if the config gives it.
    pub(super) fn inherit(&mut self, path: Vec<String>) {
        self.edit(path.clone(), Value::Null);
        let against = get(&self.config, &path).clone();
        if !against.is_null() {
            self.saved.edits.push(Edit { path, value: Value::Null, against });
        }
    }

    /// What a provider would run under with no policy of its own.
    pub fn default_policy(&self, provider: &str) -> Policy {
        let (general, _) = self.settings();
        let settings = general.for_provider(provider);
        if settings.recover { settings.policy.clone() } else { Policy::dsh_default() }
    }

    /// The file that holds the providers' settings.
    pub fn file(&self) -> &str {
        self.dsh.files.settings.as_deref().unwrap_or("settings.yaml")
    }

    pub(super) fn entry(&self, provider: &str) -> Option<&Entry> {
        self.saved.ledger.get(self.file())?.get(provider)
    }

    /// The route's entry, if the policy in the file is still ours.
    pub(super) fn entry_held(&self, route: &Provider) -> Option<&Entry> {
        self.entry(&route.id).filter(|entry| entry.holds(route))
    }

    /// Whether the provider's policy in the file is one that we put there.
    pub fn is_persisted(&self, route: &Provider) -> bool {
        self.entry_held(route).is_some_and(Entry::replaced_something)
    }

    /// Whether the ledger lists any active provider.
    pub fn can_unpersist(&self) -> bool {
        self.dsh.providers.iter().any(|route| self.entry(&route.id).is_some())
    }

    /// dsh's settings as they would be had we written nothing, so that our policy doesn't pass for the user's.
    pub fn dsh_settings_for_engine(&self) -> DshSettings {
        let mut dsh = self.dsh.clone();
        if self.saved.ledger.is_empty() {
            return dsh;
        }
        let (settings, _) = self.settings();
        // With `recover` off, dsh itself retries by whatever the file holds.
        for route in dsh.providers.iter_mut().filter(|route| settings.for_provider(&route.id).recover) {
            if let Some(entry) = self.entry_held(route) {
                route.own_policy.clone_from(&entry.own_policy);
            }
        }
        dsh
    }

    /// Whether `recover` is on in general, or for one of the active providers.
    pub(super) fn recovers_any(&self, settings: &Settings) -> bool {
        settings.recover || self.dsh.providers.iter().any(|route| settings.for_provider(&route.id).recover)
    }

    /// Whether the policy is to be written without being asked for.
    pub fn persists(&self) -> bool {
        let (settings, _) = self.settings();
        settings.persist && self.recovers_any(&settings) && self.trouble.is_none()
    }
}
