//! The plugin's own settings as edited on the page, laid over the row's config key by key.

use serde_json::{Map, Value};

use super::json::{get, same, set, to_value};
use super::saved::Edit;
use super::{Desk, Job, Planned, conflict, invalid, words};
use crate::config::settings::Settings;
use crate::text;

impl Desk {
    /// An edit lapses when the config that it was made against changes, so the later of the two wins.
    pub(super) fn live_edits(&self) -> impl Iterator<Item = &Edit> {
        self.saved.edits.iter().filter(|edit| same(get(&self.config, &edit.path), &edit.against))
    }

    pub(super) fn merged_config(&self) -> Value {
        let mut config = self.config.clone();
        for edit in self.live_edits() {
            set(&mut config, &edit.path, edit.value.clone());
        }
        config
    }

    /// Records an edit. Null drops it, and so does a value that the config gives anyway.
    pub(super) fn edit(&mut self, path: Vec<String>, value: Value) {
        self.saved.edits = self.live_edits().filter(|edit| edit.path != path).cloned().collect();
        let (settings, problems) = self.settings();
        let config_is_bad = problems.iter().any(|problem| problem.key.starts_with(&path.join(".")));
        if !value.is_null() && (config_is_bad || !same(get(&to_value(&settings), &path), &value)) {
            self.saved.edits.push(Edit { against: get(&self.config, &path).clone(), path, value });
        }
    }

    pub(super) fn save_settings(&mut self, values: &Map<String, Value>, seen: &Value) -> Planned {
        self.require_state_file()?;
        let (current, known_problems) = self.settings();
        let mut config = self.merged_config();
        for (key, value) in values {
            set(&mut config, std::slice::from_ref(key), value.clone());
        }
        let (settings, mut problems) = Settings::read(&config);
        // A bad line in the config must not stop the user from saving something else.
        problems.retain(|problem| !known_problems.contains(problem) || values.contains_key(&problem.key));
        if !problems.is_empty() {
            return Err(invalid(problems));
        }
        let (current, settings) = (to_value(&current), to_value(&settings));
        let changed: Vec<_> =
            values.keys().filter(|key| !same(&current[key], &seen[key])).map(String::as_str).collect();
        if !changed.is_empty() {
            return Err(conflict(text!(
                "{keys} changed elsewhere while you were editing. Your input is kept: save again to overwrite.",
                "在你编辑期间，{keys} 已在别处被修改。你的输入仍保留，再次保存即可覆盖。",
                keys = words::names(&changed)
            )));
        }
        // Last, because what the config gives for the first delay depends on the longest.
        let (first_delay, others): (Vec<_>, Vec<_>) = values.keys().partition(|key| *key == "initialDelayMs");
        for key in others.into_iter().chain(first_delay) {
            self.edit(vec![key.clone()], settings[key].clone());
        }
        Ok(Job::done(text!("Saved. It applies from the next request.", "已保存，从下一次请求起生效。")))
    }

    pub(super) fn reset_settings(&mut self) -> Planned {
        self.require_state_file()?;
        self.saved.edits.clear();
        Ok(Job::done(text!("The plugin's config applies again.", "已恢复为插件配置中的设置。")))
    }

    pub(super) fn add_rule(&mut self, typed: &Value) -> Planned {
        let (read, problems) = Settings::read(&serde_json::json!({ "rules": [typed] }));
        let Some(rule) = read.rules.first() else { return Err(invalid(problems)) };
        let (settings, _) = self.settings();
        let others =
            settings.rules.iter().filter(|other| (&other.text, &other.provider) != (&rule.text, &rule.provider));
        let rules: Vec<_> = std::iter::once(rule).chain(others).collect();
        self.save_settings(&Map::from_iter([("rules".into(), to_value(&rules))]), &to_value(&settings))?;
        Ok(Job::done(text!("Rule added. It applies from the next failure.", "规则已添加，从下一次失败起生效。")))
    }
}
