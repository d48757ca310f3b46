//! How a call ended, and its timings.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::wire::Wire;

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
    /// Keeps only the number of tool calls, so that we find no flaw. It is for a reply that we don't judge, such as a
    /// title.
    #[must_use]
    pub fn without_flaws(self) -> Self {
        Self { tool_calls: self.tool_calls, ..Self::default() }
    }
}

/// The bodies that a repair is worked out from. They are read once, and never stored.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequestBodies {
    /// This call's request body, as it was sent.
    pub sent: Option<String>,
    /// The body of the last step's request that the route answered.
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
    /// Evidence that holds only dsh's own error, as in a session log or a pasted line.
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

    /// The HTTP status, from the wire or else from dsh.
    pub fn status(&self) -> Option<u16> {
        self.wire.as_ref().and_then(|wire| wire.status).or_else(|| self.failure()?.status)
    }
}
