//! What we keep of a log: its attempts, its turns and its title.

use std::sync::Arc;

use medic_core::evidence::Failure;
use medic_core::record::{Outcome, Purpose};
use medic_core::turn_state::TurnState;
use serde::Deserialize;

use super::error::Error;
use super::header::Header;

/// The format of dsh 0.2.1, the first release whose headless runner takes `--session-id`.
const FIRST_RESUMABLE_FORMAT: u64 = 4;

/// The route and the output limit that a session used for its requests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RequestConfig {
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// The output token limit.
    pub max_tokens: Option<u64>,
}

/// What went wrong. Its text is as dsh logged it, and not yet redacted.
#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    /// A request failed.
    Request(Failure),
    /// A reply reached the output token limit.
    MaxTokens,
    /// A compaction ended with this error.
    Compaction(String),
    /// A tool ran past its time limit.
    ToolTimeout {
        /// The tool's name.
        tool: String,
        /// Its limit, if the log states it.
        limit_ms: Option<u64>,
    },
}

/// What followed a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AfterFailure {
    /// A retry was planned.
    Retry {
        /// Its number.
        retry: u32,
        /// The policy's limit.
        of: Option<u32>,
        /// The planned wait.
        delay_ms: u64,
    },
    /// The turn ended with this failure.
    TurnFailed,
}

/// A model call that has ended, a failed compaction or a tool's timeout.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoggedAttempt {
    /// When it ended, in ms since the epoch.
    pub at_ms: u64,
    /// The turn, from 1.
    pub turn: u32,
    /// The step within the turn.
    pub step: u32,
    /// Its number within the step, from 1.
    pub attempt: u32,
    /// The route and the output limit at that time.
    pub config: Arc<RequestConfig>,
    /// The time to the model's first output.
    pub first_content_ms: Option<u64>,
    /// The time to the end.
    pub total_ms: Option<u64>,
    /// The time from the last output to the end. If there was no output, the time from the start.
    pub last_silence_ms: u64,
    /// Absent when it succeeded.
    pub fault: Option<Fault>,
    /// What dsh did about the fault.
    pub after_failure: Option<AfterFailure>,
}

impl LoggedAttempt {
    /// The purpose that history would record for it.
    pub fn purpose(&self) -> Purpose {
        match self.fault {
            Some(Fault::Compaction(_)) => Purpose::Compaction,
            Some(Fault::ToolTimeout { .. }) => Purpose::Tool,
            _ => Purpose::Step,
        }
    }
}

/// The end of a turn in which a request failed or reached the output cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TroubledTurnEnd {
    /// When it ended, in ms since the epoch.
    pub at_ms: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// The time it spent waiting to retry.
    pub waited_ms: u64,
    /// The index of the last such request in [`Log::attempts`].
    pub last_failure: usize,
}

/// A turn, with or without failures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TurnSummary {
    /// Its number, from 1.
    pub number: u32,
    /// When it ended, or else the time of its latest event.
    pub at_ms: u64,
    /// How it ended.
    pub state: TurnState,
    /// The time it spent in waits that have ended.
    pub waited_ms: u64,
}

/// What one session did. Events that a fork copied from its parent are left out.
#[derive(Debug)]
pub struct Log {
    /// Its first line.
    pub header: Header,
    /// Its attempts, oldest first.
    pub attempts: Vec<LoggedAttempt>,
    /// Its turns that had a failure and have ended, oldest first.
    pub troubled_turns: Vec<TroubledTurnEnd>,
    /// All of its turns, oldest first.
    pub turns: Vec<TurnSummary>,
    /// dsh's latest title for it, safe to print but not yet redacted.
    pub title: Option<String>,
    pub(super) has_preset: bool,
    /// Why part of it was not read. A log that only ends early is no error, because dsh may still be writing it.
    pub read_error: Option<Error>,
}

impl Log {
    /// Whether the dsh that wrote it can resume it with `--profile headless --session-id`.
    /// That runner refuses forks, subagents and sessions with an agent preset, which the Web UI sets.
    pub fn can_resume_headless(&self) -> bool {
        self.header.version >= FIRST_RESUMABLE_FORMAT && self.header.parent_session.is_none() && !self.has_preset
    }
}
