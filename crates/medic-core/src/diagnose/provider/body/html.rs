//! Web pages sent in place of an API reply.

use crate::diagnose::provider::bounds::first_bytes;

const OPENING_TAGS: [&str; 8] = ["<!doctype", "<html", "<head", "<body", "<title", "<h1", "<?xml", "<!--"];
const INVISIBLE_ELEMENTS: [(&str, &str); 3] = [("<script", "</script"), ("<style", "</style"), ("<svg", "</svg")];
/// Names in the markup of firewalls' pages, whose text is often filled in by a script.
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
const ENTITIES: [(&str, &str); 7] =
    [("&nbsp;", " "), ("&quot;", "\""), ("&#39;", "'"), ("&#x27;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];

/// Whether `text` begins as a page does.
pub(super) fn begins(text: &str) -> bool {
    OPENING_TAGS.iter().any(|tag| first_bytes(text, tag.len()).eq_ignore_ascii_case(tag))
}

/// Whether the markup is that of a firewall's block page.
pub(super) fn has_firewall_markup(html: &str) -> bool {
    let lower = html.to_ascii_lowercase();
    FIREWALL_MARKS.iter().any(|mark| lower.contains(mark))
}

/// What a reader would see, title first.
pub(super) fn visible_text(html: &str) -> String {
    let lower = html.to_ascii_lowercase();
    let mut runs: Vec<&str> = Vec::new();
    let mut at = 0;
    while at < html.len() {
        let skip_to = |from: usize, mark: &str| lower[from..].find(mark).map_or(html.len(), |found| from + found);
        let tag = skip_to(at, "<");
        let run = html[at..tag].trim();
        // Error pages repeat their title as a heading.
        if !run.is_empty() && runs.last() != Some(&run) {
            runs.push(run);
        }
        let invisible = INVISIBLE_ELEMENTS.iter().find(|(opening, _)| lower[tag..].starts_with(opening));
        at = skip_to(invisible.map_or(tag, |(_, closing)| skip_to(tag, closing)), ">") + 1;
    }
    let text = runs.iter().flat_map(|run| run.split_whitespace()).collect::<Vec<_>>().join(" ");
    ENTITIES.iter().fold(text, |text, (entity, letter)| text.replace(entity, letter))
}
