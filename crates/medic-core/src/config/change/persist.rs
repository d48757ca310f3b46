//! Writes our policy into dsh's settings, and remembers which policies there are ours.
//!
//! A policy is ours only while the file holds exactly what we wrote. If the user changes or removes it, we remember
//! that, and don't write there again unless the user asks.

use serde_json::Value;

use super::job::{AfterWrite, Job, Planned, Rejection, require_state_file};
use super::policy::as_setting;
use crate::config::active::ActiveConfig;
use crate::config::json::same;
use crate::config::policy::Source;
use crate::config::saved::{POLICY_KEY, WrittenPolicy};
use crate::config::words;
use crate::text;
use crate::text::Text;

/// Why the policy is being written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    /// The user pressed the button.
    Button,
    /// `persist` is on.
    PersistSetting,
}

fn persisted_message(file: &str, written: &[&str], left_to_user: &[&str]) -> Text {
    let done = if written.is_empty() {
        text!("{file} is up to date.", "{file} 已是最新。")
    } else {
        text!("Wrote the policy for {ids} to {file}.", "已把 {ids} 的策略写入 {file}。", ids = words::names(written))
    };
    if left_to_user.is_empty() {
        return done;
    }
    done.then(&text!("Left as you set it: {ids}.", "以下提供方保留你的设置：{ids}。", ids = words::names(left_to_user)))
}

fn written_policy_mut<'a>(active: &'a mut ActiveConfig, id: &str) -> Option<&'a mut WrittenPolicy> {
    let file = active.file().to_owned();
    active.saved.written_policies.get_mut(&file)?.get_mut(id)
}

pub(super) fn persist(active: &mut ActiveConfig, trigger: Trigger) -> Planned {
    require_state_file(active)?;
    let ((settings, _), dsh, file) = (active.settings(), active.dsh_settings_for_engine(), active.file().to_owned());
    if !active.recovers_any(&settings) {
        return Err(Rejection::Refused(text!(
            "recover is off, so dsh-medic has no policy to write.",
            "recover 已关闭，dsh-medic 没有可写入的策略。"
        )));
    }
    let mut job = Job::done(Text::default());
    let (mut written, mut left_to_user) = (Vec::new(), Vec::new());
    for provider in dsh.providers.iter().filter(|provider| provider.namespace.is_some()) {
        if !settings.for_provider(&provider.id).recover {
            continue;
        }
        let plan = dsh.plan(&provider.id, &settings);
        let current = &provider.user[POLICY_KEY];
        let still_ours = active.policy_still_ours(provider);
        let was_ours = active.written_policy(&provider.id).is_some_and(|it| it.is_taken_over || !it.written.is_null());
        let taken_over = was_ours && still_ours.is_none();
        // A policy that the user removed comes back only if they press the button.
        let is_wanted_back = trigger == Trigger::Button && current.is_null();
        if (taken_over && !is_wanted_back) || (still_ours.is_none() && plan.source == Source::User) {
            left_to_user.push(provider.id.as_str());
            continue;
        }
        let mut ours = still_ours.cloned().unwrap_or_else(|| WrittenPolicy {
            before: current.clone(),
            own_policy: provider.own_policy.clone(),
            written: Value::Null,
            pending: Value::Null,
            is_taken_over: false,
        });
        // If the user has gone back to `fill`, restore the policy that `boost` or `force` replaced.
        let wanted = if plan.source == Source::User { ours.before.clone() } else { as_setting(&plan.policy) };
        if same(current, &wanted) {
            ours.written = wanted;
        } else {
            ours.pending = wanted.clone();
            job.write(provider, POLICY_KEY, wanted);
            written.push(provider.id.as_str());
        }
        active.saved.written_policies.entry(file.clone()).or_default().insert(provider.id.clone(), ours);
    }
    Ok(Job { outcome: Ok(persisted_message(&file, &written, &left_to_user)), ..job })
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
    for provider in &active.dsh.providers {
        if let Some(ours) = active.policy_still_ours(provider)
            && !same(&ours.before, &provider.user[POLICY_KEY])
        {
            job.write(provider, POLICY_KEY, ours.before.clone());
        }
    }
    Ok(Job { after_write: AfterWrite::ForgetWrittenPolicies, ..job })
}

/// Marks each pending policy as written if dsh has stored it.
pub(super) fn note_stored_policies(active: &mut ActiveConfig) {
    for provider in active.dsh.providers.clone() {
        if let Some(ours) = written_policy_mut(active, &provider.id)
            && ours.is_still_in(&provider)
            && same(&provider.user[POLICY_KEY], &ours.pending)
        {
            ours.written = ours.pending.take();
        }
    }
}

pub(super) fn mark_as_users(active: &mut ActiveConfig, id: &str) {
    if let Some(ours) = written_policy_mut(active, id) {
        ours.is_taken_over = true;
    }
}

/// We still remember inactive providers. Their policies are in the file, and dsh can't edit them now.
pub(super) fn forget_written_policies(active: &mut ActiveConfig) {
    let file = active.file().to_owned();
    if let Some(policies) = active.saved.written_policies.get_mut(&file) {
        policies.retain(|id, _| active.dsh.provider(id).is_none());
    }
    active.saved.written_policies.retain(|_, policies| !policies.is_empty());
}
