//! The plugin's own settings as edited on the page, laid over the row's config key by key.

use serde_json::{Map, Value};

use super::job::{Job, Planned, Rejection, require_state_file};
use crate::config::active::ActiveConfig;
use crate::config::json::{get, same, set, to_value};
use crate::config::settings::Settings;
use crate::config::words;
use crate::text;

/// Where the config holds the settings of a provider, or of one of its models.
pub(super) fn level_path(provider: &str, model: Option<&str>) -> Vec<String> {
    let below = model.into_iter().flat_map(|model| ["models", model.trim()]);
    ["providers", provider.trim()].into_iter().chain(below).map(String::from).collect()
}

/// Saves settings at one level. `level` is its path in the config, which is empty for the general settings.
pub(super) fn save_settings(
    active: &mut ActiveConfig,
    level: &[String],
    values: &Map<String, Value>,
    seen: &Value,
) -> Planned {
    require_state_file(active)?;
    let path_of = |key: &String| [level, std::slice::from_ref(key)].concat();
    let (current, known_problems) = active.settings();
    let mut config = active.merged_config();
    for (key, value) in values {
        set(&mut config, &path_of(key), value.clone());
    }
    let (settings, mut problems) = Settings::read(&config);
    // A bad line in the config must not stop the user from saving something else.
    let was_typed = |dotted: &str| values.keys().any(|key| path_of(key).join(".").eq_ignore_ascii_case(dotted));
    problems.retain(|problem| !known_problems.contains(problem) || was_typed(&problem.key));
    if !problems.is_empty() {
        return Err(Rejection::Invalid(problems));
    }
    let (current, settings) = (to_value(&current), to_value(&settings));
    let (current, settings) = (get(&current, level), get(&settings, level));
    let changed: Vec<_> = values.keys().filter(|key| !same(&current[key], &seen[key])).map(String::as_str).collect();
    if !changed.is_empty() {
        return Err(Rejection::Conflict(text!(
            "{keys} changed elsewhere while you were editing. Your input is kept: save again to overwrite.",
            "在你编辑期间，{keys} 已在别处被修改。你的输入仍保留，再次保存即可覆盖。",
            keys = words::names(&changed)
        )));
    }
    // Last, because what the config gives for the first delay depends on the longest.
    let (first_delay, others): (Vec<_>, Vec<_>) = values.keys().partition(|key| *key == "initialDelayMs");
    for key in others.into_iter().chain(first_delay) {
        if !level.is_empty() && values[key].is_null() {
            active.inherit(path_of(key));
        } else {
            active.edit(path_of(key), settings[key].clone());
        }
    }
    Ok(Job::done(text!("Saved. It applies from the next request.", "已保存，从下一次请求起生效。")))
}

pub(super) fn reset_settings(active: &mut ActiveConfig) -> Planned {
    require_state_file(active)?;
    active.saved.edits.clear();
    Ok(Job::done(text!("The plugin's config applies again.", "已恢复为插件配置中的设置。")))
}

pub(super) fn add_rule(active: &mut ActiveConfig, typed: &Value) -> Planned {
    let (read, problems) = Settings::read(&serde_json::json!({ "rules": [typed] }));
    let Some(rule) = read.rules.first() else { return Err(Rejection::Invalid(problems)) };
    let (settings, _) = active.settings();
    let others = settings.rules.iter().filter(|other| (&other.text, &other.provider) != (&rule.text, &rule.provider));
    let rules: Vec<_> = std::iter::once(rule).chain(others).collect();
    save_settings(active, &[], &Map::from_iter([("rules".into(), to_value(&rules))]), &to_value(&settings))?;
    Ok(Job::done(text!("Rule added. It applies from the next failure.", "规则已添加，从下一次失败起生效。")))
}
