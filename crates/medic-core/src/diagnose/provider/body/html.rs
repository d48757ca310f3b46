//! Reads HTML that a server sent in place of an API reply.

use crate::diagnose::provider::bounds::first_bytes;
use crate::html_entities;

const DOCUMENT_TAGS: [&str; 2] = ["<!doctype html", "<html"];
const OPENING_TAGS: [&str; 8] = ["<!doctype", "<html", "<head", "<body", "<title", "<h1", "<?xml", "<!--"];
const INVISIBLE_ELEMENTS: [(&str, &str); 3] = [("<script", "</script"), ("<style", "</style"), ("<svg", "</svg")];
/// Names in the HTML that firewalls send. We look at the markup, because a script often fills in the text.
const FIREWALL_MARKS: [&str; 9] = [
    "block_message",
    "block-message",
    "aliyun_waf",
    "waf_block",
    "waf-block",
    "acw_sc__",
    "safeline",
    "_incapsula_",
    "cf_chl_",
];

/// Whether `text` begins with a tag that an error in HTML or XML can begin with.
pub(super) fn begins(text: &str) -> bool {
    OPENING_TAGS.iter().any(|tag| begins_with(text, tag))
}

/// Whether `text` begins as a whole HTML document does.
pub(super) fn begins_document(text: &str) -> bool {
    DOCUMENT_TAGS.iter().any(|tag| begins_with(text, tag))
}

fn begins_with(text: &str, tag: &str) -> bool {
    first_bytes(text, tag.len()).eq_ignore_ascii_case(tag)
}

/// The length of the HTML that `text` begins with. If `</html>` was cut off, the HTML ends with its last tag.
pub(super) fn length(text: &str) -> usize {
    let lower = text.to_ascii_lowercase();
    ["</html>", ">"].iter().find_map(|end| Some(lower.rfind(end)? + end.len())).unwrap_or(text.len())
}

/// Whether a firewall sent this HTML to say that it blocked the request.
pub(super) fn has_firewall_markup(html: &str) -> bool {
    let lower = html.to_ascii_lowercase();
    FIREWALL_MARKS.iter().any(|mark| lower.contains(mark))
}

/// The text that a browser would show, with the title first.
pub(super) fn visible_text(html: &str) -> String {
    let lower = html.to_ascii_lowercase();
    let mut runs: Vec<&str> = Vec::new();
    let mut at = 0;
    while at < html.len() {
        let skip_to = |from: usize, mark: &str| lower[from..].find(mark).map_or(html.len(), |found| from + found);
        let tag = skip_to(at, "<");
        let run = html[at..tag].trim();
        // An HTML error often repeats its title as a heading, so we skip the repeat.
        if !run.is_empty() && runs.last() != Some(&run) {
            runs.push(run);
        }
        let invisible = INVISIBLE_ELEMENTS.iter().find(|(opening, _)| lower[tag..].starts_with(opening));
        at = skip_to(invisible.map_or(tag, |(_, closing)| skip_to(tag, closing)), ">") + 1;
    }
    let text = runs.iter().flat_map(|run| run.split_whitespace()).collect::<Vec<_>>().join(" ");
    html_entities::decode(&text)
}
