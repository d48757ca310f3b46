//! What was observed of one model call.

pub mod body;
mod phases;

pub use phases::{Phase, PhaseKind};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::diagnose::provider::Headers;

/// A failure as dsh reports it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields)]
pub struct Failure {
    /// dsh's few words, or the provider's.
    pub message: String,
    /// dsh's guess at the kind, such as `RATE_LIMIT`.
    pub code: String,
    /// The HTTP status, which only some adapters report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The provider's stated wait, which only some adapters report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_retry_after_ms: Option<f64>,
}

/// How a call ended.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    /// The model finished its reply.
    #[default]
    Done,
    /// The reply reached the output token limit.
    MaxTokens,
    /// The caller gave up, which is no failure.
    Cancelled,
    /// dsh reported a failure.
    Failed {
        /// What dsh reported.
        failure: Failure,
    },
}

/// The error that ended a request below HTTP.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, TS)]
#[serde(default)]
pub struct SocketError {
    /// Node's or undici's code, such as `ECONNREFUSED`.
    pub code: String,
    /// The error's message.
    pub message: String,
}

/// The last HTTP request of a call. Times are in ms since the request was created.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields = nullable)]
pub struct Wire {
    /// The whole URL, which may hold a key.
    pub url: String,
    /// The forward proxy that the request went to first.
    pub proxy: Option<String>,
    /// The proxy's answer to `CONNECT`, if it refused.
    pub proxy_status: Option<u16>,
    /// The request's headers, read only for the keys to redact.
    pub request_headers: Vec<(String, String)>,
    /// The size of the request's body.
    pub request_bytes: Option<u64>,
    /// When a connection was ready to take the request.
    pub connected_ms: Option<u64>,
    /// When the whole request had been written.
    pub sent_ms: Option<u64>,
    /// The response's status.
    pub status: Option<u16>,
    /// The response's headers.
    pub headers: Headers,
    /// When the headers came.
    pub headers_ms: Option<u64>,
    /// When the body's first byte came.
    pub first_byte_ms: Option<u64>,
    /// The size of the body as sent.
    pub bytes: u64,
    /// How often bytes came after the last content.
    pub chunks_since_content: u64,
    /// The time from the last byte, or the request, to the end.
    pub quiet_ms: u64,
    /// The body ended as HTTP prescribes.
    pub complete: bool,
    /// We stopped reading an error body at one of our limits.
    pub cut_off: bool,
    /// What ended the request, if it didn't complete.
    pub error: Option<SocketError>,
    /// The start of an error body or the tail of a stream, from [`crate::evidence::body::decode`].
    #[serde(skip)]
    pub body: String,
    /// We ended it, because it had been silent for too long.
    pub stalled: bool,
}

/// What the model's reply held, without its words.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[expect(clippy::struct_excessive_bools, reason = "they are separate facts")]
pub struct ReplyShape {
    /// Text other than white space.
    pub has_text: bool,
    /// Reasoning other than white space.
    pub has_reasoning: bool,
    /// How many tool calls it began.
    pub tool_calls: u32,
    /// One of them has no name.
    pub has_unnamed_call: bool,
    /// One of them has no id.
    pub has_call_without_id: bool,
}

impl ReplyShape {
    /// For a call whose reply is not ours to judge, such as a title.
    #[must_use]
    pub fn without_flaws(self) -> Self {
        Self { tool_calls: self.tool_calls, ..Self::default() }
    }
}

/// The bodies that a repair is worked out from. They are read once, and never stored.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequestBodies {
    /// This call's, as it was sent.
    pub sent: Option<String>,
    /// That of the last step which the route served.
    pub last_served: Option<String>,
}

/// All that is known of one call. Times are in ms since it began.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields = nullable)]
pub struct Evidence {
    /// How it ended.
    pub ending: Ending,
    /// Absent when no request went through Node's HTTP client.
    pub wire: Option<Wire>,
    /// How long it took. Absent when the call wasn't watched, as for one read from a log.
    pub total_ms: Option<u64>,
    /// When the model's first output came.
    pub first_content_ms: Option<u64>,
    /// The longest time without output, which is what dsh's watchdog measures.
    pub longest_silence_ms: u64,
    /// The time from the last output, or the start, to the end.
    pub last_silence_ms: u64,
    /// Input tokens, as the provider counted them.
    pub input_tokens: Option<u64>,
    /// The output token limit that dsh's caller asked for.
    pub max_tokens: Option<u64>,
    /// What the reply held. Absent when only its end is known.
    pub reply: Option<ReplyShape>,
    /// Filled in for a call that didn't end well.
    #[serde(skip)]
    pub requests: RequestBodies,
    /// How long the machine slept during the last silence. The engine fills it in.
    #[serde(skip)]
    pub slept_ms: u64,
}

impl Evidence {
    /// The thin evidence of a session log or a pasted line: only dsh's own report.
    pub fn logged(failure: Failure) -> Self {
        Self { ending: Ending::Failed { failure }, ..Self::default() }
    }

    /// dsh's report, if the call failed.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.ending {
            Ending::Failed { failure } => Some(failure),
            _ => None,
        }
    }

    /// The output token limit that was really sent, or else the one that was asked for.
    pub fn output_limit(&self) -> Option<u64> {
        self.requests.sent.as_deref().and_then(crate::repair::output_limit).or(self.max_tokens)
    }

    /// The HTTP status, from the wire or else from dsh.
    pub fn status(&self) -> Option<u16> {
        self.wire.as_ref().and_then(|wire| wire.status).or_else(|| self.failure()?.status)
    }
}
