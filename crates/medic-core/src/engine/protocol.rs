//! What the host tells the engine, and what the engine asks of the host.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::cause::Cause;
use crate::config::policy::Mode;
use crate::config::settings::Route;
use crate::decide::NextRoute;
use crate::evidence::Failure;
use crate::record::{Attempt, Place};

/// Names a call or a wait.
pub type Id = u32;

/// A model call that dsh is about to make.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields = nullable)]
pub struct Request {
    /// The route that was asked for.
    pub route: Route,
    /// The session that it serves.
    pub session: Option<String>,
    /// dsh's `purpose`, which an agent's step doesn't have.
    pub purpose: Option<String>,
    /// It is made from inside another call, so it doesn't count toward a concurrency limit.
    pub nested: bool,
    /// The size of its messages and tools.
    pub bytes: Option<u64>,
}

/// Something that happened in a session.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum SessionEvent {
    /// The agent is about to make a step's request, or repeat it.
    Requesting {
        /// The session that the user talks to: this one, or the root above a subagent.
        conversation: String,
        /// The turn.
        turn: u32,
        /// The step.
        step: u32,
        /// The route that the user chose.
        route: Route,
    },
    /// A turn began.
    TurnStarted {
        /// The turn.
        turn: u32,
    },
    /// A step ended.
    StepEnded,
    /// A turn ended.
    TurnEnded {
        /// dsh's kind of reason, such as `completed`.
        reason: String,
        /// The error, if that is the reason.
        #[ts(optional = nullable)]
        error: Option<Failure>,
    },
    /// A compaction ended.
    CompactionEnded {
        /// Why it failed, if it did.
        #[ts(optional = nullable)]
        error: Option<String>,
    },
    /// A tool ran past its limit.
    ToolTimedOut {
        /// Its name.
        tool: String,
        /// dsh's message, or the limit.
        report: String,
    },
    /// dsh has unloaded the session.
    Disposed,
}

/// The finish reason that we give dsh for a call.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum FinishReason {
    /// The reply is finished.
    Stop,
    /// The reply is finished, and calls tools.
    ToolCalls,
    /// The reply was cut off.
    MaxTokens,
    /// The call failed.
    Error {
        /// Replaces these fields of dsh's failure.
        failure: Failure,
    },
}

/// What the host is to do after a call has ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    /// Replaces dsh's reason.
    pub reason: Option<FinishReason>,
    /// Keep the reply's text and reasoning, since a later attempt may continue it.
    pub keeps_reply: bool,
    /// Keep the request's body as the last step that the route served. A refused request is compared with it.
    pub keeps_body: bool,
    /// For a call that dsh won't repeat by itself: repeat it when this wait ends.
    pub wait: Option<Id>,
}

/// The answer to `agent/request-error`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Recovery {
    /// Pass the failure on to dsh's other listeners, unchanged.
    Abstain,
    /// Pass it on without a policy, so that dsh can compact but not retry. If no listener handles it, ask us again.
    Offer {
        /// The code to pass on.
        code: String,
    },
    /// Let the turn end.
    Stop,
    /// Retry when this wait ends.
    Retry {
        /// The wait.
        wait: Id,
    },
}

/// The fields that pair dsh's `llm/retry-started` event with its `llm/retry`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RetryMark {
    /// The same for all retries in one chain, and unique in the session. dsh numbers each chain of retries separately.
    pub retry_id: String,
    /// The open turn.
    pub turn: u32,
    /// The open step.
    pub step: u32,
    /// The retry's number in its chain, from 1.
    pub retry: u32,
}

/// dsh's `llm/retry` event, which its Web UI shows as a countdown.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct RetryEvent {
    /// Its place in a chain.
    #[serde(flatten)]
    pub mark: RetryMark,
    /// The provider in the session's request header.
    pub provider: String,
    /// The policy's mode.
    pub mode: Mode,
    /// Names the chain. Ours start with `medic:`.
    pub policy_key: String,
    /// Absent in `always` mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u64>,
    /// The length of the countdown.
    pub delay_ms: u64,
    /// The reason, redacted.
    pub failure: Failure,
}

/// What a call does with the reply that was kept from an earlier attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Continuation {
    /// Show it to the model with a note, and join the new reply to it.
    Ask {
        /// The note.
        note: String,
    },
    /// Send nothing, and hand it to dsh.
    Replay {
        /// As finished, and not as cut off.
        is_complete: bool,
    },
}

/// The timers that may be given more time before the first output.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ExtendableTimers {
    /// Their lengths. When one is due, ask `allows_more_time`.
    pub timers_ms: Vec<u64>,
}

/// The fallback that a call goes to, and which of the caller's options it keeps there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FallbackPlan {
    /// The fallback.
    pub route: Route,
    /// If false, the call goes without `reasoningEffort`.
    pub keeps_reasoning_effort: bool,
    /// If false, the call goes without `maxTokens`.
    pub keeps_max_tokens: bool,
}

/// How a call is to be sent. The default changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are separate instructions")]
pub struct SendPlan {
    /// Absent when the call goes to the route that its caller chose.
    pub fallback: Option<FallbackPlan>,
    /// A value for Node's headers and body timers.
    pub node_timeout_ms: Option<u64>,
    /// Abort the request if its error body passes our limits. dsh alone would read it without end.
    pub may_cut: bool,
    /// Keep the request's body until the call ends.
    pub reads_body: bool,
    /// Pass that body through `edit_body`.
    pub edits_body: bool,
    /// Absent unless the call continues an earlier reply.
    pub continuation: Option<Continuation>,
    /// Give an id to each tool call that has none.
    pub fills_call_ids: bool,
    /// Absent when dsh's timers are left alone.
    pub extendable_timers: Option<ExtendableTimers>,
    /// End the call after a silence this long in mid-reply, unless a tool call has begun.
    pub stall_ms: Option<u64>,
}

/// Something for the host to do.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Effect {
    /// Write to standard error.
    Print {
        /// One or more lines.
        text: String,
    },
    /// Append `llm/retry` to a session.
    Countdown {
        /// The session.
        session: String,
        /// The event's data.
        data: RetryEvent,
    },
    /// Append `llm/retry-started` to a session.
    CountdownEnded {
        /// The session.
        session: String,
        /// The event's data.
        data: RetryMark,
    },
    /// Send a call.
    Admit {
        /// The call.
        id: Id,
        /// How.
        plan: SendPlan,
    },
    /// Ask dsh for a model's context window, and report with `looked_up`.
    LookUpModel {
        /// The model and its provider.
        route: Route,
    },
    /// End a wait, and retry.
    Wake {
        /// The wait.
        id: Id,
    },
    /// See whether a server is back, and report with `probed`.
    Probe {
        /// The check.
        id: Id,
        /// An address on the route's own server.
        url: String,
        /// Only connect; otherwise `GET` it, with no credentials.
        connect_only: bool,
    },
}

/// What to do now, and when to ask again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PollResult {
    /// In order.
    pub effects: Vec<Effect>,
    /// Absent when nothing is waiting on the clock.
    pub poll_in_ms: Option<u64>,
}

/// Something that a user who is away may want to be told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alert {
    /// When and where.
    pub place: Place,
    /// The failure behind it.
    pub cause: Cause,
    /// The turn is lost. Otherwise it has begun a long wait.
    pub is_lost: bool,
}

/// The wait that a conversation is in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WaitView {
    /// The failure behind it; absent while a call is queued under a concurrency limit.
    pub cause: Option<Cause>,
    /// The route that is waited for.
    pub route: Route,
    /// The longest time until the next attempt; absent in the queue, and while that attempt is under way.
    pub left_ms: Option<u64>,
    /// The fallback that takes over if the route goes on failing, and the longest time until then.
    pub planned_fallback: Option<NextRoute>,
    /// The task is unattended, so we keep retrying.
    pub is_unattended: bool,
    /// The session that waits, which may be a subagent of the one that was asked about.
    pub session: String,
    /// It is a compaction that waits.
    pub is_compaction: bool,
    /// The failure, if it has come more than once in a row.
    pub repeated_failure: Option<Attempt>,
}
