//! Saving and removing a provider's `retryPolicy`.

use serde_json::{Value, json};

use super::form::read_form;
use super::job::{AfterWrite, Job, Planned, Rejection, writable_provider};
use crate::config::active::ActiveConfig;
use crate::config::dsh::Provider;
use crate::config::json::same;
use crate::config::policy::{Mode, Policy};
use crate::config::saved::POLICY_KEY;
use crate::config::words;
use crate::text;

/// A policy as dsh's settings hold it. Every field is given, because dsh checks a policy only after merging it with
/// the layer beneath, and loses the provider if the result is invalid.
pub fn as_setting(policy: &Policy) -> Value {
    let backoff = json!({
        "initialDelayMs": policy.initial_delay_ms,
        "maxDelayMs": policy.max_delay_ms,
        "jitterRatio": policy.jitter_ratio,
    });
    match policy.mode {
        Mode::Always => json!({ "mode": "always", "backoff": backoff }),
        Mode::Normal => json!({
            "mode": "normal",
            "maxRetries": policy.max_retries,
            "retryableCodes": policy.retryable_codes,
            "backoff": backoff,
        }),
    }
}

/// We compare the policy itself, because dsh's revision covers a whole namespace and restarts with each boot.
fn require_unchanged(provider: &Provider, seen: &Value) -> Result<(), Rejection> {
    if same(&provider.user[POLICY_KEY], seen) {
        return Ok(());
    }
    let now = provider.own_policy.as_ref().map_or_else(|| text!("none", "无"), words::summary);
    Err(Rejection::Conflict(text!(
        "This policy changed elsewhere while you were editing (now: {now}). Your input is kept: try again to overwrite it.",
        "在你编辑期间，此策略已在别处被修改（现为：{now}）。你的输入仍保留，再试一次即可覆盖。",
        now = now
    )))
}

pub(super) fn save_policy(active: &ActiveConfig, id: &str, typed: &Value, seen: &Value) -> Planned {
    let provider = writable_provider(active, id)?;
    let policy = read_form(typed, &active.default_policy(id)).map_err(Rejection::Invalid)?;
    // The page repeats a save if the reply was lost. The repeat must not count as a conflict.
    if !same(&provider.user[POLICY_KEY], &as_setting(&policy)) {
        require_unchanged(provider, seen)?;
    }
    let mut job = Job::done(text!("Saved. It applies from the next request.", "已保存，从下一次请求起生效。"));
    job.write(provider, POLICY_KEY, as_setting(&policy));
    Ok(Job { after_write: AfterWrite::MarkAsUsers(provider.id.clone()), ..job })
}

pub(super) fn restore_policy(active: &ActiveConfig, id: &str, seen: &Value) -> Planned {
    let provider = writable_provider(active, id)?;
    require_unchanged(provider, seen)?;
    if provider.user[POLICY_KEY].is_null() {
        let file = active.file();
        return Err(Rejection::Refused(text!("{file} holds no policy for {id}.", "{file} 中没有 {id} 的策略。")));
    }
    // Where our policy took the place of the user's, removing ours must not lose theirs.
    let before = match active.policy_still_ours(provider) {
        Some(written) if written.replaced_something() => written.before.clone(),
        _ => Value::Null,
    };
    let mut job = Job::done(if before.is_null() {
        text!("Removed. The default applies again.", "已移除，恢复使用默认策略。")
    } else {
        text!("Removed. The policy that you had written is back.", "已移除，并还原了你原先写的策略。")
    });
    job.write(provider, POLICY_KEY, before);
    Ok(Job { after_write: AfterWrite::MarkAsUsers(provider.id.clone()), ..job })
}
