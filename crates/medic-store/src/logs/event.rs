//! One line of a log, reduced to what it says about model calls.
//!
//! Searching a line for `"name":` is safe without parsing it: inside a JSON string every quote is escaped, so text
//! from a prompt or a tool can't pass for a member.

use std::sync::LazyLock;

use medic_core::evidence::Failure;
use medic_core::turn_state::TurnState;
use memchr::memmem::{Finder, FinderRev};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{AfterFailure, MAX_MESSAGE_BYTES, Target, label};

/// The plugin logs a wait behind another conversation's failure as a retry under this key.
const HOLD_POLICY: &str = "medic:hold";
/// dsh ends a shell's output with at most this many lines of markers.
const SHELL_MARKER_LINES: usize = 4;
/// A line in another layout is parsed whole, which takes many times its size in memory.
const MAX_REWRITTEN_BYTES: usize = 1 << 20;

pub(super) struct Event {
    pub(super) seq: u64,
    pub(super) at_ms: u64,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    TurnStart(u32),
    StepStart(u32),
    Request(Target),
    Route(Target),
    /// Output that lasted until this time.
    Content(u64),
    /// The end of a call: when its output began and ended, if the event says, and how the call ended.
    Finish(Option<(u64, u64)>, Finish),
    /// A wait, with the failure that it answers unless it is a hold.
    Wait(Option<(Failure, AfterFailure)>),
    WaitOver,
    ToolCall {
        id: String,
        tool: String,
    },
    ToolTimeout {
        id: String,
        limit_ms: Option<u64>,
        shell_only: bool,
    },
    CompactionEnd(Option<String>),
    TurnEnd(TurnState, Option<Failure>),
    Title(String),
    PresetSelected,
    InheritedEnd,
    Other,
}

pub(super) enum Finish {
    Done,
    MaxTokens,
    Cancelled,
    Failed(Failure),
}

/// Searches with a needle that is prepared once.
macro_rules! after {
    ($needle:literal in $line:expr) => {{
        static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new($needle));
        FINDER.find($line).map(|at| &$line[at + $needle.len()..])
    }};
}

/// `None` when the line is damaged.
pub(super) fn parse(line: &[u8]) -> Option<Event> {
    parse_as_dsh_writes(line).or_else(|| {
        // Another tool has reordered or respaced it.
        let value: Value = serde_json::from_slice(Some(line).filter(|it| it.len() <= MAX_REWRITTEN_BYTES)?).ok()?;
        let either = |key, packed_key| value.get(key).or(value.get(packed_key)).and_then(Value::as_u64).unwrap_or(0);
        let (seq, time) = (either("seq", "seq0"), either("time", "time0"));
        let event = json!({ "type": value["type"].as_str()?, "seq": seq, "time": time, "data": value["data"] });
        parse_as_dsh_writes(event.to_string().as_bytes())
    })
}

/// Reads `{"type":"…","seq":1,"time":2,"data":…`. A packed row of format 0 has `seq0` and `time0` instead.
fn parse_as_dsh_writes(line: &[u8]) -> Option<Event> {
    let rest = line.strip_prefix(br#"{"type":""#)?;
    let (name, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
    let (seq, rest) = number_of(rest.strip_prefix(br#"","seq"#)?)?;
    let (at_ms, rest) = number_of(rest.strip_prefix(br#","time"#)?)?;
    Some(Event { seq, at_ms, kind: kind(name, at_ms, rest.strip_prefix(br#","data":"#)?)? })
}

fn kind(name: &[u8], at_ms: u64, data: &[u8]) -> Option<Kind> {
    let count = |digits| u32::try_from(number(digits)?.0).ok();
    Some(match name {
        b"assistant/chunk" if after!(br#""type":"finish""# in data).is_some() => Kind::Finish(None, finish(data)?),
        b"assistant/chunk" if after!(br#""type":"usage""# in data).is_some() => Kind::Other,
        b"assistant/chunk" => Kind::Content(at_ms),
        b"text-chunks" | b"reasoning-chunks" | b"tool-call-chunks" => Kind::Content(packed_end(at_ms, data)),
        b"assistant/message" => reply(data)?,
        b"assistant/attempt" => failed_attempt(data)?,
        b"turn/start" => Kind::TurnStart(count(after!(br#""turn":"# in data)?)?),
        b"step/start" => Kind::StepStart(count(after!(br#""step":"# in data)?)?),
        b"request/header" => Kind::Request(target(after!(br#""config":"# in data)?)?),
        b"request/context" => Kind::Route(target(data)?),
        b"llm/retry" => wait(data)?,
        b"llm/retry-started" => Kind::WaitOver,
        b"tool/call" => Kind::ToolCall {
            id: label(&leading::<String>(after!(br#""callId":"# in data)?)?),
            tool: label(&leading::<String>(after!(br#""name":"# in data)?)?),
        },
        b"tool/result" if after!(b"timed out after " in data).is_some() => tool_timeout(data)?,
        b"compaction/end" => compaction_end(data)?,
        b"turn/end" => turn_end(data)?,
        b"session/title" => Kind::Title(label(&leading::<String>(after!(br#""title":"# in data)?)?)),
        b"agent-preset/selected" => Kind::PresetSelected,
        b"session/end-seed" if after!(br#""inherited":true"# in data).is_some() => Kind::InheritedEnd,
        _ => Kind::Other,
    })
}

/// The JSON value that `bytes` begin with.
fn leading<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_slice(bytes)).ok()
}

fn number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let value = digits.iter().try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add(u64::from(digit - b'0')))?;
    (!digits.is_empty()).then_some((value, rest))
}

/// The number after the end of a member's name, `":` or `0":`.
fn number_of(bytes: &[u8]) -> Option<(u64, &[u8])> {
    number(bytes.strip_prefix(b"0").unwrap_or(bytes).strip_prefix(b"\":")?)
}

/// A packed row lists the gaps between its chunks.
fn packed_end(start_ms: u64, row: &[u8]) -> u64 {
    let (mut end_ms, mut gaps) = (start_ms, after!(br#""dt":["# in row).unwrap_or_default());
    while let Some((gap, rest)) = number(gaps) {
        end_ms = end_ms.saturating_add(gap);
        gaps = rest.strip_prefix(b",").unwrap_or_default();
    }
    end_ms
}

fn bounded(mut message: String) -> String {
    let end = (0..=MAX_MESSAGE_BYTES.min(message.len())).rfind(|end| message.is_char_boundary(*end));
    message.truncate(end.unwrap_or(0));
    message.shrink_to_fit();
    message
}

fn bounded_failure(failure: Failure) -> Failure {
    Failure { message: bounded(failure.message), code: label(&failure.code), ..failure }
}

fn target(bytes: &[u8]) -> Option<Target> {
    let target: Target = leading(bytes)?;
    Some(Target { provider: label(&target.provider), model: label(&target.model), ..target })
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

fn finish(chunks: &[u8]) -> Option<Finish> {
    static REASON: LazyLock<FinderRev<'static>> = LazyLock::new(|| FinderRev::new(br#""reason":{"#));
    // Without a finish chunk, the user stopped the reply.
    let Some(at) = REASON.rfind(chunks) else { return Some(Finish::Cancelled) };
    let reason: Reason = leading(&chunks[at + REASON.needle().len() - 1..])?;
    Some(match reason.kind.as_str() {
        "error" => Finish::Failed(bounded_failure(reason.failure?)),
        "aborted" => Finish::Cancelled,
        "max-tokens" => Finish::MaxTokens,
        _ => Finish::Done,
    })
}

/// Format 0 logs each chunk as an event. Later formats put a call's chunks in the event that ends it.
fn reply(data: &[u8]) -> Option<Kind> {
    let Some(stream) = after!(br#""stream":["# in data) else { return Some(Kind::Other) };
    let first_ms = after!(br#""time"# in stream).and_then(number_of).map(|(ms, _)| (ms, ms));
    Some(Kind::Finish(first_ms, finish(stream)?))
}

fn failed_attempt(data: &[u8]) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Attempt {
        stream: Vec<Row>,
    }
    #[derive(Deserialize)]
    struct Row {
        #[serde(alias = "time0")]
        time: u64,
        #[serde(default)]
        dt: Vec<i64>,
        chunk: Option<Chunk>,
    }
    #[derive(Deserialize)]
    struct Chunk {
        r#type: String,
    }
    let is_content = |row: &&Row| row.chunk.as_ref().is_none_or(|it| !matches!(&*it.r#type, "usage" | "finish"));
    let rows = leading::<Attempt>(data)?.stream;
    let end_ms = |row: &Row| row.dt.iter().fold(row.time, |ms, gap| ms.saturating_add_signed(*gap));
    let content = rows.iter().find(is_content).map(|row| row.time).zip(rows.iter().rfind(is_content).map(end_ms));
    Some(Kind::Finish(content, finish(data)?))
}

fn wait(data: &[u8]) -> Option<Kind> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", default)]
    struct Planned {
        policy_key: String,
        retry: u32,
        max_retries: Option<u64>,
        delay_ms: f64,
        failure: Failure,
    }
    let Planned { policy_key, retry, max_retries, delay_ms, failure } = leading(data)?;
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a float cast saturates")]
    let delay_ms = delay_ms.round() as u64;
    let after_failure = AfterFailure::Retry { retry, of: max_retries.and_then(|max| max.try_into().ok()), delay_ms };
    Some(Kind::Wait((!policy_key.starts_with(HOLD_POLICY)).then(|| (bounded_failure(failure), after_failure))))
}

fn compaction_end(data: &[u8]) -> Option<Kind> {
    #[derive(Deserialize)]
    struct CompactionEnd {
        error: Option<String>,
    }
    // dsh logs the user's stopping a compaction as an error too.
    let is_failure = |error: &String| !error.contains("aborted") && !error.contains("cancelled");
    Some(Kind::CompactionEnd(leading::<CompactionEnd>(data)?.error.filter(is_failure).map(bounded)))
}

fn turn_end(data: &[u8]) -> Option<Kind> {
    #[derive(Deserialize)]
    struct TurnEnd {
        reason: Reason,
    }
    let Reason { kind, failure, aborted_by } = leading::<TurnEnd>(data)?.reason;
    Some(match kind.as_str() {
        "error" => Kind::TurnEnd(TurnState::Lost, Some(bounded_failure(failure.unwrap_or_default()))),
        "completed" => Kind::TurnEnd(TurnState::Finished, None),
        "max-tokens" => Kind::TurnEnd(TurnState::CutOff, None),
        "aborted" if aborted_by["kind"] == "user" => Kind::TurnEnd(TurnState::Stopped, None),
        _ => Kind::TurnEnd(TurnState::Interrupted, None),
    })
}

/// Most tools report a timeout as an error code, but the shells only mark their output.
fn tool_timeout(data: &[u8]) -> Option<Kind> {
    let Some(text) = after!(br#""text":"# in data).and_then(leading::<String>) else { return Some(Kind::Other) };
    let id = label(&leading::<String>(after!(br#""callId":"# in data)?)?);
    let limit = |line: &str, words: &str| Some(number(line.strip_prefix(words)?.as_bytes())?.0);
    if after!(br#""code":"TOOL_TIMEOUT""# in data).is_some() {
        let limit_ms = limit(&text, "Error: tool call timed out after ");
        return Some(Kind::ToolTimeout { id, limit_ms, shell_only: false });
    }
    let marked = text.lines().rev().take(SHELL_MARKER_LINES).find_map(|line| limit(line, "[timed out after "));
    let persistent = || Some(limit(&text, "Your command timed out after ")?.saturating_mul(1000));
    Some(match marked.or_else(persistent) {
        None => Kind::Other,
        limit_ms => Kind::ToolTimeout { id, limit_ms, shell_only: true },
    })
}
