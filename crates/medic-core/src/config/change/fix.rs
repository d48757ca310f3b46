//! Applying the settings that a verdict recommends, and taking them back.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::job::{AfterWrite, Job, Planned, Rejection, require_state_file, writable_provider};
use super::model::{ModelSettingsKey, configured, is_limit, model_takes};
use super::plugin_settings::level_path;
use crate::config::active::ActiveConfig;
use crate::config::dsh::{DshSettings, Provider};
use crate::config::json::{get, same, same_path};
use crate::config::saved::{AppliedFix, ChangedKey, Fix};
use crate::config::settings::Route;
use crate::text;
use crate::verdict::{Change, Scope};

/// How many fixes stay undoable.
const MAX_REMEMBERED: usize = 100;

/// Whether a fix is still needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum FixState {
    /// It can be applied.
    Open,
    /// It can be undone.
    Applied,
    /// The user has made the change in some other way.
    Met,
}

/// Where a fix writes one of the plugin's settings: for the model if that has its own value, or else for the provider.
fn plugin_setting_path(active: &ActiveConfig, fix: &Fix, key: &str) -> Vec<String> {
    let path = |model| [level_path(&fix.provider, model), vec![key.into()]].concat();
    let on_model = path(Some(&fix.model));
    if get(&active.merged_config(), &on_model).is_null() { path(None) } else { on_model }
}

/// dsh 0.1 can't address an entry of a list, so all of `models` or `modelOverrides` is written.
fn changed_model_key(provider: &Provider, model: &str, changes: &[&Change]) -> Option<ChangedKey> {
    if changes.is_empty() {
        return None;
    }
    let settings_key = ModelSettingsKey::of(provider, model)?;
    let before = provider.user[settings_key.key()].clone();
    // The user's `models` list replaces the inherited list, so a new one must start as a copy of that.
    let needs_copy = settings_key == ModelSettingsKey::Models && !before.is_array();
    let mut after = if needs_copy { provider.value["models"].clone() } else { before.clone() };
    for change in changes {
        settings_key.set(&mut after, model, &change.key, &change.to);
    }
    Some(ChangedKey { key: settings_key.key().into(), before, after })
}

/// The changes that can be made on this route, each from the value in force now. Nothing else is ever written.
fn possible_changes(active: &ActiveConfig, provider: &Provider, fix: &Fix) -> Vec<Change> {
    let (general, _) = active.settings();
    let settings = general.for_route(&Route { provider: provider.id.clone(), model: fix.model.clone() });
    let timers = active.dsh.timers(&provider.id, settings);
    let mut possible = Vec::new();
    for change in &fix.changes {
        if change.scope == Scope::Model {
            if model_takes(&active.dsh, provider, &fix.model, change) {
                possible.push(Change { from: configured(provider, &fix.model, &change.key), ..change.clone() });
            }
            continue;
        }
        let from = match (change.scope, change.key.as_str()) {
            (Scope::Medic, "undiciTimeoutMs") if settings.recover => Some(timers.node_ms),
            (Scope::Provider, "timeoutMs") if timers.sdk_ms.is_some() => timers.sdk_ms,
            (Scope::Provider, "streamIdleTimeoutMs") => timers.watchdog_ms,
            _ => continue,
        };
        if is_limit(&change.to) {
            possible.push(Change::new(change.scope, &change.key, from, change.to.clone()));
        }
    }
    possible
}

/// The changes that are not yet made. An old card must not lower a limit that the user has since raised further.
fn needed_changes(active: &ActiveConfig, provider: &Provider, fix: &Fix) -> Vec<Change> {
    possible_changes(active, provider, fix).into_iter().filter(|change| !change.is_met()).collect()
}

/// What Undo writes for a key. `None` if something that the fix set has changed since.
fn value_after_undo(provider: &Provider, fix: &Fix, changed: &ChangedKey) -> Option<Value> {
    let mut now = provider.user[&changed.key].clone();
    if same(&now, &changed.after) {
        return Some(changed.before.clone());
    }
    // Other fixes and the user write to the same list, so only this fix's keys are put back.
    let settings_key = ModelSettingsKey::from_key(&changed.key)?;
    for change in fix.changes.iter().filter(|change| change.scope == Scope::Model) {
        if !same(settings_key.get(&now, &fix.model, &change.key), &change.to) {
            return None;
        }
        // If the fix copied the inherited list, the user had no value there, so we restore the value that was in force.
        let was_copied = settings_key == ModelSettingsKey::Models && changed.before.is_null();
        let before = if was_copied {
            change.from.as_ref()
        } else {
            Some(settings_key.get(&changed.before, &fix.model, &change.key))
        };
        settings_key.set(&mut now, &fix.model, &change.key, before.unwrap_or(&Value::Null));
    }
    Some(now)
}

fn page_edit(active: &ActiveConfig, path: &[String]) -> Value {
    active.applying_edits().find(|edit| same_path(&edit.path, path)).map(|edit| edit.value.clone()).unwrap_or_default()
}

/// The fix of that id, if all that it set is still as it set it.
fn fix_in_effect<'a>(active: &'a ActiveConfig, id: &str) -> Option<&'a AppliedFix> {
    let applied = active.saved.fixes.iter().find(|it| it.fix.id == id && it.file == active.file())?;
    let (provider, config) = (active.dsh.provider(&applied.fix.provider)?, active.merged_config());
    let is_in_effect = applied.in_dsh.iter().all(|changed| value_after_undo(provider, &applied.fix, changed).is_some())
        && applied.in_plugin.iter().all(|changed| {
            same(get(&config, &plugin_setting_path(active, &applied.fix, &changed.key)), &changed.after)
        });
    if is_in_effect { Some(applied) } else { None }
}

/// dsh's settings as they were before a fix.
///
/// We diagnose a logged failure each time it is shown. With the fix applied, it would ask for an even higher limit.
pub fn dsh_settings_before_fix(active: &ActiveConfig, id: &str) -> DshSettings {
    let mut dsh = active.dsh.clone();
    if let Some(applied) = fix_in_effect(active, id)
        && let Some(provider) = dsh.providers.iter_mut().find(|provider| provider.id == applied.fix.provider)
    {
        for changed in &applied.in_dsh {
            let in_force =
                applied.fix.changes.iter().find(|change| change.key == changed.key).and_then(|it| it.from.clone());
            provider.value[&changed.key] = in_force.unwrap_or_else(|| changed.before.clone());
        }
    }
    dsh
}

/// The changes that a fix has made or would make, and its state. `None` when it can change nothing here.
pub fn fix_status(active: &ActiveConfig, fix: Fix) -> Option<(Fix, FixState)> {
    if let Some(applied) = fix_in_effect(active, &fix.id) {
        return Some((applied.fix.clone(), FixState::Applied));
    }
    let provider = writable_provider(active, &fix.provider).ok()?;
    let changes = needed_changes(active, provider, &fix);
    if !changes.is_empty() {
        return Some((Fix { changes, ..fix }, FixState::Open));
    }
    if possible_changes(active, provider, &fix).is_empty() {
        return None;
    }
    Some((fix, FixState::Met))
}

pub(super) fn apply_fix(active: &ActiveConfig, fix: &Fix) -> Planned {
    require_state_file(active)?;
    let provider = writable_provider(active, &fix.provider)?;
    let changes = needed_changes(active, provider, fix);
    if changes.is_empty() {
        return Err(Rejection::Refused(text!("There is nothing left to change.", "没有需要修改的设置了。")));
    }
    let of = |scope| changes.iter().filter(move |change| change.scope == scope);
    let on_provider = |key: &str, after| ChangedKey { key: key.into(), before: provider.user[key].clone(), after };
    let mut in_dsh: Vec<_> = of(Scope::Provider).map(|change| on_provider(&change.key, change.to.clone())).collect();
    let on_model: Vec<_> = of(Scope::Model).collect();
    in_dsh.extend(changed_model_key(provider, &fix.model, &on_model));
    let in_plugin = of(Scope::Medic).map(|Change { key, to, .. }| ChangedKey {
        key: key.clone(),
        before: page_edit(active, &plugin_setting_path(active, fix, key)),
        after: to.clone(),
    });
    let in_plugin = in_plugin.collect();

    let mut job = Job::done(text!("Applied. It takes effect with the next request.", "已应用，从下一次请求起生效。"));
    for changed in &in_dsh {
        job.write(provider, &changed.key, changed.after.clone());
    }
    let applied = AppliedFix { file: active.file().into(), fix: Fix { changes, ..fix.clone() }, in_dsh, in_plugin };
    Ok(Job { after_write: AfterWrite::RememberFix(applied), ..job })
}

pub(super) fn undo_fix(active: &ActiveConfig, id: &str) -> Planned {
    require_state_file(active)?;
    let applied = fix_in_effect(active, id).ok_or_else(|| {
        Rejection::Conflict(text!(
            "These settings have changed since the fix, so they are left as they are.",
            "这些设置在应用解决办法之后又被改动过，因此保持原样。"
        ))
    })?;
    let provider = writable_provider(active, &applied.fix.provider)?;
    let mut job = Job::done(text!("Undone.", "已撤销。"));
    for changed in &applied.in_dsh {
        if let Some(value) = value_after_undo(provider, &applied.fix, changed) {
            job.write(provider, &changed.key, value);
        }
    }
    Ok(Job { after_write: AfterWrite::ForgetFix(id.into()), ..job })
}

pub(super) fn remember_fix(active: &mut ActiveConfig, applied: &AppliedFix) {
    for changed in &applied.in_plugin {
        active.edit(plugin_setting_path(active, &applied.fix, &changed.key), changed.after.clone());
    }
    let fixes = &mut active.saved.fixes;
    fixes.retain(|other| (&other.fix.id, &other.file) != (&applied.fix.id, &applied.file));
    fixes.push(applied.clone());
    fixes.drain(..fixes.len().saturating_sub(MAX_REMEMBERED));
}

pub(super) fn forget_fix(active: &mut ActiveConfig, id: &str) {
    let Some(at) = active.saved.fixes.iter().position(|it| it.fix.id == id && it.file == active.file()) else { return };
    let applied = active.saved.fixes.remove(at);
    for changed in applied.in_plugin {
        active.edit(plugin_setting_path(active, &applied.fix, &changed.key), changed.before);
    }
}
