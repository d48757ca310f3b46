//! Applying the settings that a verdict recommends, and taking them back.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::job::{Job, Planned, Rejection, Then, require_state_file, writable_route};
use super::model::{Holder, configured, is_limit, model_takes};
use super::overlay::level_path;
use crate::config::active::ActiveConfig;
use crate::config::dsh::{DshSettings, Provider};
use crate::config::json::{get, same, same_path};
use crate::config::saved::{AppliedFix, Fix, Swap};
use crate::config::settings::Route;
use crate::text;
use crate::verdict::{Change, Scope};

/// How many fixes stay undoable.
const MAX_REMEMBERED: usize = 100;

/// How far a fix has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum FixState {
    /// It can be applied.
    Open,
    /// It can be undone.
    Applied,
    /// The settings have been put right some other way.
    Met,
}

/// A value that is given for the model would hide one written for the provider, so that is the one to change.
fn medic_path(active: &ActiveConfig, fix: &Fix, key: &str) -> Vec<String> {
    let path = |model| [level_path(&fix.provider, model), vec![key.into()]].concat();
    let on_model = path(Some(&fix.model));
    if get(&active.merged_config(), &on_model).is_null() { path(None) } else { on_model }
}

/// dsh 0.1 can't address an entry of a list, so all of `models` or `modelOverrides` is written.
fn swap_for_model(route: &Provider, model: &str, changes: &[&Change]) -> Option<Swap> {
    let holder = Holder::of(route, model).filter(|_| !changes.is_empty())?;
    let before = route.user[holder.key()].clone();
    // A list of the user's replaces the one beneath it, so it has to start as a copy.
    let mut after =
        if holder == Holder::Models && !before.is_array() { &route.value["models"] } else { &before }.clone();
    for change in changes {
        holder.set(&mut after, model, &change.key, &change.to);
    }
    Some(Swap { key: holder.key().into(), before, after })
}

/// The changes that can be made on this route, each from the value in force now. Nothing else is ever written.
fn feasible(active: &ActiveConfig, route: &Provider, fix: &Fix) -> Vec<Change> {
    let (general, _) = active.settings();
    let settings = general.for_route(&Route { provider: route.id.clone(), model: fix.model.clone() });
    let timers = active.dsh.timers(&route.id, settings);
    let feasible = |change: &Change| {
        if change.scope == Scope::Model {
            let from = configured(route, &fix.model, &change.key);
            return model_takes(&active.dsh, route, &fix.model, change).then(|| Change { from, ..change.clone() });
        }
        let from = match (change.scope, change.key.as_str()) {
            (Scope::Medic, "undiciTimeoutMs") => Some(settings.recover.then_some(timers.node_ms)?),
            (Scope::Provider, "timeoutMs") => Some(timers.sdk_ms?),
            (Scope::Provider, "streamIdleTimeoutMs") => timers.watchdog_ms,
            _ => return None,
        };
        is_limit(&change.to).then(|| Change::new(change.scope, &change.key, from, change.to.clone()))
    };
    fix.changes.iter().filter_map(feasible).collect()
}

/// A card may be older than the settings, and must never take back a limit that has since gone further.
fn outstanding(active: &ActiveConfig, route: &Provider, fix: &Fix) -> Vec<Change> {
    feasible(active, route, fix).into_iter().filter(|change| !change.is_met()).collect()
}

/// What Undo writes for a swap. `None` if something that the fix set has changed since.
fn undone(route: &Provider, fix: &Fix, swap: &Swap) -> Option<Value> {
    let mut now = route.user[&swap.key].clone();
    if same(&now, &swap.after) {
        return Some(swap.before.clone());
    }
    // Other fixes and the user write to the same list, so only this fix's keys are put back.
    let holder = Holder::from_key(&swap.key)?;
    for change in fix.changes.iter().filter(|change| change.scope == Scope::Model) {
        if !same(holder.get(&now, &fix.model, &change.key), &change.to) {
            return None;
        }
        // A list that began as a copy has no earlier value of the user's.
        let was_copied = holder == Holder::Models && swap.before.is_null();
        let before =
            if was_copied { change.from.as_ref() } else { Some(holder.get(&swap.before, &fix.model, &change.key)) };
        holder.set(&mut now, &fix.model, &change.key, before.unwrap_or(&Value::Null));
    }
    Some(now)
}

fn page_edit(active: &ActiveConfig, path: &[String]) -> Value {
    active.live_edits().find(|edit| same_path(&edit.path, path)).map(|edit| edit.value.clone()).unwrap_or_default()
}

/// The fix of that id, if all that it set is still as it set it.
fn standing_fix<'a>(active: &'a ActiveConfig, id: &str) -> Option<&'a AppliedFix> {
    let applied = active.saved.fixes.iter().find(|it| it.fix.id == id && it.file == active.file())?;
    let (route, config) = (active.dsh.provider(&applied.fix.provider)?, active.merged_config());
    let stands = applied.route.iter().all(|swap| undone(route, &applied.fix, swap).is_some())
        && applied
            .medic
            .iter()
            .all(|swap| same(get(&config, &medic_path(active, &applied.fix, &swap.key)), &swap.after));
    stands.then_some(applied)
}

/// dsh's settings without a fix. A logged failure is diagnosed afresh each time, and must not ask for more each time.
pub fn dsh_settings_before_fix(active: &ActiveConfig, id: &str) -> DshSettings {
    let mut dsh = active.dsh.clone();
    if let Some(applied) = standing_fix(active, id)
        && let Some(route) = dsh.providers.iter_mut().find(|route| route.id == applied.fix.provider)
    {
        for swap in &applied.route {
            let in_force =
                applied.fix.changes.iter().find(|change| change.key == swap.key).and_then(|it| it.from.clone());
            route.value[&swap.key] = in_force.unwrap_or_else(|| swap.before.clone());
        }
    }
    dsh
}

/// The changes that a fix has made or would make, and how far it has got. `None` when it can change nothing here.
pub fn fix_status(active: &ActiveConfig, fix: Fix) -> Option<(Fix, FixState)> {
    if let Some(applied) = standing_fix(active, &fix.id) {
        return Some((applied.fix.clone(), FixState::Applied));
    }
    let route = writable_route(active, &fix.provider).ok()?;
    match outstanding(active, route, &fix) {
        changes if !changes.is_empty() => Some((Fix { changes, ..fix }, FixState::Open)),
        _ => (!feasible(active, route, &fix).is_empty()).then_some((fix, FixState::Met)),
    }
}

pub(super) fn apply_fix(active: &ActiveConfig, fix: &Fix) -> Planned {
    require_state_file(active)?;
    let route = writable_route(active, &fix.provider)?;
    let changes = outstanding(active, route, fix);
    if changes.is_empty() {
        return Err(Rejection::Refused(text!("There is nothing left to change.", "没有需要修改的设置了。")));
    }
    let of = |scope| changes.iter().filter(move |change| change.scope == scope);
    let on_route = |key: &str, after| Swap { key: key.into(), before: route.user[key].clone(), after };
    let mut swaps: Vec<_> = of(Scope::Provider).map(|change| on_route(&change.key, change.to.clone())).collect();
    let on_model: Vec<_> = of(Scope::Model).collect();
    swaps.extend(swap_for_model(route, &fix.model, &on_model));
    let medic = of(Scope::Medic).map(|Change { key, to, .. }| Swap {
        key: key.clone(),
        before: page_edit(active, &medic_path(active, fix, key)),
        after: to.clone(),
    });
    let medic = medic.collect();

    let mut job = Job::done(text!("Applied. It takes effect with the next request.", "已应用，从下一次请求起生效。"));
    for swap in &swaps {
        job.write(route, &swap.key, swap.after.clone());
    }
    let applied = AppliedFix { file: active.file().into(), fix: Fix { changes, ..fix.clone() }, route: swaps, medic };
    Ok(Job { then: Then::Fixed(applied), ..job })
}

pub(super) fn undo_fix(active: &ActiveConfig, id: &str) -> Planned {
    require_state_file(active)?;
    let applied = standing_fix(active, id).ok_or_else(|| {
        Rejection::Conflict(text!(
            "These settings have changed since the fix, so they are left as they are.",
            "这些设置在修复之后又被改动过，因此保持原样。"
        ))
    })?;
    let route = writable_route(active, &applied.fix.provider)?;
    let mut job = Job::done(text!("Undone.", "已撤销。"));
    for swap in &applied.route {
        if let Some(value) = undone(route, &applied.fix, swap) {
            job.write(route, &swap.key, value);
        }
    }
    Ok(Job { then: Then::Undone(id.into()), ..job })
}

pub(super) fn remember_fix(active: &mut ActiveConfig, applied: &AppliedFix) {
    for swap in &applied.medic {
        active.edit(medic_path(active, &applied.fix, &swap.key), swap.after.clone());
    }
    let fixes = &mut active.saved.fixes;
    fixes.retain(|other| (&other.fix.id, &other.file) != (&applied.fix.id, &applied.file));
    fixes.push(applied.clone());
    fixes.drain(..fixes.len().saturating_sub(MAX_REMEMBERED));
}

pub(super) fn forget_fix(active: &mut ActiveConfig, id: &str) {
    let Some(at) = active.saved.fixes.iter().position(|it| it.fix.id == id && it.file == active.file()) else { return };
    let applied = active.saved.fixes.remove(at);
    for swap in applied.medic {
        active.edit(medic_path(active, &applied.fix, &swap.key), swap.before);
    }
}
