//! Reads the damaged JSON in errors: followed by other text, cut short, nested too deeply, or printed by Python.

use serde_json::Value;

use crate::diagnose::provider::bounds::MAX_JSON_DEPTH;

/// Reads the object or array that `text` begins with, and returns it with the text after it.
pub(super) fn leading_value(text: &str) -> Option<(Value, &str)> {
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let mut writer = StrictJsonWriter::default();
    let end = writer.push_value(text).unwrap_or(text.len());
    Some((writer.finish()?, &text[end..]))
}

/// The length of the object or array that `text` begins with. `None` if its closing bracket is missing.
pub(super) fn length(text: &str) -> Option<usize> {
    StrictJsonWriter::default().push_value(text)
}

/// Rewrites its input as strict JSON for `serde_json` to parse.
#[derive(Default)]
struct StrictJsonWriter {
    json: String,
    /// The closing bracket of each open container.
    closers: Vec<char>,
    /// How many open containers are past the depth limit. We drop their content.
    excess_depth: usize,
    quote: Option<char>,
    escaped: bool,
    bare_word: String,
    /// The length of `json` after its last whole member.
    whole_len: usize,
}

impl StrictJsonWriter {
    /// Reads `text` until the outermost bracket closes, and returns how many bytes that took.
    fn push_value(&mut self, text: &str) -> Option<usize> {
        let (at, last) = text.char_indices().find(|&(_, letter)| self.push(letter))?;
        Some(at + last.len_utf8())
    }

    /// Returns true once the outermost container has closed.
    fn push(&mut self, letter: char) -> bool {
        if let Some(quote) = self.quote {
            self.push_quoted(letter, quote);
            return false;
        }
        if letter.is_ascii_alphanumeric() {
            self.bare_word.push(letter);
            return false;
        }
        self.end_bare_word();
        match letter {
            '"' | '\'' => {
                self.quote = Some(letter);
                self.emit(&['"']);
            }
            '{' => self.open('{', '}'),
            '[' | '(' => self.open('[', ']'),
            '}' | ']' | ')' => self.close(),
            ',' if self.excess_depth == 0 => {
                self.whole_len = self.json.len();
                self.json.push(',');
            }
            _ => self.emit(&[letter]),
        }
        self.closers.is_empty()
    }

    fn push_quoted(&mut self, letter: char, quote: char) {
        match (std::mem::take(&mut self.escaped), letter) {
            (true, '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u') => self.emit(&['\\', letter]),
            (false, '\\') => self.escaped = true,
            (false, _) if letter == quote => {
                self.quote = None;
                self.emit(&['"']);
            }
            (_, '"') => self.emit(&['\\', '"']),
            _ if letter.is_control() => self.emit(&[' ']),
            _ => self.emit(&[letter]),
        }
    }

    fn end_bare_word(&mut self) {
        if self.excess_depth == 0 {
            self.json.push_str(match self.bare_word.as_str() {
                "None" => "null",
                "True" => "true",
                "False" => "false",
                word => word,
            });
        }
        self.bare_word.clear();
    }

    fn open(&mut self, opener: char, closer: char) {
        if self.closers.len() == MAX_JSON_DEPTH {
            self.emit(&['[', ']']);
            self.excess_depth += 1;
        } else {
            self.closers.push(closer);
            self.json.push(opener);
            self.whole_len = self.json.len();
        }
    }

    fn close(&mut self) {
        if self.excess_depth > 0 {
            self.excess_depth -= 1;
            return;
        }
        if self.json.ends_with(',') {
            self.json.pop();
        }
        self.json.extend(self.closers.pop());
        self.whole_len = self.json.len();
    }

    fn emit(&mut self, letters: &[char]) {
        if self.excess_depth == 0 {
            self.json.extend(letters);
        }
    }

    fn finish(mut self) -> Option<Value> {
        if self.quote.is_some() {
            // The cut may have split a `\u` escape or a pair of them.
            while let Some(at) = self.json.rfind("\\u").filter(|at| is_split_escape(&self.json[at + 2..])) {
                self.json.truncate(at);
            }
            self.emit(&['"']);
        }
        let closers: String = self.closers.iter().rev().collect();
        let parse = |json: &str| serde_json::from_str(&format!("{json}{closers}")).ok();
        parse(&self.json).or_else(|| parse(self.json.get(..self.whole_len)?))
    }
}

fn is_split_escape(digits: &str) -> bool {
    let is_high_surrogate = u16::from_str_radix(digits, 16).is_ok_and(|unit| (0xD800..0xDC00).contains(&unit));
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()) && (digits.len() < 4 || is_high_surrogate)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn damaged_json_keeps_what_it_can() {
        let cases = [
            (r#"{"a":"b"} and more"#, json!({"a": "b"}), " and more"),
            (r#"{"a":{"b":"cut he"#, json!({"a": {"b": "cut he"}}), ""),
            (r#"{"a":1,"ke"#, json!({"a": 1}), ""),
            (r#"{"a":1,"b":tr"#, json!({"a": 1}), ""),
            (r#"{"a":"\u4f59\ud83d\ude"#, json!({"a": "余"}), ""),
            (r#"{'a': None, 'b': ('c',), 'd': 'it\'s "x"'}"#, json!({"a": null, "b": ["c"], "d": "it's \"x\""}), ""),
        ];
        for (text, value, rest) in cases {
            assert_eq!(leading_value(text), Some((value, rest)), "{text}");
        }
    }

    #[test]
    fn members_after_a_very_deep_one_survive() {
        let text = format!(r#"{{"deep":{}{},"message":"kept"}}"#, "[".repeat(10_000), "]".repeat(10_000));
        assert_eq!(leading_value(&text).unwrap().0["message"], "kept");
    }
}
