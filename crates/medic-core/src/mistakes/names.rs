//! How a message shows a wrong name, and suggests the right one.

use crate::config::spelling::{letters, misspelling_of};
use crate::config::words;
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;

const MAX_NAMES_LISTED: usize = 8;

/// A name, made safe to print. The user may have pasted an API key in its place.
pub(super) fn shown(name: &str) -> String {
    Redactor::for_names().quote(name)
}

/// Suggests the likely name, or else lists them.
pub(super) fn suggestion(typed: &str, known: &[&str]) -> Text {
    let part = letters(typed);
    let completed = || known.iter().copied().find(|name| !part.is_empty() && letters(name).contains(&part));
    if let Some(name) = misspelling_of(typed, known).or_else(completed) {
        return did_you_mean(name);
    }
    let mut listed = known[..known.len().min(MAX_NAMES_LISTED)].to_vec();
    if known.len() > listed.len() {
        listed.push("…");
    }
    text!("Choose from {names}.", "可选：{names}。", names = words::names(&listed))
}

pub(super) fn did_you_mean(name: &str) -> Text {
    let name = shown(name);
    text!("Did you mean \"{name}\"?", "是否想写“{name}”？")
}
