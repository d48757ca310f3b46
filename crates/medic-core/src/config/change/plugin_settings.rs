//! Saves the plugin's own settings from the page. Each saved key takes the place of that key in the YAML.

use serde_json::{Map, Value};

use super::form::{UNUSED_UNDER_ALWAYS, check_codes, check_longest_delay};
use super::job::{Job, Planned, Rejection, require_state_file};
use crate::config::active::ActiveConfig;
use crate::config::json::{get, same, set, to_value};
use crate::config::policy::{Mode, Policy};
use crate::config::saved::RULES_KEY;
use crate::config::settings::{Problem, Route, Settings, parse_rule};
use crate::config::{rule_edits, words};
use crate::text;

type Values = Map<String, Value>;

/// Where the config holds the settings of a provider, or of one of its models.
pub(super) fn level_path(provider: &str, model: Option<&str>) -> Vec<String> {
    let below = model.into_iter().flat_map(|model| ["models", model.trim()]);
    ["providers", provider.trim()].into_iter().chain(below).map(String::from).collect()
}

fn path_of(level: &[String], key: &str) -> Vec<String> {
    level.iter().cloned().chain([key.to_owned()]).collect()
}

fn policy_at<'a>(settings: &'a Settings, level: &[String]) -> &'a Policy {
    match level {
        [_, provider, _, model] => {
            &settings.for_route(&Route { provider: provider.clone(), model: model.clone() }).policy
        }
        [_, provider] => &settings.for_provider(provider).policy,
        _ => &settings.policy,
    }
}

/// The settings that these values would give, and what is wrong with the values.
fn try_values(active: &ActiveConfig, level: &[String], values: &Values) -> (Settings, Vec<Problem>) {
    let dotted = |key: &str| path_of(level, key).join(".");
    let (current, known_problems) = active.settings();
    let mut config = active.merged_config();
    for (key, value) in values {
        set(&mut config, &path_of(level, key), value.clone());
    }
    let (settings, mut problems) = Settings::read(&config);
    // A bad line in the config must not stop the user from saving something else.
    let was_typed = |problem: &Problem| {
        let setting = problem.key.split('[').next().unwrap_or_default();
        values.keys().any(|key| dotted(key).eq_ignore_ascii_case(setting))
    };
    problems.retain(|problem| !known_problems.contains(problem) || was_typed(problem));

    let policy = policy_at(&settings, level);
    if values.get("retryableCodes").is_some_and(|codes| !codes.is_null()) {
        problems.extend(check_codes(&dotted("retryableCodes"), &policy.retryable_codes));
    }
    let shown_first_ms = match values.get("initialDelayMs") {
        None => policy_at(&current, level).initial_delay_ms,
        Some(Value::Null) if level.is_empty() => Policy::medic_default().initial_delay_ms,
        Some(Value::Null) => policy_at(&settings, &level[..level.len() - 2]).initial_delay_ms,
        Some(_) => policy.initial_delay_ms,
    };
    if problems.is_empty() {
        problems.extend(check_longest_delay(&dotted("maxDelayMs"), policy, shown_first_ms));
    }
    (settings, problems)
}

/// Leaves out a bad value in a field that the general form has disabled, since the user can't correct it.
fn without_disabled_mistakes(active: &ActiveConfig, level: &[String], values: &Values) -> Values {
    let (settings, problems) = try_values(active, level, values);
    let mut values = values.clone();
    if level.is_empty() && settings.policy.mode == Mode::Always {
        values
            .retain(|key, _| !UNUSED_UNDER_ALWAYS.contains(&key.as_str()) || problems.iter().all(|it| it.key != *key));
    }
    values
}

/// Saves settings at one level. `level` is its path in the config, which is empty for the general settings.
pub(super) fn save_settings(active: &mut ActiveConfig, level: &[String], values: &Values, seen: &Value) -> Planned {
    require_state_file(active)?;
    let mut values = without_disabled_mistakes(active, level, values);
    let (settings, problems) = try_values(active, level, &values);
    if !problems.is_empty() {
        return Err(Rejection::Invalid(problems));
    }
    let (current, _) = active.settings();
    // Rules never conflict, because we merge in those that changed while the user was editing.
    let rules = values
        .shift_remove(RULES_KEY)
        .map(|_| rule_edits::with_changes_since(&settings.rules, &rule_edits::read(&seen[RULES_KEY]), &current.rules));

    let (current, settings) = (to_value(&current), to_value(&settings));
    let (current, settings) = (get(&current, level), get(&settings, level));
    let conflicts = |key: &&String| !same(&current[key], &seen[key]) && !same(&current[key], &settings[key]);
    // The page puts a field's label in place of a key in backticks.
    let changed: Vec<_> = values.keys().filter(conflicts).map(|key| format!("`{key}`")).collect();
    if !changed.is_empty() {
        return Err(Rejection::Conflict(text!(
            "{keys} changed elsewhere while you were editing. Your input is kept: save again to overwrite.",
            "在你编辑期间，{keys} 已在别处被修改。你的输入仍保留，再次保存即可覆盖。",
            keys = words::names(&changed.iter().map(String::as_str).collect::<Vec<_>>())
        )));
    }
    if let Some(rules) = rules {
        active.edit_rules(&rules);
    }
    // The first delay is saved last, because its value in force depends on the longest delay.
    let (first_delay, others): (Vec<_>, Vec<_>) = values.keys().partition(|key| *key == "initialDelayMs");
    for key in others.into_iter().chain(first_delay) {
        if !level.is_empty() && values[key].is_null() {
            active.inherit(path_of(level, key));
        } else {
            active.edit(path_of(level, key), settings[key].clone());
        }
    }
    Ok(Job::done(text!("Saved. It applies from the next request.", "已保存，从下一次请求起生效。")))
}

/// Drops the edits that apply in this profile. The page doesn't show the others, so we keep them.
pub(super) fn reset_settings(active: &mut ActiveConfig) -> Planned {
    require_state_file(active)?;
    active.saved.edits.retain(|edit| !edit.applies_to(&active.config));
    Ok(Job::done(text!("The plugin's config applies again.", "已恢复为插件配置中的设置。")))
}

pub(super) fn add_rule(active: &mut ActiveConfig, typed: &Value) -> Planned {
    let rule = parse_rule(typed).map_err(Rejection::Invalid)?;
    let (settings, _) = active.settings();
    let others = settings.rules.iter().filter(|other| (&other.text, &other.provider) != (&rule.text, &rule.provider));
    let rules: Vec<_> = std::iter::once(&rule).chain(others).collect();
    save_settings(active, &[], &Map::from_iter([(RULES_KEY.into(), to_value(&rules))]), &to_value(&settings))?;
    Ok(Job::done(text!("Rule added. It applies from the next failure.", "规则已添加，从下一次失败起生效。")))
}
