//! The settings in force: the YAML config, the edits from the page, dsh's providers, and what we wrote.

use serde_json::Value;

use super::dsh::{DshSettings, Provider};
use super::json::{get, same, same_path, set, to_value};
use super::policy::Policy;
use super::rule_edits::{self, RuleEdits};
use super::saved::{PageEdit, RULES_KEY, Saved, WrittenPolicy};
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
    /// The settings in force: the YAML config, with the page's edits applied.
    pub fn settings(&self) -> (Settings, Vec<Problem>) {
        let (settings, mut problems) = Settings::read(&self.merged_config());
        // The merged list holds only valid rules, so we read the YAML again to find its bad ones.
        if self.saved.edits.iter().any(PageEdit::is_for_rules) {
            problems.extend(Settings::read(&self.config).1.into_iter().filter(|it| it.key.starts_with(RULES_KEY)));
        }
        (settings, problems)
    }

    /// The page edits that apply in this profile.
    pub(super) fn applying_edits(&self) -> impl Iterator<Item = &PageEdit> {
        self.saved.edits.iter().filter(|edit| edit.applies_to(&self.config))
    }

    pub(crate) fn merged_config(&self) -> Value {
        let mut config = self.config.clone();
        for edit in self.applying_edits() {
            let value = if edit.is_for_rules() {
                to_value(&RuleEdits::of(edit).merged_with(&self.config_rules()))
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
        self.applying_edits().find(|edit| edit.is_for_rules()).map(RuleEdits::of).unwrap_or_default()
    }

    /// Puts these rules in force.
    pub(super) fn edit_rules(&mut self, rules: &[Rule]) {
        let edit = self.rule_edits().replaced_by(rules, &self.config_rules());
        self.saved.edits.retain(|edit| !edit.is_for_rules());
        self.saved.edits.extend(edit);
    }

    /// The path and the value of each setting that was changed on the page.
    pub fn edited_values(&self) -> impl Iterator<Item = (&[String], &Value)> {
        self.applying_edits().map(|edit| (edit.path.as_slice(), &edit.value))
    }

    /// The settings that were changed on the page, as dotted paths.
    pub fn edited_keys(&self) -> Vec<String> {
        self.applying_edits().map(|edit| edit.path.join(".")).collect()
    }

    /// Records an edit. Null drops it, and so does a value that the config gives anyway.
    pub(super) fn edit(&mut self, path: Vec<String>, value: Value) {
        // We keep an edit that doesn't apply in this profile, because it may apply in another.
        self.saved.edits.retain(|edit| !(same_path(&edit.path, &path) && edit.applies_to(&self.config)));
        let (settings, problems) = self.settings();
        let config_is_bad = problems.iter().any(|problem| problem.key.starts_with(&path.join(".")));
        if !value.is_null() && (config_is_bad || !same(get(&to_value(&settings), &path), &value)) {
            self.saved.edits.push(PageEdit { yaml_value: get(&self.config, &path).clone(), path, value });
        }
    }

    /// Makes a setting of a provider or a model come from the level above, even if the config gives it.
    pub(super) fn inherit(&mut self, path: Vec<String>) {
        self.edit(path.clone(), Value::Null);
        let yaml_value = get(&self.config, &path).clone();
        if !yaml_value.is_null() {
            self.saved.edits.push(PageEdit { path, value: Value::Null, yaml_value });
        }
    }

    /// The policy that a provider would get if it had none of its own.
    pub fn default_policy(&self, provider: &str) -> Policy {
        let (general, _) = self.settings();
        let settings = general.for_provider(provider);
        if settings.recover { settings.policy.clone() } else { Policy::dsh_default() }
    }

    /// The file that holds the providers' settings.
    pub fn file(&self) -> &str {
        self.dsh.files.settings.as_deref().unwrap_or("settings.yaml")
    }

    pub(super) fn written_policy(&self, provider_id: &str) -> Option<&WrittenPolicy> {
        self.saved.written_policies.get(self.file())?.get(provider_id)
    }

    /// What we wrote for a provider, if the file still holds it.
    pub(super) fn policy_still_ours(&self, provider: &Provider) -> Option<&WrittenPolicy> {
        self.written_policy(&provider.id).filter(|written| written.is_still_in(provider))
    }

    /// Whether the provider's policy in the file is one that we put there.
    pub fn is_persisted(&self, provider: &Provider) -> bool {
        self.policy_still_ours(provider).is_some_and(WrittenPolicy::replaced_something)
    }

    /// Whether we have written a policy for any active provider.
    pub fn can_unpersist(&self) -> bool {
        self.dsh.providers.iter().any(|provider| self.written_policy(&provider.id).is_some())
    }

    /// dsh's settings without the policies that we wrote, so that the engine doesn't take them for the user's.
    pub fn dsh_settings_for_engine(&self) -> DshSettings {
        let mut dsh = self.dsh.clone();
        if self.saved.written_policies.is_empty() {
            return dsh;
        }
        let (settings, _) = self.settings();
        // With `recover` off, dsh itself retries by whatever the file holds.
        for provider in dsh.providers.iter_mut().filter(|provider| settings.for_provider(&provider.id).recover) {
            if let Some(written) = self.policy_still_ours(provider) {
                provider.own_policy.clone_from(&written.own_policy);
            }
        }
        dsh
    }

    /// Whether `recover` is on in general, or for one of the active providers.
    pub(super) fn recovers_any(&self, settings: &Settings) -> bool {
        settings.recover || self.dsh.providers.iter().any(|provider| settings.for_provider(&provider.id).recover)
    }

    /// Whether we write our policy into dsh's settings automatically.
    pub fn persists(&self) -> bool {
        let (settings, _) = self.settings();
        settings.persist && self.recovers_any(&settings) && self.trouble.is_none()
    }
}
