//! Finds where a response body begins and ends in surrounding text.

use serde::de::IgnoredAny;

/// Each opening brace is tried as the start of JSON, up to this many.
const MAX_JSON_STARTS: usize = 32;
/// A status is looked for this many words before a body, as in `Error code: 429 - {…}`.
const STATUS_REACH_WORDS: usize = 5;
const PAGE_STARTS: [&str; 2] = ["<!doctype html", "<html"];
const PAGE_END: &str = "</html>";
const STREAM_FIELDS: [&str; 2] = ["data:", "event:"];

/// JSON, a web page or an event stream.
pub(super) struct Body<'a> {
    pub(super) text: &'a str,
    /// Where it starts in the text that was searched.
    pub(super) start: usize,
    /// An error status just before it on its line.
    pub(super) status: Option<u16>,
    pub(super) is_stream: bool,
}

pub(super) fn is_stream(text: &str) -> bool {
    text.lines().any(is_event_line)
}

fn is_event_line(line: &str) -> bool {
    STREAM_FIELDS.iter().any(|field| line.starts_with(field))
}

/// The first body in `text`.
pub(super) fn find(text: &str) -> Option<Body<'_>> {
    let kinds = [(stream(text), true), (page(text), false), (json(text), false)];
    let found = kinds.into_iter().filter_map(|(range, is_stream)| Some((range?, is_stream)));
    let ((start, end), is_stream) = found.min_by_key(|((start, _), _)| *start)?;
    let before = text[..start].rsplit('\n').next().unwrap_or_default();
    let words = before.rsplit(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let status = words.take(STATUS_REACH_WORDS).filter_map(|word| word.parse().ok()).find(|it| (400..600).contains(it));
    Some(Body { text: &text[start..end], start, status, is_stream })
}

/// Splits off one line, and the rest of a body that begins on it.
pub(super) fn message_at(text: &str) -> (&str, &str) {
    let line_end = text.find('\n').unwrap_or(text.len());
    let body_end = find(text).filter(|body| body.start < line_end).map_or(0, |body| body.start + body.text.len());
    text.split_at(line_end.max(body_end))
}

fn stream(text: &str) -> Option<(usize, usize)> {
    let (mut start, mut last, mut at) = (None, (0, ""), 0);
    for line in text.split_inclusive('\n') {
        if is_event_line(line) || start.is_some() && line.starts_with("error: {") {
            (start, last) = (start.or(Some(at)), (at, line));
        }
        at += line.len();
    }
    // A shell's prompt can follow the last event on its line.
    let (at, line) = last;
    Some((start?, at + json(line).map_or(line.len(), |(_, end)| end)))
}

/// A page that was cut short ends with its last tag.
fn page(text: &str) -> Option<(usize, usize)> {
    let lower = text.to_ascii_lowercase();
    let start = PAGE_STARTS.iter().filter_map(|start| lower.find(start)).min()?;
    let end_of = |mark: &str| Some(start + lower[start..].rfind(mark)? + mark.len());
    Some((start, end_of(PAGE_END).or_else(|| end_of(">")).unwrap_or(text.len())))
}

fn json(text: &str) -> Option<(usize, usize)> {
    let opens_members = |(at, _): &(usize, &str)| text[at + 1..].trim_start().starts_with(['"', '\'', '\\']);
    let (start, _) = text.match_indices('{').take(MAX_JSON_STARTS).find(opens_members)?;
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
    let mut length = None;
    // A stream of JSON lines has its error last.
    while let Some(Ok(_)) = values.next() {
        length = Some(values.byte_offset());
        if !text[start + values.byte_offset()..].starts_with("\n{\"") {
            break;
        }
    }
    // Python's quoting, or JSON that was cut or wrapped: the core reads what it can of the paragraph.
    let paragraph = || {
        let paragraph = text[start..].split("\n\n").next().unwrap_or_default();
        paragraph.rfind('}').map_or(paragraph.len(), |at| at + 1)
    };
    Some((start, start + length.unwrap_or_else(paragraph)))
}
