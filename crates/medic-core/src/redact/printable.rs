//! Makes untrusted text safe to print in a terminal.

use std::sync::LazyLock;

use regex_lite::Regex;

static ESCAPE_CODES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
        .expect("the pattern is a valid constant")
});

/// One line with no terminal codes, and no marks that hide or reorder text.
pub fn printable(text: &str) -> String {
    let is_invisible = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    let plain = if text.contains(['\x1b', '\u{9b}']) { ESCAPE_CODES.replace_all(text, "") } else { text.into() };
    let words = plain.split_whitespace().map(|word| word.replace(is_invisible, ""));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
