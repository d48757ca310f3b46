//! Changes to the settings, in two steps.
//!
//! [`plan`] turns an [`Action`] into a [`Job`]. The host carries out its mutations through dsh's settings service, and
//! [`finish`] then records what came of them.

mod fix;
mod form;
mod job;
pub(crate) mod model;
mod persist;
mod plugin_settings;
mod policy;

use serde::Deserialize;
use serde_json::{Map, Value};
use ts_rs::TS;

use self::job::AfterWrite;
use self::persist::Trigger;
use crate::config::active::ActiveConfig;
use crate::config::saved::Fix;
use crate::config::words;
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;

pub use fix::{FixState, dsh_settings_before_fix, fix_status};
pub use form::read_form;
pub use job::{Job, Mutation, Op, Outcome, Rejection, WriteError};
pub use policy::as_setting;

/// A change. `seen` is what the form was filled from: if that has changed since, nothing is written.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Action {
    /// Writes a provider's `retryPolicy`.
    SavePolicy {
        /// The provider's id.
        provider: String,
        /// The flat policy as typed.
        #[ts(type = "unknown")]
        policy: Value,
        /// The `retryPolicy` that was written when editing began.
        #[ts(type = "unknown")]
        seen: Value,
    },
    /// Removes a provider's `retryPolicy`.
    RestorePolicy {
        /// The provider's id.
        provider: String,
        /// The `retryPolicy` to be removed.
        #[ts(type = "unknown")]
        seen: Value,
    },
    /// Edits the plugin's own settings.
    SaveSettings {
        /// The edited keys, as typed.
        #[ts(type = "Record<string, unknown>")]
        values: Map<String, Value>,
        /// The settings when editing began.
        #[ts(type = "unknown")]
        seen: Value,
    },
    /// Edits the plugin's settings for a provider, or for one of its models.
    SaveOverrides {
        /// The provider's id.
        provider: String,
        /// The model's id; absent for the provider as a whole.
        model: Option<String>,
        /// The edited keys, as typed. Null means inherited.
        #[ts(type = "Record<string, unknown>")]
        values: Map<String, Value>,
        /// What was given at this level when editing began.
        #[ts(type = "unknown")]
        seen: Value,
    },
    /// Drops the edits made on the page.
    ResetSettings,
    /// Puts a rule before the others.
    AddRule {
        /// The rule as typed.
        #[ts(type = "unknown")]
        rule: Value,
    },
    /// Writes the planned policy to every provider.
    Persist,
    /// Keeps the written policies current, under `persist: true`.
    #[ts(skip)]
    KeepPersisted,
    /// Takes back what [`Action::Persist`] wrote.
    Unpersist,
    /// Applies the settings that a verdict recommends.
    ApplyFix {
        /// As its card gave it.
        fix: Fix,
    },
    /// Takes a fix back.
    UndoFix {
        /// The fix's id.
        id: String,
    },
}

/// Validates an action and says what to write.
///
/// It may change [`ActiveConfig::saved`]. The caller must store that before it asks dsh to write.
pub fn plan(active: &mut ActiveConfig, action: &Action) -> Job {
    let planned = match action {
        Action::SavePolicy { provider, policy, seen } => policy::save_policy(active, provider, policy, seen),
        Action::RestorePolicy { provider, seen } => policy::restore_policy(active, provider, seen),
        Action::SaveSettings { values, seen } => plugin_settings::save_settings(active, &[], values, seen),
        Action::SaveOverrides { provider, model, values, seen } => plugin_settings::save_settings(
            active,
            &plugin_settings::level_path(provider, model.as_deref()),
            values,
            seen,
        ),
        Action::ResetSettings => plugin_settings::reset_settings(active),
        Action::AddRule { rule } => plugin_settings::add_rule(active, rule),
        Action::Persist => persist::persist(active, Trigger::Button),
        Action::KeepPersisted => persist::persist(active, Trigger::PersistSetting),
        Action::Unpersist => persist::unpersist(active),
        Action::ApplyFix { fix } => fix::apply_fix(active, fix),
        Action::UndoFix { id } => fix::undo_fix(active, id),
    };
    planned.unwrap_or_else(Job::rejected)
}

/// Records the outcome of a job. [`ActiveConfig::dsh`] must have been read again since its mutations.
pub fn finish(active: &mut ActiveConfig, job: &Job, errors: &[WriteError]) -> Outcome {
    persist::note_stored_policies(active);
    // dsh can throw after it has stored a change, so we ignore an error if the settings now hold the change.
    let is_stored = |mutation: &Mutation| mutation.is_stored_in(&active.dsh);
    let is_real = |error: &&WriteError| !job.mutations.iter().any(|it| it.ns == error.ns && is_stored(it));
    if let Some(error) = errors.iter().find(is_real) {
        let stored: Vec<_> = job.mutations.iter().filter(|it| is_stored(it)).map(|it| it.ns.as_str()).collect();
        return Err(write_failed(active, error, &stored));
    }
    match &job.after_write {
        AfterWrite::Nothing => {}
        AfterWrite::MarkAsUsers(provider) => persist::mark_as_users(active, provider),
        AfterWrite::ForgetWrittenPolicies => persist::forget_written_policies(active),
        AfterWrite::RememberFix(applied) => fix::remember_fix(active, applied),
        AfterWrite::ForgetFix(id) => fix::forget_fix(active, id),
    }
    job.outcome.clone()
}

/// `stored` names the namespaces of the same job that dsh did write.
fn write_failed(active: &ActiveConfig, error: &WriteError, stored: &[&str]) -> Rejection {
    let with_stored = |message: Text| {
        if stored.is_empty() {
            return message;
        }
        message.then(&text!("It did write {names}.", "{names} 已写入。", names = words::names(stored)))
    };
    if error.code.as_deref() == Some("SETTINGS_CONFLICT") {
        return Rejection::Conflict(with_stored(text!(
            "dsh's settings changed at the same moment, so this was not written. Try again.",
            "dsh 的设置恰好同时被修改，本次没有写入。请再试一次。"
        )));
    }
    let (ns, reason, file) = (&error.ns, Redactor::default().quote(&error.message), active.file());
    Rejection::Refused(with_stored(text!(
        "dsh refused to write {ns} to {file}: {reason}",
        "dsh 拒绝把 {ns} 写入 {file}：{reason}"
    )))
}
