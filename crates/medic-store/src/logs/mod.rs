//! dsh's own session logs, read without ever being changed.
//!
//! A log is JSON lines, plain or as many zstd frames. Nearly all of its bytes are prompts, replies and tool output, so
//! `event` tells lines apart by their first bytes, and only the few that tell of a failure are parsed.

mod catalog;
mod event;
mod lines;
#[cfg(test)]
mod tests;
mod timeline;

use std::path::Path;
use std::sync::Arc;

pub use catalog::{Catalog, LogFile};
use event::{Finish, Kind};
use lines::Lines;
use medic_core::evidence::Failure;
use medic_core::record::{Outcome, Purpose};
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Text;
use medic_core::turn_state::TurnState;
use serde::Deserialize;
use timeline::Timeline;
use zstd::zstd_safe::DCtx;

/// The formats of dsh 0.1.0, 0.1.5 and 0.2.1.
pub const FORMATS: [u64; 3] = [0, 3, 4];
/// Only this much of a line is read.
pub const MAX_LINE_BYTES: usize = 4 << 20;
/// Only this much of a log is read, once decompressed.
pub const MAX_LOG_BYTES: u64 = 4 << 30;
/// Reading stops when what is kept of one log takes this much memory.
pub const MAX_KEPT_BYTES: usize = 32 << 20;
/// Only this much of an error message is kept.
pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// The format of dsh 0.2.1, the first release whose headless runner takes `--session-id`.
const FIRST_RESUMABLE_FORMAT: u64 = 4;
const MAX_ID_CHARS: usize = 200;

/// Why a log can't be read, or not all of it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its first line is not a session's header.
    #[error("not a session log")]
    NotALog,
    /// dsh has made the file, but not yet written its header.
    #[error("empty")]
    Empty,
    /// Its header names a format that isn't in [`FORMATS`].
    #[error("format {0}")]
    UnknownFormat(String),
    /// It passed [`MAX_LOG_BYTES`] or [`MAX_KEPT_BYTES`].
    #[error("too large")]
    TooLarge,
    /// This many lines were too long, too deep or not JSON.
    #[error("{0} bad lines")]
    BadLines(u64),
    /// The disk or the decompressor failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// What is wrong with the log at `path`.
    pub fn advice(&self, path: &Path) -> Text {
        let path = printable(&path.to_string_lossy());
        match self {
            Self::NotALog => text!(
                "{path} is not a dsh session log: its first line is no session header.",
                "{path} 不是 dsh 会话日志：第一行不是会话头。"
            ),
            Self::Empty => text!("{path} holds no whole line yet.", "{path} 中还没有完整的一行。"),
            Self::UnknownFormat(format) => text!(
                "{path} has session format {format}, and this release reads {FORMATS:?}. Update dsh-medic.",
                "{path} 的会话格式为 {format}，而当前版本只能读取 {FORMATS:?}。请更新 dsh-medic。"
            ),
            Self::TooLarge => {
                text!(
                    "{path} is past the size limit, so only its start was read.",
                    "{path} 超过大小上限，只读取了开头部分。"
                )
            }
            Self::BadLines(count) => text!(
                "{path} has lines that are damaged or past a limit. Skipped: {count}.",
                "{path} 中有 {count} 行已损坏或超过上限，已跳过。"
            ),
            Self::Io(error) => text!("{path} can't be read to its end: {error}.", "无法完整读取 {path}：{error}。"),
        }
    }
}

/// A log's first line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    /// The session's id.
    pub id: String,
    /// When the session began, in ms since the epoch.
    pub created_at: u64,
    /// The folder that it works in, as logged and so not safe to print.
    pub cwd: Option<String>,
    agent_preset: Option<String>,
    version: u64,
    parent_session: Option<String>,
    origin: Option<String>,
    /// Format 0: how many events were copied from the parent.
    seed_length: u64,
    /// Later formats: the copied events end at a marker.
    is_seeded: bool,
}

impl Header {
    fn parse(line: &[u8]) -> Result<Self, Error> {
        let value: serde_json::Value = serde_json::from_slice(line)
            .map_err(|error| if error.is_eof() && !line.ends_with(b"\n") { Error::Empty } else { Error::NotALog })?;
        let version = value.get("version").filter(|_| value["type"] == "session").ok_or(Error::NotALog)?;
        if !version.as_u64().is_some_and(|version| FORMATS.contains(&version)) {
            return Err(Error::UnknownFormat(label(&version.to_string())));
        }
        let header = Self::deserialize(value).map_err(|_| Error::NotALog)?;
        Ok(Self { id: label(&header.id), parent_session: header.parent_session.as_deref().map(label), ..header })
    }

    /// The session that started this one as a subagent. A fork that the user made is a conversation of its own.
    pub fn delegated_by(&self) -> Option<&str> {
        self.parent_session.as_deref().filter(|_| self.origin.as_deref() == Some("subagent"))
    }
}

/// A name from a log, made safe to print.
fn label(name: &str) -> String {
    printable(&name.chars().take(MAX_ID_CHARS).collect::<String>())
}

/// Where a session sent its requests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Target {
    /// The route's id.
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

/// A model call, a failed compaction or a tool's timeout.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    /// When it ended, in ms since the epoch.
    pub at_ms: u64,
    /// The turn, from 1.
    pub turn: u32,
    /// The step within the turn.
    pub step: u32,
    /// Its number within the step, from 1.
    pub attempt: u32,
    /// The route in force.
    pub target: Arc<Target>,
    /// The time to the model's first output.
    pub first_content_ms: Option<u64>,
    /// The time to the end.
    pub total_ms: Option<u64>,
    /// The time from the last output, or the start, to the end.
    pub last_silence_ms: u64,
    /// Absent when it succeeded.
    pub fault: Option<Fault>,
    /// What dsh did about the fault.
    pub after_failure: Option<AfterFailure>,
}

impl Call {
    /// What history would file it under.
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
pub struct TurnEnd {
    /// When it ended, in ms since the epoch.
    pub at_ms: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// The time it spent waiting to retry.
    pub waited_ms: u64,
    /// The index of the last such request in [`Log::calls`].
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

/// What one session did itself, without what it inherited from a parent.
#[derive(Debug)]
pub struct Log {
    /// Its first line.
    pub header: Header,
    /// Its calls, oldest first.
    pub calls: Vec<Call>,
    /// Its turns that met a failure and have ended, oldest first.
    pub turns: Vec<TurnEnd>,
    /// All of its turns, oldest first.
    pub all_turns: Vec<TurnSummary>,
    /// dsh's latest title for it, safe to print but not yet redacted.
    pub title: Option<String>,
    has_preset: bool,
    /// Why some of it was left unread. A log that merely stops short, as one being written does, has no flaw.
    pub flaw: Option<Error>,
}

impl Log {
    /// Whether the dsh that wrote it can resume it with `--profile headless --session-id`.
    /// That runner refuses forks, subagents and sessions with an agent preset, which the Web UI sets.
    pub fn can_resume_headless(&self) -> bool {
        self.header.version >= FIRST_RESUMABLE_FORMAT && self.header.parent_session.is_none() && !self.has_preset
    }
}

/// The failure that one line of a log tells of.
pub fn failure_in(line: &str) -> Option<Failure> {
    match event::parse(line.as_bytes())?.kind {
        Kind::Finish(_, Finish::Failed(failure)) | Kind::Wait(Some((failure, _))) => Some(failure),
        Kind::TurnEnd(_, failure) => failure,
        _ => None,
    }
}

/// Whether a file begins as a log does.
pub fn is_log(path: &Path) -> bool {
    matches!(Reader::default().header(path), Ok(_) | Err(Error::UnknownFormat(_)))
}

/// Reads logs one after another, reusing its buffers.
#[derive(Default)]
pub struct Reader {
    zstd: DCtx<'static>,
    line: Vec<u8>,
}

impl Reader {
    /// Reads only the first line.
    pub fn header(&mut self, path: &Path) -> Result<Header, Error> {
        Lines::open(path, &mut self.zstd, &mut self.line, lines::PEEK_BYTES)?.header()
    }

    /// Reads as much of a log as can be read.
    pub fn read(&mut self, path: &Path) -> Result<Log, Error> {
        let mut lines = Lines::open(path, &mut self.zstd, &mut self.line, lines::SCAN_BYTES)?;
        let mut timeline = Timeline::new(lines.header()?);
        let mut bad_lines = 0;
        let flaw = loop {
            let line = match lines.next() {
                Ok(Some(line)) => line,
                Ok(None) => break (bad_lines > 0).then_some(Error::BadLines(bad_lines)),
                Err(error) => break Some(error),
            };
            match event::parse(line) {
                Some(event) => timeline.add(event),
                // A last line without its newline is still being written.
                None => bad_lines += u64::from(line.ends_with(b"\n") || line.len() >= MAX_LINE_BYTES),
            }
            if timeline.kept_bytes() > MAX_KEPT_BYTES {
                break Some(Error::TooLarge);
            }
        };
        Ok(timeline.finish(flaw))
    }
}
