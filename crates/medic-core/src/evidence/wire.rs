//! What was observed of a call's HTTP request and its response.

use std::collections::BTreeMap;

use serde::Deserialize;
use ts_rs::TS;

/// Response headers, with lower-case names.
pub type Headers = BTreeMap<String, String>;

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
    /// How many chunks came after the model's last output.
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
