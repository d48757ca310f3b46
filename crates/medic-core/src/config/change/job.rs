//! What an action has to write to dsh's settings, or why it was turned down.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::config::active::ActiveConfig;
use crate::config::dsh::{DshSettings, Provider};
use crate::config::json::same;
use crate::config::saved::AppliedFix;
use crate::config::settings::Problem;
use crate::text;
use crate::text::Text;

/// Why an action was not carried out.
#[derive(Debug, Clone, PartialEq)]
pub enum Rejection {
    /// The input was not accepted.
    Invalid(Vec<Problem>),
    /// Someone else changed the same setting.
    Conflict(Text),
    /// It can't be done.
    Refused(Text),
}

/// What an action did, or why it did nothing.
pub type Outcome = Result<Text, Rejection>;

pub(super) type Planned = Result<Job, Rejection>;

/// One operation of dsh's `settings.mutate`.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Op {
    /// Writes a value.
    Set {
        /// Where, within the namespace.
        path: Vec<String>,
        /// What.
        #[ts(type = "unknown")]
        value: Value,
    },
    /// Removes a key.
    Unset {
        /// Where, within the namespace.
        path: Vec<String>,
    },
}

/// The arguments of one call of `settings.mutate`.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Mutation {
    /// The namespace.
    pub ns: String,
    /// What to change, all or none.
    pub ops: Vec<Op>,
    /// The revision that the operations were planned against.
    pub revision: u64,
}

impl Mutation {
    /// Whether the user's settings are as these operations leave them.
    pub(super) fn is_stored_in(&self, dsh: &DshSettings) -> bool {
        self.ops.iter().all(|op| {
            let (path, value) = match op {
                Op::Set { path, value } => (path, value),
                Op::Unset { path } => (path, &Value::Null),
            };
            let Some((key, section)) = path.split_last() else { return false };
            let mut providers = dsh.providers.iter().filter(|it| it.namespace.as_ref() == Some(&self.ns));
            providers.any(|provider| provider.path == section && same(&provider.user[key], value))
        })
    }
}

/// What `settings.mutate` threw.
#[derive(Debug, Clone, Deserialize, TS)]
pub struct WriteError {
    /// The namespace.
    pub ns: String,
    /// The error's code.
    pub code: Option<String>,
    /// The error's message.
    pub message: String,
}

/// What we record in the state file after dsh has stored a job's mutations.
#[derive(Debug, Clone)]
pub(super) enum AfterWrite {
    Nothing,
    /// This provider's policy is the user's from now on.
    MarkAsUsers(String),
    /// Nothing in this settings file is ours any more.
    ForgetWrittenPolicies,
    RememberFix(AppliedFix),
    ForgetFix(String),
}

/// An action that has been validated.
#[derive(Debug, Clone)]
pub struct Job {
    /// What the host is to write.
    pub mutations: Vec<Mutation>,
    pub(super) after_write: AfterWrite,
    pub(super) outcome: Outcome,
}

impl Job {
    /// A job that was turned down, and so has nothing to write.
    pub fn rejected(rejection: Rejection) -> Self {
        Self { mutations: Vec::new(), after_write: AfterWrite::Nothing, outcome: Err(rejection) }
    }

    pub(super) fn done(message: Text) -> Self {
        Self { mutations: Vec::new(), after_write: AfterWrite::Nothing, outcome: Ok(message) }
    }

    /// Sets a key in a provider's section, or removes it when `value` is null.
    /// Each write raises its namespace's revision, so all writes to one namespace must go in one mutation.
    pub(super) fn write(&mut self, provider: &Provider, key: &str, value: Value) {
        let Some(ns) = &provider.namespace else { return };
        let path = provider.path.iter().cloned().chain([key.to_owned()]).collect();
        let op = if value.is_null() { Op::Unset { path } } else { Op::Set { path, value } };
        match self.mutations.iter_mut().find(|mutation| mutation.ns == *ns) {
            Some(mutation) => mutation.ops.push(op),
            None => self.mutations.push(Mutation { ns: ns.clone(), ops: vec![op], revision: provider.revision }),
        }
    }
}

pub(super) fn writable_provider<'a>(active: &'a ActiveConfig, id: &str) -> Result<&'a Provider, Rejection> {
    match active.dsh.provider(id) {
        Some(provider) if provider.namespace.is_some() => Ok(provider),
        Some(_) => Err(Rejection::Refused(text!(
            "{id} keeps no settings that dsh can edit.",
            "{id} 没有可由 dsh 编辑的设置。"
        ))),
        None => Err(Rejection::Refused(text!("{id} is no longer an active provider.", "{id} 已不是启用的提供方。"))),
    }
}

pub(super) fn require_state_file(active: &ActiveConfig) -> Result<(), Rejection> {
    match &active.trouble {
        Some(reason) => Err(Rejection::Refused(reason.clone())),
        None => Ok(()),
    }
}
