//! Finds JSON, HTML or an event stream inside other text, such as an error's message or what a user pasted.

use std::ops::Range;

use super::{html, json, stream};

/// What begins at some place in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Opening {
    /// A JSON object or a list of objects, in JSON's quotes or Python's.
    Json,
    /// JSON that was copied out of a string, as in `{\"error\":…}`.
    EscapedJson,
    /// A whole HTML document.
    HtmlDocument,
    /// Part of an HTML document, or XML.
    HtmlFragment,
}

/// A response body inside other text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FoundBody<'a> {
    /// The body.
    pub text: &'a str,
    /// Where it starts in the text that was searched.
    pub start: usize,
    /// It is an event stream. Otherwise it is JSON or HTML.
    pub is_stream: bool,
}

/// The first response body in `text`.
pub fn find_body(text: &str) -> Option<FoundBody<'_>> {
    let found = |range: Range<usize>, is_stream| FoundBody { start: range.start, text: &text[range], is_stream };
    let stream = stream_range(text).map(|range| found(range, true));
    let document = json_or_html_range(text).map(|range| found(range, false));
    stream.into_iter().chain(document).min_by_key(|body| body.start)
}

/// Each place in `text` where JSON or HTML begins.
pub(super) fn openings(text: &str) -> impl Iterator<Item = (usize, Opening)> {
    text.match_indices(['{', '[', '<']).filter_map(|(at, bracket)| {
        let inside = text[at + 1..].trim_start();
        let opening = match bracket {
            "{" if inside.starts_with(['"', '\'']) || (at == 0 && inside.starts_with('}')) => Opening::Json,
            "{" if inside.starts_with('\\') => Opening::EscapedJson,
            "[" if inside.starts_with('{') => Opening::Json,
            "<" if html::begins_document(&text[at..]) => Opening::HtmlDocument,
            "<" if html::begins(&text[at..]) => Opening::HtmlFragment,
            _ => return None,
        };
        Some((at, opening))
    })
}

fn json_or_html_range(text: &str) -> Option<Range<usize>> {
    openings(text).find_map(|(start, opening)| {
        let rest = &text[start..];
        let length = match opening {
            // The list holds escaped JSON, which the next opening finds.
            Opening::Json if rest.starts_with("[{\\") => return None,
            Opening::Json => json_lines_length(rest).unwrap_or_else(|| damaged_json_length(rest)),
            Opening::EscapedJson => damaged_json_length(rest),
            Opening::HtmlDocument => html::length(rest),
            // A single tag may be the user's own, such as a comment from the template of a bug report.
            Opening::HtmlFragment => return None,
        };
        Some(start..start + length)
    })
}

/// Also takes the objects on the next lines, because a stream of JSON lines has its error last.
fn json_lines_length(text: &str) -> Option<usize> {
    let mut end = json::length(text)?;
    while text[end..].starts_with("\n{\"") {
        let Some(length) = json::length(&text[end + 1..]) else { break };
        end += 1 + length;
    }
    Some(end)
}

/// When we can't match the brackets, we take the JSON to end at the last `}` of its paragraph.
fn damaged_json_length(text: &str) -> usize {
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    paragraph.rfind('}').map_or(paragraph.len(), |at| at + 1)
}

/// From the first line of an event to the last one.
fn stream_range(text: &str) -> Option<Range<usize>> {
    let mut start = None;
    let mut last_line = 0..0;
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        if stream::is_event_line(line) || (start.is_some() && stream::is_error_line(line)) {
            start.get_or_insert(at);
            last_line = at..at + line.len();
        }
        at += line.len();
    }
    // A shell's prompt can follow the last event on the same line.
    let last_length = json_or_html_range(&text[last_line.clone()]).map_or(last_line.len(), |data| data.end);
    Some(start?..last_line.start + last_length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_found_without_the_text_around_it() {
        let cases = [
            ("Error {in} 429 - ", r#"{"error":"a } b"}"#, " me@box:~$ {}"),
            ("", "{'error': None}", " Why?"),
            ("", r#"[{"error":1},{"error":2}]"#, ""),
            ("", "{\"text\":\"Hi\"}\n{\"error\":\"No.\"}", "\nWhy?"),
            ("", r#"{"error":{"message":"Cut sho"#, "\n\nWhy?"),
            ("body=\"", r#"{\"error\":\"No.\"}"#, "\""),
            ("body=\"[", r#"{\"error\":\"No.\"}"#, "]\""),
            ("<!-- Paste the error here -->\n", r#"{"error":"No."}"#, ""),
            ("I get ", "<HTML><script>f({'a':1})</script></HTML>", " -> why?"),
            ("I get\n", "event: error\ndata: {\"message\":\"No.\"}", "me@box:~$"),
        ];
        for (before, body, after) in cases {
            let text = [before, body, after].concat();
            assert_eq!(find_body(&text).map(|found| (found.start, found.text)), Some((before.len(), body)));
        }
        assert_eq!(find_body("No {body} in <this> [text]"), None);
    }
}
