//! The lines of an event stream (SSE).

use std::borrow::Cow;

const FIELD_NAMES: [&str; 4] = ["data:", "event:", "id:", "retry:"];

/// Whether `line` gives an event's name or its data.
pub fn is_event_line(line: &str) -> bool {
    line.starts_with("data:") || line.starts_with("event:")
}

/// Some servers send an error in a field of its own, which is not part of the standard.
pub(super) fn is_error_line(line: &str) -> bool {
    line.starts_with("error: {")
}

/// Whether `text` has a line with an event's data or error.
pub(super) fn has_events(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("data:") || is_error_line(line))
}

/// The data of an event, without its field names.
pub(super) fn event_data(event: &str) -> Cow<'_, str> {
    let is_framed = event.starts_with(':') || FIELD_NAMES.iter().any(|name| event.starts_with(name));
    if !is_framed || !has_events(event) {
        return event.strip_prefix("error:").unwrap_or(event).into();
    }
    let data = event.lines().filter_map(|line| line.strip_prefix("data:")).map(str::trim);
    data.filter(|&data| data != "[DONE]").collect::<Vec<_>>().join("\n").into()
}
