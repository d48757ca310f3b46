//! Writing the planned policy into dsh's settings, and the ledger that tells ours from the user's.
//!
//! A policy is ours only while the file holds exactly what we wrote. Once it holds anything else, or nothing, it is
//! the user's, and its entry stays in the ledger to keep us from writing there again unasked.

use serde_json::Value;

use super::job::{Job, Planned, Rejection, Then, require_state_file};
use super::policy::as_setting;
use crate::config::active::ActiveConfig;
use crate::config::json::same;
use crate::config::policy::Source;
use crate::config::saved::{Entry, POLICY_KEY};
use crate::config::words;
use crate::text;
use crate::text::Text;

/// Why the policy is being written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// The user pressed the button.
    Asked,
    /// `persist` is on.
    Automatic,
}

fn persisted_message(file: &str, written: &[&str], theirs: &[&str]) -> Text {
    let done = if written.is_empty() {
        text!("{file} is up to date.", "{file} 已是最新。")
    } else {
        text!("Wrote the policy for {ids} to {file}.", "已把 {ids} 的策略写入 {file}。", ids = words::names(written))
    };
    if theirs.is_empty() {
        return done;
    }
    done.then(&text!("Left as you set it: {ids}.", "以下提供方保留你的设置：{ids}。", ids = words::names(theirs)))
}

fn entry_mut<'a>(active: &'a mut ActiveConfig, provider: &str) -> Option<&'a mut Entry> {
    let file = active.file().to_owned();
    active.saved.ledger.get_mut(&file)?.get_mut(provider)
}

pub(super) fn persist(active: &mut ActiveConfig, occasion: Occasion) -> Planned {
    require_state_file(active)?;
    let ((settings, _), dsh, file) = (active.settings(), active.dsh_settings_for_engine(), active.file().to_owned());
    if !active.recovers_any(&settings) {
        return Err(Rejection::Refused(text!(
            "recover is off, so dsh-medic has no policy to write.",
            "recover 已关闭，dsh-medic 没有可写入的策略。"
        )));
    }
    let mut job = Job::done(Text::default());
    let (mut written, mut theirs) = (Vec::new(), Vec::new());
    for route in dsh.providers.iter().filter(|route| route.namespace.is_some()) {
        if !settings.for_provider(&route.id).recover {
            continue;
        }
        let (plan, current, held) = (dsh.plan(&route.id, &settings), &route.user[POLICY_KEY], active.entry_held(route));
        let taken_over =
            held.is_none() && active.entry(&route.id).is_some_and(|entry| entry.released || !entry.written.is_null());
        // A policy that the user removed must not come back by itself. The button does mean every provider.
        let is_wanted_back = occasion == Occasion::Asked && current.is_null();
        if (taken_over && !is_wanted_back) || (held.is_none() && plan.source == Source::User) {
            theirs.push(route.id.as_str());
            continue;
        }
        let mut entry = held.cloned().unwrap_or_else(|| Entry {
            before: current.clone(),
            own_policy: route.own_policy.clone(),
            written: Value::Null,
            pending: Value::Null,
            released: false,
        });
        // Back under `fill`, the policy that `boost` or `force` replaced returns.
        let wanted = if plan.source == Source::User { entry.before.clone() } else { as_setting(&plan.policy) };
        if same(current, &wanted) {
            entry.written = wanted;
        } else {
            entry.pending = wanted.clone();
            job.write(route, POLICY_KEY, wanted);
            written.push(route.id.as_str());
        }
        active.saved.ledger.entry(file.clone()).or_default().insert(route.id.clone(), entry);
    }
    Ok(Job { outcome: Ok(persisted_message(&file, &written, &theirs)), ..job })
}

pub(super) fn unpersist(active: &mut ActiveConfig) -> Planned {
    require_state_file(active)?;
    let file = active.file();
    let mut message = text!("Removed what dsh-medic wrote to {file}.", "已移除 dsh-medic 写入 {file} 的内容。");
    if active.settings().0.persist {
        active.edit(vec!["persist".into()], false.into());
        message = message.then(&text!("persist is now off.", "persist 已关闭。"));
    }
    let mut job = Job::done(message);
    for route in &active.dsh.providers {
        if let Some(entry) = active.entry_held(route).filter(|entry| !same(&entry.before, &route.user[POLICY_KEY])) {
            job.write(route, POLICY_KEY, entry.before.clone());
        }
    }
    Ok(Job { then: Then::Forget, ..job })
}

/// Notes which of the announced writes dsh has stored.
pub(super) fn settle_ledger(active: &mut ActiveConfig) {
    for route in active.dsh.providers.clone() {
        if let Some(entry) = entry_mut(active, &route.id).filter(|entry| entry.holds(&route))
            && same(&route.user[POLICY_KEY], &entry.pending)
        {
            entry.written = entry.pending.take();
        }
    }
}

pub(super) fn release(active: &mut ActiveConfig, provider: &str) {
    if let Some(entry) = entry_mut(active, provider) {
        entry.released = true;
    }
}

/// Keeps the entries of inactive providers: their policies are still in the file, out of reach for now.
pub(super) fn forget_ledger(active: &mut ActiveConfig) {
    let file = active.file().to_owned();
    if let Some(entries) = active.saved.ledger.get_mut(&file) {
        entries.retain(|provider, _| active.dsh.provider(provider).is_none());
    }
    active.saved.ledger.retain(|_, entries| !entries.is_empty());
}
