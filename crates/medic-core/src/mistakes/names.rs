//! Finds the name that was meant.

use crate::config::words;
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;

/// From this length on, a name may have two slips and still be recognised.
const LONG_NAME: usize = 8;
const MAX_NAMES_LISTED: usize = 8;

/// A name as a message repeats it. It may be a key that was pasted in the wrong place.
pub(super) fn shown(name: &str) -> String {
    Redactor::for_names().quote(name)
}

/// A name without its case and punctuation.
pub(super) fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The known name that `typed` is a slip of the keyboard away from, whatever its case and punctuation.
pub(super) fn misspelling_of<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = letters(typed);
    let slips = |name: &&'a str| {
        let wanted = letters(name);
        let allowed = if wanted.len() >= LONG_NAME { 2 } else { 1 };
        let count = strsim::osa_distance(&typed, &wanted);
        (count <= allowed).then_some((count, *name))
    };
    known.iter().filter_map(slips).min().map(|(_, name)| name)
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
