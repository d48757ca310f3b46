//! Recognises a `curl` command that the user pasted along with its output.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::pattern::pattern;

/// A longer line is part of a body, so we don't search it for curl's command or output.
pub(super) const MAX_CURL_LINE_BYTES: usize = 8 << 10;

/// The text without any `curl` command. The JSON in a command is the request, and we must not read it as the error.
pub(super) fn without_commands(text: &str) -> String {
    let mut in_command = false;
    let mut in_quotes = false;
    let mut output = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if in_command || is_command(line) {
            // A command goes on in the next line if a quote is open, or if the line ends in a shell's continuation mark.
            in_quotes ^= line.matches('\'').count() % 2 == 1;
            in_command = in_quotes || line.trim_end().ends_with(['\\', '`', '^']);
        } else {
            output.push_str(line);
        }
    }
    output
}

pub(super) fn is_command(line: &str) -> bool {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:.{0,120}[$%>#❯] ?)?curl(?:\.exe)? +(?:-|["']?https?:|\\)"#));
    line.len() <= MAX_CURL_LINE_BYTES && line.contains("curl") && COMMAND.is_match(line)
}
