//! Parses one line of a log, and keeps only what it says about model calls.
//!
//! Nearly all of a log is prompts, replies and tool output. To be fast, we read a line's type first, and then only the
//! members that we need for that type.

use std::sync::LazyLock;

use medic_core::evidence::Failure;
use medic_core::turn_state::TurnState;
use memchr::memmem::{Finder, FinderRev};
use serde::Deserialize;
use serde_json::Value;

use super::limits::{safe_name, short_message, short_name};
use super::log::{AfterFailure, RequestConfig};
use super::partial_json::{Envelope, envelope, first_member, last_member, value_at};

/// When the plugin holds a call back because another conversation failed, it logs a retry with this policy key.
const HOLD_POLICY: &str = "medic:hold";
/// dsh ends a shell's output with at most this many lines of markers.
const SHELL_MARKER_LINES: usize = 4;

/// A tool's result without these words is no timeout, so we don't parse it.
static TIMEOUT_WORDS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("timed out after "));
static GAPS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""dt""#));
static REASON: LazyLock<FinderRev<'static>> = LazyLock::new(|| FinderRev::new(r#""reason""#));

pub(super) struct Event {
    pub(super) seq: u64,
    pub(super) at_ms: u64,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    TurnStart(u32),
    StepStart(u32),
    RequestConfig(RequestConfig),
    /// A provider and a model, without the output limit.
    Route(RequestConfig),
    /// Output that lasted until this time.
    Content(u64),
    /// The end of a call: when its output began and ended, if the event says, and how the call ended.
    Finish(Option<(u64, u64)>, Finish),
    /// The start of a wait, with the failure that caused it. A call that was only held back has no failure.
    Wait(Option<(Failure, AfterFailure)>),
    WaitOver,
    /// The id and the name are not yet safe to print.
    ToolCall {
        id: String,
        tool: String,
    },
    ToolTimeout {
        id: String,
        limit_ms: Option<u64>,
        /// Only the tool's output says so. That counts only for a shell, because other tools may print any text.
        shell_only: bool,
    },
    CompactionEnd(Option<String>),
    TurnEnd(TurnState, Option<Failure>),
    Title(String),
    PresetSelected,
    /// The events before this one were copied from the parent session.
    InheritedEnd,
    Other,
}

pub(super) enum Finish {
    Done,
    MaxTokens,
    Cancelled,
    Failed(Failure),
}

/// `None` when the line is damaged.
pub(super) fn parse(line: &[u8]) -> Option<Event> {
    let Envelope { event_type, seq, at_ms } = envelope(line)?;
    let name_at = |member| value_at(line, &["data", member]).map(short_name);
    let kind = match &*event_type {
        "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => {
            Kind::Content(last_chunk_ms(at_ms, &first_member::<Vec<_>>(line, &GAPS).unwrap_or_default()))
        }
        "assistant/chunk" => single_chunk(at_ms, value_at(line, &["data", "chunk"])?)?,
        "assistant/message" => reply(line)?,
        "assistant/attempt" => failed_attempt(value_at(line, &["data", "stream"])?)?,
        "turn/start" => Kind::TurnStart(value_at(line, &["data", "turn"])?),
        "step/start" => Kind::StepStart(value_at(line, &["data", "step"])?),
        "request/header" => Kind::RequestConfig(safe_config(value_at(line, &["data", "header", "config"])?)),
        "request/context" => Kind::Route(safe_config(value_at(line, &["data"])?)),
        "llm/retry" => wait(value_at(line, &["data"])?),
        "llm/retry-started" => Kind::WaitOver,
        "tool/call" => Kind::ToolCall { id: name_at("callId")?, tool: name_at("name")? },
        "tool/result" if TIMEOUT_WORDS.find(line).is_some() => tool_timeout(line).unwrap_or(Kind::Other),
        "compaction/end" => compaction_end(value_at(line, &["data"])?),
        "turn/end" => turn_end(value_at(line, &["data", "reason"])?),
        "session/title" => Kind::Title(safe_name(&name_at("title")?)),
        "agent-preset/selected" => Kind::PresetSelected,
        "session/end-seed" if value_at(line, &["data", "inherited"]) == Some(true) => Kind::InheritedEnd,
        _ => Kind::Other,
    };
    Some(Event { seq, at_ms, kind })
}

fn short_failure(failure: Failure) -> Failure {
    Failure { message: short_message(failure.message), code: safe_name(&failure.code), ..failure }
}

fn safe_config(mut config: RequestConfig) -> RequestConfig {
    config.provider = safe_name(&config.provider);
    config.model = safe_name(&config.model);
    config
}

/// Why a call or a turn ended.
#[derive(Deserialize)]
struct Reason {
    kind: String,
    #[serde(alias = "error")]
    failure: Option<Failure>,
    /// Who aborted a turn.
    #[serde(default, rename = "reason")]
    aborted_by: Value,
}

/// One chunk of a call's stream.
#[derive(Deserialize)]
struct Chunk {
    #[serde(default, rename = "type")]
    kind: ChunkKind,
    reason: Option<Box<Reason>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ChunkKind {
    Usage,
    Finish,
    #[default]
    #[serde(other)]
    Content,
}

/// An entry of `stream`, in formats 3 and 4. It holds one chunk, or several chunks of output packed together.
#[derive(Deserialize)]
struct StreamEntry {
    #[serde(alias = "time0")]
    time: u64,
    /// The gaps between packed chunks.
    #[serde(default)]
    dt: Vec<i64>,
    chunk: Option<Chunk>,
}

impl StreamEntry {
    fn is_content(&self) -> bool {
        self.chunk.as_ref().is_none_or(|chunk| chunk.kind == ChunkKind::Content)
    }

    fn end_ms(&self) -> u64 {
        last_chunk_ms(self.time, &self.dt)
    }
}

/// dsh logs packed chunks with the time of the first, and the gaps between them.
fn last_chunk_ms(first_ms: u64, gaps_ms: &[i64]) -> u64 {
    gaps_ms.iter().copied().fold(first_ms, u64::saturating_add_signed)
}

fn finish(reason: Option<Box<Reason>>) -> Option<Finish> {
    // A stream has no finish chunk when the user stopped the reply.
    let Some(reason) = reason else { return Some(Finish::Cancelled) };
    Some(match reason.kind.as_str() {
        "error" => Finish::Failed(short_failure(reason.failure?)),
        "aborted" => Finish::Cancelled,
        "max-tokens" => Finish::MaxTokens,
        _ => Finish::Done,
    })
}

/// Format 0 logs a chunk as an event of its own.
fn single_chunk(at_ms: u64, chunk: Chunk) -> Option<Kind> {
    Some(match chunk.kind {
        ChunkKind::Content => Kind::Content(at_ms),
        ChunkKind::Usage => Kind::Other,
        ChunkKind::Finish => Kind::Finish(None, finish(chunk.reason)?),
    })
}

/// A reply's stream is long, so we read only its first entry and the finish chunk at its end.
fn reply(line: &[u8]) -> Option<Kind> {
    #[derive(Deserialize)]
    struct FirstEntry {
        #[serde(alias = "time0")]
        time: Option<u64>,
    }
    // Format 0 has no `stream`. There, a finish chunk has already ended the call.
    let Some(first) = value_at::<FirstEntry>(line, &["data", "stream", "0"]) else { return Some(Kind::Other) };
    Some(Kind::Finish(first.time.map(|ms| (ms, ms)), finish(last_member(line, &REASON))?))
}

fn failed_attempt(stream: Vec<StreamEntry>) -> Option<Kind> {
    let first_ms = stream.iter().find(|entry| entry.is_content()).map(|entry| entry.time);
    let last_ms = stream.iter().rfind(|entry| entry.is_content()).map(StreamEntry::end_ms);
    let reason = stream.into_iter().rev().find_map(|entry| entry.chunk?.reason);
    Some(Kind::Finish(first_ms.zip(last_ms), finish(reason)?))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PlannedRetry {
    policy_key: String,
    retry: u32,
    max_retries: Option<u64>,
    delay_ms: f64,
    failure: Failure,
}

fn wait(PlannedRetry { policy_key, retry, max_retries, delay_ms, failure }: PlannedRetry) -> Kind {
    if policy_key.starts_with(HOLD_POLICY) {
        return Kind::Wait(None);
    }
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a float cast saturates")]
    let delay_ms = delay_ms.round() as u64;
    let of = max_retries.and_then(|max| max.try_into().ok());
    Kind::Wait(Some((short_failure(failure), AfterFailure::Retry { retry, of, delay_ms })))
}

#[derive(Deserialize)]
struct CompactionEnd {
    error: Option<String>,
}

fn compaction_end(CompactionEnd { error }: CompactionEnd) -> Kind {
    Kind::CompactionEnd(match error {
        // dsh also logs an error when the user stops a compaction, but that is no failure.
        Some(error) if error.contains("aborted") || error.contains("cancelled") => None,
        error => error.map(short_message),
    })
}

fn turn_end(Reason { kind, failure, aborted_by }: Reason) -> Kind {
    match kind.as_str() {
        "error" => Kind::TurnEnd(TurnState::Lost, Some(short_failure(failure.unwrap_or_default()))),
        "completed" => Kind::TurnEnd(TurnState::Finished, None),
        "max-tokens" => Kind::TurnEnd(TurnState::CutOff, None),
        "aborted" if aborted_by["kind"] == "user" => Kind::TurnEnd(TurnState::Stopped, None),
        _ => Kind::TurnEnd(TurnState::Interrupted, None),
    }
}

/// The number that follows `prefix` at the start of `text`.
fn number_after(prefix: &str, text: &str) -> Option<u64> {
    text.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// `None` when the result is no timeout.
fn tool_timeout(line: &[u8]) -> Option<Kind> {
    let id = short_name(value_at(line, &["data", "message", "source", "callId"])?);
    let text: String = value_at(line, &["data", "message", "content", "0", "text"])
        // dsh 0.1 puts a tool's text inside a second block.
        .or_else(|| value_at(line, &["data", "message", "content", "0", "content", "0", "text"]))?;
    // Most tools report a timeout with an error code.
    if value_at(line, &["data", "error", "code"]) == Some("TOOL_TIMEOUT") {
        let limit_ms = number_after("Error: tool call timed out after ", &text);
        return Some(Kind::ToolTimeout { id, limit_ms, shell_only: false });
    }
    // A shell adds a marker to the end of its output.
    let mut last_lines = text.lines().rev().take(SHELL_MARKER_LINES);
    if let Some(limit_ms) = last_lines.find_map(|line| number_after("[timed out after ", line)) {
        return Some(Kind::ToolTimeout { id, limit_ms: Some(limit_ms), shell_only: true });
    }
    // A persistent shell says it at the start, in seconds.
    let seconds = number_after("Your command timed out after ", &text)?;
    Some(Kind::ToolTimeout { id, limit_ms: Some(seconds.saturating_mul(1000)), shell_only: true })
}
