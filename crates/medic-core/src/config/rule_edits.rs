//! Merges the rules from the page with those in the YAML.
//!
//! Any other page edit stops applying when the YAML changes. Rules are independent of each other, so we keep both
//! lists. To see what the user did on the page, we compare the saved list with the YAML's list at the time of saving.

use serde_json::Value;

use super::json::to_value;
use super::saved::{PageEdit, RULES_KEY};
use super::settings::{Rule, Settings};

/// The valid rules in a list.
pub(super) fn read(list: &Value) -> Vec<Rule> {
    Settings::read(&serde_json::json!({ RULES_KEY: list })).0.rules
}

fn without(rules: &[Rule], others: &[Rule]) -> Vec<Rule> {
    rules.iter().filter(|rule| !others.contains(rule)).cloned().collect()
}

/// What was done to the rules on the page.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RuleEdits {
    /// The list as it was saved.
    saved: Vec<Rule>,
    /// The rules that the YAML didn't have.
    pub made: Vec<Rule>,
    /// The rules of the YAML that were removed.
    pub removed: Vec<Rule>,
}

impl RuleEdits {
    pub(super) fn of(edit: &PageEdit) -> Self {
        let (saved, yaml_value) = (read(&edit.value), read(&edit.yaml_value));
        Self { made: without(&saved, &yaml_value), removed: without(&yaml_value, &saved), saved }
    }

    /// The rules in force. They keep their saved order until the YAML changes. After that, the page's rules come first.
    pub(super) fn merged_with(&self, yaml: &[Rule]) -> Vec<Rule> {
        let kept = without(yaml, &self.removed);
        let saved_from_yaml = without(&self.saved, &self.made);
        let is_unchanged = without(&kept, &saved_from_yaml).is_empty() && without(&saved_from_yaml, &kept).is_empty();
        if is_unchanged { self.saved.clone() } else { [self.made.clone(), without(&kept, &self.made)].concat() }
    }

    /// The page edit that puts `rules` in force. `None` if the YAML already gives exactly these rules.
    pub(super) fn replaced_by(&self, rules: &[Rule], yaml: &[Rule]) -> Option<PageEdit> {
        // We remember a removed rule even if this YAML lacks it, because another profile's YAML may have it.
        let yaml_value = [yaml.to_vec(), without(&without(&self.removed, yaml), rules)].concat();
        if rules == yaml_value {
            return None;
        }
        Some(PageEdit { path: vec![RULES_KEY.into()], value: to_value(&rules), yaml_value: to_value(&yaml_value) })
    }
}

/// A form's list, with the rules that were added and removed elsewhere since the form was filled from `seen`.
pub(super) fn with_changes_since(typed: &[Rule], seen: &[Rule], current: &[Rule]) -> Vec<Rule> {
    let (added, removed) = (without(current, seen), without(seen, current));
    [without(&added, typed), without(typed, &removed)].concat()
}
