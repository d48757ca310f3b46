//! Finds an error that arrived with a 2xx status. We tell it from the model's output by structure, never by its words.
//!
//! The model's output is always inside a JSON string, where quotes and line breaks are escaped. So the output can't
//! begin a line of the stream, and can't be a field of an event.

use serde_json::Value;

use super::{html, json, stream};
use crate::diagnose::provider::bounds::{MAX_BODY_BYTES, first_bytes};

/// An event with none of these is not worth parsing.
const ERROR_HINTS: [&str; 7] = ["rror", "failed", "code\"", "\"msg\"", "\"message\"", "\"detail\"", "\"success\""];
/// Members that only a real reply has.
const OUTPUT_KEYS: [&str; 7] = ["choices", "candidates", "content", "delta", "output", "response", "sequence_number"];
const SUCCESS_CODES: [&str; 5] = ["", "0", "200", "ok", "success"];

/// Finds the error in the body of a 2xx reply: an error event, a JSON error or an HTML document.
///
/// `body` may be only the tail of a stream. The model's own output is never taken for an error.
pub fn embedded_error(body: &str) -> Option<&str> {
    let body = body.trim_start_matches('\u{feff}').trim();
    if is_html(body) || is_error_json(body) { Some(body) } else { stream_error(body) }
}

/// The last error event, or error line of a JSON-lines stream.
pub(super) fn stream_error(stream: &str) -> Option<&str> {
    let (mut line_end, mut event_end) = (stream.len(), stream.len());
    for line in stream.rsplit('\n') {
        let start = line_end - line.len();
        line_end = start.saturating_sub(1);
        match line.trim_end().split_once(':').map(|(name, value)| (name, value.trim_start())) {
            Some(("event", "error")) => return Some(stream[start..event_end].trim_end()),
            Some(("data", data)) if is_error_json(data) => return Some(line.trim_end()),
            // We keep only the end of a stream, so the first line may be cut. There we accept `error:` only before
            // JSON.
            Some(("error", data)) if start > 0 || is_object_with_message(data) => return Some(line.trim_end()),
            Some(_) if is_error_json(line.trim_end()) => return Some(line.trim_end()),
            None if line.trim().is_empty() => event_end = line_end,
            _ => {}
        }
    }
    None
}

fn is_html(body: &str) -> bool {
    let ends_as_html = body.get(body.len().saturating_sub(7)..).is_some_and(|end| end.eq_ignore_ascii_case("</html>"));
    // HTML that the model wrote is inside a JSON string: it has no real line break, and its quotes are escaped.
    let is_inside_json = !body.contains('\n') && (body.contains("\\n") || body.contains("\\\"")) && !ends_as_html;
    let is_html_tail = ends_as_html && body.contains('\n') && !body.contains("\"content\":");
    (html::begins(body) || is_html_tail) && !is_inside_json && !body.ends_with(['}', ']']) && !stream::has_events(body)
}

fn is_object_with_message(text: &str) -> bool {
    whole_json(text).is_some_and(|value| value.as_object().is_some_and(|members| members.contains_key("message")))
}

fn is_error_json(text: &str) -> bool {
    text.starts_with(['{', '['])
        && ERROR_HINTS.iter().any(|hint| text.contains(hint))
        && whole_json(text).is_some_and(|value| is_error(&value))
}

fn whole_json(text: &str) -> Option<Value> {
    // We accept only double quotes here. Single quotes aren't escaped in a JSON string, so they may be the model's
    // output.
    if !text.trim_start_matches(['{', '[', ' ', '\t', '\r', '\n']).starts_with('"') {
        return None;
    }
    let (value, rest) = json::leading_value(first_bytes(text, MAX_BODY_BYTES))?;
    if rest.is_empty() { Some(value) } else { None }
}

fn is_error(event: &Value) -> bool {
    if let Some(events) = event.as_array() {
        return events.iter().any(is_error);
    }
    let is_output = OUTPUT_KEYS.iter().any(|key| has_content(&event[key]));
    let explains = ["message", "msg", "error_msg"].iter().any(|key| event[key].is_string());
    let has_failed = ["code", "error_code", "status", "statusCode"].iter().any(|key| is_failure_code(&event[key]));
    has_content(&event["error"])
        || has_content(&event["choices"][0]["error"])
        || has_content(&event["Response"]["Error"])
        || matches!(event["type"].as_str(), Some("error" | "response.failed" | "response.error"))
        || event["object"] == "error"
        || is_failure_code(&event["base_resp"]["status_code"])
        || is_failure_code(&event["header"]["code"])
        || has_content(&event["errors"]["message"])
        || (!is_output && (event["detail"].is_string() || explains && (has_failed || event["success"] == false)))
}

/// Some servers put an empty `error` in every chunk, so a field counts only if it holds something.
fn has_content(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(|member| has_content(member) || is_failure_code(member)),
        Value::Bool(flag) => *flag,
        Value::Null | Value::Number(_) => false,
    }
}

fn is_failure_code(code: &Value) -> bool {
    let is_failure = |code: &str| !SUCCESS_CODES.iter().any(|success| code.eq_ignore_ascii_case(success));
    match code {
        Value::String(text) => is_failure(text),
        Value::Number(number) => is_failure(&number.to_string()),
        _ => false,
    }
}
