//! All that the Web page shows and does, apart from drawing it.
//!
//! A view is a function of a [`Desk`]. An action returns a [`Job`]: the host carries out its mutations through dsh's
//! settings service, and [`Desk::finish`] then records what came of them.

mod card;
mod fix;
mod health;
mod json;
mod overlay;
mod overview;
mod persist;
mod policy;
mod protocol;
mod report;
mod saved;
mod schedule;
#[cfg(test)]
mod tests;
mod timers;
mod words;

use serde_json::Value;

use crate::config::host::{Host, Provider};
use crate::config::settings::{Problem, Settings};
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;
pub use card::{Card, TurnEnd, WaitLine};
pub use health::{Period, Sample, Tally, percentiles};
use protocol::Then;
pub use protocol::{Action, Job, Mutation, Op, PageReply, PageRequest, WriteError};
pub use saved::Saved;

/// What the page works from.
#[derive(Debug, Clone, Default)]
pub struct Desk {
    /// dsh's settings as they stand, the policies that we wrote included.
    pub host: Host,
    /// The config of the plugin's row.
    pub config: Value,
    /// The contents of our state file.
    pub saved: Saved,
    /// Why the state file can't be used, if so.
    pub trouble: Option<Text>,
}

/// An action's job, or the reply that turns it down.
type Planned = Result<Job, Box<PageReply>>;

fn refused(message: Text) -> Box<PageReply> {
    Box::new(PageReply::Refused { message })
}

fn conflict(message: Text) -> Box<PageReply> {
    Box::new(PageReply::Conflict { message })
}

fn invalid(problems: Vec<Problem>) -> Box<PageReply> {
    Box::new(PageReply::Invalid { problems })
}

impl Desk {
    /// The settings in force: the row's config under the edits made on the page.
    pub fn settings(&self) -> (Settings, Vec<Problem>) {
        Settings::read(&self.merged_config())
    }

    /// Validates an action and says what to write. It may change [`Self::saved`], which must be stored before dsh is.
    pub fn plan(&mut self, action: &Action) -> Job {
        let planned = match action {
            Action::SavePolicy { provider, policy, seen } => self.save_policy(provider, policy, seen),
            Action::RestorePolicy { provider, seen } => self.restore_policy(provider, seen),
            Action::SaveSettings { values, seen } => self.save_settings(values, seen),
            Action::ResetSettings => self.reset_settings(),
            Action::AddRule { rule } => self.add_rule(rule),
            Action::Persist => self.persist(),
            Action::Unpersist => self.unpersist(),
            Action::ApplyFix { fix } => self.apply_fix(fix),
            Action::UndoFix { id } => self.undo_fix(id),
        };
        planned.unwrap_or_else(|reply| Job::replying(*reply))
    }

    /// Records the outcome of a job. [`Self::host`] must have been read again since its mutations.
    pub fn finish(&mut self, job: &Job, errors: &[WriteError]) -> PageReply {
        self.settle_ledger();
        if let Some(error) = errors.first() {
            return self.write_failed(error);
        }
        match &job.then {
            Then::Nothing => {}
            Then::Release(provider) => self.release(provider),
            Then::Forget => self.forget_ledger(),
            Then::Fixed(applied) => self.remember_fix(applied),
            Then::Undone(id) => self.forget_fix(id),
        }
        job.reply.clone()
    }

    fn write_failed(&self, error: &WriteError) -> PageReply {
        if error.code.as_deref() == Some("SETTINGS_CONFLICT") {
            return *conflict(text!(
                "dsh's settings changed at the same moment, so this was not written. Try again.",
                "dsh 的设置恰好同时被修改，本次没有写入。请再试一次。"
            ));
        }
        let (ns, reason, file) = (&error.ns, Redactor::default().quote(&error.message), self.file());
        *refused(text!("dsh refused to write {ns} to {file}: {reason}", "dsh 拒绝把 {ns} 写入 {file}：{reason}"))
    }

    /// The file that holds the providers' settings.
    fn file(&self) -> &str {
        self.host.files.settings.as_deref().unwrap_or("settings.yaml")
    }

    fn writable_route(&self, provider: &str) -> Result<&Provider, Box<PageReply>> {
        match self.host.provider(provider) {
            Some(route) if route.namespace.is_some() => Ok(route),
            Some(_) => Err(refused(text!(
                "{provider} keeps no settings that dsh can edit.",
                "{provider} 没有可由 dsh 编辑的设置。"
            ))),
            None => {
                Err(refused(text!("{provider} is no longer an active provider.", "{provider} 已不是启用的提供方。")))
            }
        }
    }

    fn require_state_file(&self) -> Result<(), Box<PageReply>> {
        self.trouble.clone().map_or(Ok(()), |trouble| Err(refused(trouble)))
    }
}
