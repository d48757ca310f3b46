//! What the browser asks, what it is told, and what the host is to write in between.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use super::card::{Card, TurnEnd, WaitLine};
use super::fix::Fix;
use super::health::{Health, Period};
use super::overview::Overview;
use super::saved::AppliedFix;
use super::schedule::Schedule;
use crate::config::host::Provider;
use crate::config::settings::Problem;
use crate::text::Text;

/// A request from the browser.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PageRequest {
    /// Providers, timers and the plugin's settings.
    Overview,
    /// The schedule that a policy would give if it were saved.
    Schedule {
        /// The route; absent for the plugin's own policy.
        provider: Option<String>,
        /// The flat policy as typed.
        #[ts(type = "unknown")]
        policy: Value,
    },
    /// Statistics and recent verdicts.
    Health {
        /// How far back to look.
        period: Period,
    },
    /// The card for a failed turn.
    Card {
        /// What the session's log says of it.
        end: TurnEnd,
    },
    /// The cards for one run of `/why`.
    Why {
        /// dsh's session id.
        session: String,
        /// When the command ran.
        at_ms: u64,
    },
    /// What a session is waiting for.
    Wait {
        /// dsh's session id.
        session: String,
    },
    /// Ends a session's wait.
    RetryNow {
        /// dsh's session id.
        session: String,
    },
    /// Changes a setting.
    Act {
        /// The change.
        action: Action,
    },
}

/// A change. `seen` is what the form was filled from: if that has changed since, nothing is written.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Action {
    /// Writes a provider's `retryPolicy`.
    SavePolicy {
        /// The route's id.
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
        /// The route's id.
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

/// The answer to a [`PageRequest`].
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum PageReply {
    /// Answers [`PageRequest::Overview`].
    Overview(Box<Overview>),
    /// Answers [`PageRequest::Schedule`].
    Schedule(Schedule),
    /// Answers [`PageRequest::Health`].
    Health(Health),
    /// Answers [`PageRequest::Card`] and [`PageRequest::Why`].
    Cards {
        /// Newest first.
        cards: Vec<Card>,
    },
    /// Answers [`PageRequest::Wait`] and [`PageRequest::RetryNow`].
    Wait {
        /// Absent when the session isn't waiting.
        line: Option<WaitLine>,
    },
    /// The action was carried out.
    Done {
        /// What was done.
        message: Text,
    },
    /// The input was not accepted.
    Invalid {
        /// What is wrong with each field.
        problems: Vec<Problem>,
    },
    /// Someone else changed the same setting.
    Conflict {
        /// What changed.
        message: Text,
    },
    /// The request can't be met.
    Refused {
        /// Why.
        message: Text,
    },
}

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

/// What to record once dsh has taken a job's mutations.
#[derive(Debug, Clone)]
pub(super) enum Then {
    Nothing,
    /// This provider's policy is the user's from now on.
    Release(String),
    /// Nothing in this settings file is ours any more.
    Forget,
    Fixed(AppliedFix),
    Undone(String),
}

/// An action that has been validated.
#[derive(Debug, Clone)]
pub struct Job {
    /// What the host is to write.
    pub mutations: Vec<Mutation>,
    pub(super) then: Then,
    pub(super) reply: PageReply,
}

impl Job {
    /// A job with nothing to write.
    pub fn replying(reply: PageReply) -> Self {
        Self { mutations: Vec::new(), then: Then::Nothing, reply }
    }

    pub(super) fn done(message: Text) -> Self {
        Self::replying(PageReply::Done { message })
    }

    /// Sets a key in a route's section, or removes it when `value` is null.
    /// A write moves its namespace's revision on, so each namespace gets one mutation.
    pub(super) fn write(&mut self, route: &Provider, key: &str, value: Value) {
        let Some(ns) = &route.namespace else { return };
        let path = route.path.iter().cloned().chain([key.to_owned()]).collect();
        let op = if value.is_null() { Op::Unset { path } } else { Op::Set { path, value } };
        match self.mutations.iter_mut().find(|mutation| mutation.ns == *ns) {
            Some(mutation) => mutation.ops.push(op),
            None => self.mutations.push(Mutation { ns: ns.clone(), ops: vec![op], revision: route.revision }),
        }
    }
}
