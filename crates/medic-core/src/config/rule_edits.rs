//! The rules from the page, together with those of the YAML.
//!
//! Any other edit lapses when the YAML changes. Each rule is a separate piece of work, so both lists are kept. What was
//! done on the page is the difference between the edit's list and the YAML's list of that time.

use serde_json::Value;

use super::json::to_value;
use super::saved::Edit;
use super::settings::{Rule, Settings};

/// Where the config holds the rules.
pub(super) const RULES_KEY: &str = "rules";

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
    pub(super) fn of(edit: &Edit) -> Self {
        let (saved, against) = (read(&edit.value), read(&edit.against));
        Self { made: without(&saved, &against), removed: without(&against, &saved), saved }
    }

    /// The rules in force. The saved order holds until the YAML changes, and then the page's rules come first.
    pub(super) fn over(&self, yaml: &[Rule]) -> Vec<Rule> {
        let kept = without(yaml, &self.removed);
        let saved_from_yaml = without(&self.saved, &self.made);
        let is_unchanged = without(&kept, &saved_from_yaml).is_empty() && without(&saved_from_yaml, &kept).is_empty();
        if is_unchanged { self.saved.clone() } else { [self.made.clone(), without(&kept, &self.made)].concat() }
    }

    /// The edit that replaces this one and puts `rules` in force, unless the YAML gives them anyway.
    pub(super) fn replaced_by(&self, rules: &[Rule], yaml: &[Rule]) -> Option<Edit> {
        // A removed rule that this YAML doesn't have may be in another profile's.
        let against = [yaml.to_vec(), without(&without(&self.removed, yaml), rules)].concat();
        (rules != against).then(|| Edit {
            path: vec![RULES_KEY.into()],
            value: to_value(&rules),
            against: to_value(&against),
        })
    }
}

/// A form's list, with the rules that were added and removed elsewhere since the form was filled from `seen`.
pub(super) fn with_changes_since(typed: &[Rule], seen: &[Rule], current: &[Rule]) -> Vec<Rule> {
    let (added, removed) = (without(current, seen), without(seen, current));
    [without(&added, typed), without(typed, &removed)].concat()
}
