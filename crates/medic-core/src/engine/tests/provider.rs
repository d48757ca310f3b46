//! What a made-up provider can answer, and what dsh makes of each answer.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::json;

use crate::config::settings::Route;
use crate::diagnose::provider::Headers;
use crate::evidence::{Ending, Evidence, Failure, ReplyShape, SocketError, Wire};
use crate::record::Purpose;

pub(super) const URL: &str = "http://127.0.0.1:1/v1/chat/completions";
pub(super) const LATENCY_MS: u64 = 5;
pub(super) const WATCHDOG_MS: u64 = 300_000;
pub(super) const OVERFLOW: &str = "CONTEXT_WINDOW_EXCEEDED";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Answer {
    /// Takes this long.
    Serve(u64),
    /// Takes this long, and has no output until its end.
    ServeAtOnce(u64),
    Refuse {
        status: u16,
        body: String,
        headers: Headers,
    },
    /// A socket error with this code.
    Socket(&'static str),
    /// Cuts the reply after this long.
    Cut(u64),
    Empty,
    /// Never answers.
    Silent,
    /// Has its first output after this long, and shows that it is alive meanwhile, or doesn't.
    Slow {
        ms: u64,
        is_alive: bool,
    },
    /// Begins a reply, and goes on after a silence this long.
    Pause(u64),
    /// Ends a reply of this shape, at the output limit or not.
    Flawed {
        reply: ReplyShape,
        is_cut: bool,
    },
}

pub(super) fn refuse(status: u16, message: &str) -> Answer {
    Answer::Refuse { status, body: json!({ "error": { "message": message } }).to_string(), headers: Headers::new() }
}

pub(super) fn throttled(wait_ms: u64) -> Answer {
    let headers = Headers::from([("retry-after-ms".into(), wait_ms.to_string())]);
    Answer::Refuse { status: 429, body: "Rate limit reached".into(), headers }
}

/// A request's body as dsh makes it, with the parts that strict servers refuse.
pub(super) fn request_body(output_limit: u64) -> String {
    let tool = json!({ "type": "function", "function": { "name": "read", "parameters": { "type": "object" }, "strict": false } });
    let messages =
        json!([{ "role": "developer", "content": "You are an agent." }, { "role": "user", "content": "hello" }]);
    json!({
        "model": "m", "messages": messages, "stream": true, "stream_options": { "include_usage": true }, "store": false,
        "max_completion_tokens": output_limit, "tools": [tool], "reasoning_effort": "high",
    })
    .to_string()
}

/// A request as the provider sees it.
#[derive(Debug, Clone)]
pub(super) struct Arrival {
    pub(super) at: u64,
    pub(super) session: String,
    pub(super) route: Route,
    /// Absent for a health check.
    pub(super) purpose: Option<Purpose>,
    pub(super) step: u32,
    /// Earlier attempts at this step.
    pub(super) attempts: usize,
    /// The time since the first of them.
    pub(super) step_age_ms: u64,
    pub(super) tokens: u64,
    /// The requests that this route is already serving.
    pub(super) serving: usize,
    pub(super) body: String,
    /// The note with which a continuation is asked for.
    pub(super) note: Option<String>,
}

/// dsh has two adapters, and they read the same answer differently.
#[derive(Debug, Clone, Copy, Default)]
pub(super) enum Adapter {
    /// Goes by the words, and loses a stated wait.
    #[default]
    PiAi,
    /// Goes by the status.
    DeepSeek,
}

/// A model of how pi-ai routes get their code. The first pattern that matches wins.
static CODES_BY_WORDS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (
            r"max(imum)? context|prompt (is )?too long|context.length.exceeded|too many tokens|exceeds the context",
            OVERFLOW,
        ),
        (r"\b40[13]\b", "AUTH"),
        (r"insufficient.(quota|balance|credit)|(quota|usage.limit).(exceeded|exhausted|reached)", "QUOTA"),
        (r"\b429\b|rate.?limit", "RATE_LIMIT"),
        (r"\b4(00|13)\b|invalid.?request", "INVALID_REQUEST"),
        (r"\b5\d\d\b", "SERVER"),
        (r"timed? ?out", "TIMEOUT"),
        (r"\b(network|connection|socket|fetch|terminated)\b", "TRANSPORT"),
    ];
    patterns.map(|(pattern, code)| (Regex::new(pattern).unwrap(), code)).into()
});

impl Adapter {
    fn read_refusal(self, status: u16, body: &str, headers: &Headers) -> Failure {
        let message = if status < 300 { body.to_owned() } else { format!("{status} {body}") };
        let lower = message.to_lowercase();
        let by_words = CODES_BY_WORDS.iter().find(|(pattern, _)| pattern.is_match(&lower)).map(|(_, code)| *code);
        let code = match (self, status, by_words) {
            (Self::PiAi, _, code) => code.unwrap_or("PI_AI_ERROR").into(),
            (_, 401 | 403, _) => "AUTH".into(),
            (_, 402, _) | (_, _, Some("QUOTA")) => "QUOTA".into(),
            (_, 429, _) => "RATE_LIMIT".into(),
            (_, _, Some(OVERFLOW)) => OVERFLOW.into(),
            (_, 400 | 413, _) => "INVALID_REQUEST".into(),
            (_, ..300 | 500.., _) => "SERVER".into(),
            _ => format!("HTTP_{status}"),
        };
        let seconds = headers.get("retry-after").and_then(|it| it.parse::<f64>().ok());
        let provider_retry_after_ms = seconds.filter(|_| matches!(self, Self::DeepSeek)).map(|it| it * 1000.0);
        Failure { message, code, status: None, provider_retry_after_ms }
    }

    /// What the host would report of a call with this answer.
    pub(super) fn evidence(self, answer: &Answer, tokens: u64) -> Evidence {
        let url = URL.into();
        let mut wire = Wire { url, request_bytes: Some(tokens * 4), ..Wire::default() };
        let mut evidence = Evidence { total_ms: Some(LATENCY_MS), ..Evidence::default() };
        let failure =
            |code: &str, message: &str| Failure { code: code.into(), message: message.into(), ..Failure::default() };
        let socket_error = |code: &str| Some(SocketError { code: code.into(), message: String::new() });
        let failure = match answer {
            Answer::Serve(ms) | Answer::ServeAtOnce(ms) => {
                wire.status = Some(200);
                return Evidence { wire: Some(wire), total_ms: Some(LATENCY_MS + ms), ..evidence };
            }
            Answer::Slow { ms, .. } | Answer::Pause(ms) => {
                wire.status = Some(200);
                let first_content_ms = Some(if matches!(answer, Answer::Pause(_)) { LATENCY_MS } else { *ms });
                return Evidence {
                    wire: Some(wire),
                    total_ms: Some(*ms),
                    first_content_ms,
                    longest_silence_ms: *ms,
                    ..evidence
                };
            }
            Answer::Flawed { reply, is_cut } => {
                wire.status = Some(200);
                let ending = if *is_cut { Ending::MaxTokens } else { Ending::Done };
                return Evidence {
                    ending,
                    wire: Some(wire),
                    reply: Some(reply.clone()),
                    first_content_ms: Some(1),
                    ..evidence
                };
            }
            Answer::Refuse { status, body, headers } => {
                (wire.status, wire.body, wire.headers) = (Some(*status), body.clone(), headers.clone());
                self.read_refusal(*status, body, headers)
            }
            Answer::Socket(code) => {
                wire.error = socket_error(code);
                failure("TRANSPORT", "Connection error.")
            }
            Answer::Cut(ms) => {
                (wire.status, wire.error) = (Some(200), socket_error("UND_ERR_SOCKET"));
                (evidence.first_content_ms, evidence.total_ms) = (Some(LATENCY_MS), Some(LATENCY_MS + ms));
                failure("TRANSPORT", "terminated")
            }
            Answer::Empty => {
                wire.status = Some(200);
                failure("EMPTY_RESPONSE", "the model returned nothing")
            }
            Answer::Silent => {
                (evidence.total_ms, evidence.last_silence_ms) = (Some(WATCHDOG_MS), WATCHDOG_MS);
                failure("TIMEOUT", "pi-ai stream idle timeout after 300000ms")
            }
        };
        Evidence { ending: Ending::Failed { failure }, wire: Some(wire), ..evidence }
    }
}
