//! The words of an error, without the JSON around them, their escapes, or any copy of the request.

use super::json::Json;

const MAX_TEXT_BYTES: usize = 8192;
const MAX_NESTING: usize = 4;
const QUOTES: [char; 3] = ['\'', '"', '`'];

/// An error's own words, in lower case.
pub(super) struct ErrorText(String);

impl ErrorText {
    pub(super) fn read(error: &str) -> Self {
        let mut text = String::new();
        add_text(error, 0, &mut text);
        Self(text.chars().take(MAX_TEXT_BYTES).collect::<String>().to_lowercase())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it contains any of the phrases, which `|` separates.
    pub(super) fn has(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.0.contains(phrase))
    }

    /// The text before and after each place where the word stands whole.
    fn places<'t>(&'t self, word: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let places = self.0.match_indices(word).map(|(at, word)| (&self.0[..at], &self.0[at + word.len()..]));
        places.filter(move |(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        self.places(word).next().is_some()
    }

    /// Whether the error names this field. If the name is also an everyday word, such as `text`, it must be quoted,
    /// labelled, part of a path, or the subject of a line.
    pub(super) fn names(&self, field: &str) -> bool {
        let name = field.to_lowercase();
        if name.contains('_') {
            return self.has_word(&name) || self.has_word(&name.replace('_', ""));
        }
        let is_everyday = "include name id status text detail summary display enabled stop n index reasoning thinking"
            .split(' ')
            .any(|word| word == name);
        self.places(&name).any(|(before, after)| {
            let is_quoted = before.ends_with(QUOTES) && !after.starts_with("':") && !after.starts_with("\":");
            let is_in_path = before.ends_with('.')
                || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
            let lead = before.trim_end_matches([' ', ':', '：']);
            let labels = ["field", "param", "parameter", "argument", "supplied", "support", "参数", "字段", "支持"];
            let is_labelled = labels.iter().any(|label| lead.ends_with(label) || after.trim_start().starts_with(label));
            let is_subject = (before.is_empty() || before.ends_with('\n'))
                && (after.starts_with([':', '\n']) || after.starts_with(" is"));
            !is_everyday || is_quoted || is_in_path || is_labelled || is_subject
        })
    }
}

/// Relays put JSON inside a message, often several times over.
fn add_text(text: &str, nesting: usize, out: &mut String) {
    if nesting < MAX_NESTING
        && let (Some(start), Some(end)) = (text.find('{'), text.rfind('}'))
        && let Some(json) = text.get(start..=end).and_then(Json::parse)
    {
        add_prose(&text[..start], out);
        add_json(&json, nesting, out);
        return add_prose(&text[end + 1..], out);
    }
    add_prose(text, out);
}

fn add_json(node: &Json<'_>, nesting: usize, out: &mut String) {
    let is_request = node.get("model").is_some() && (node.get("messages").is_some() || node.get("input").is_some());
    let is_echo = node.key == "input" && (node.source().len() > 40 || node.is_object());
    if is_request || is_echo || node.key.ends_with("id") || out.len() > MAX_TEXT_BYTES {
        return;
    }
    if let Some(escaped) = node.as_str() {
        // A vendor's code such as "1210" must not read as a limit.
        if node.key.ends_with("code") {
            out.push_str("code ");
        }
        let text = serde_json::from_str(node.source()).unwrap_or_else(|_| escaped.to_owned());
        add_text(&text, nesting + 1, out);
    } else if node.source().starts_with(|c: char| c.is_ascii_digit()) {
        out.extend([node.key, " ", node.source(), "\n"]);
    } else if node.is_array() && node.key != "detail" {
        // Some servers list their complaints under the name of the field.
        out.extend([node.key, "\n"]);
    }
    node.children().iter().for_each(|child| add_json(child, nesting, out));
}

/// Copies the text to `out`, but skips each copy of the request that isn't valid JSON, such as one printed by Python.
fn add_prose(text: &str, out: &mut String) {
    let mut rest = text;
    let mut object_start = None;
    while let Some(at) = rest.find(['{', '[']) {
        out.extend(rest[..at].chars().filter(|c| *c != '\\').take(MAX_TEXT_BYTES));
        let lead = rest[..at].trim_end();
        let key = lead.strip_suffix([':', '=']).unwrap_or_default().trim_end_matches(['\'', '"', '\\']);
        rest = &rest[at..];
        if key.ends_with("input") || key.ends_with("input_value") {
            rest = after_brackets(rest, 0);
        } else if key.ends_with("messages")
            && let Some(start) = object_start.take()
        {
            out.truncate(start);
            rest = after_brackets(rest, 1);
        } else {
            if rest.starts_with('{') {
                object_start = Some(out.len());
            }
            out.push_str(&rest[..1]);
            rest = &rest[1..];
        }
    }
    out.extend(rest.chars().filter(|c| *c != '\\').take(MAX_TEXT_BYTES));
    out.push('\n');
}

/// The text after the bracket that closes the outermost level. `depth` brackets are open at the start.
fn after_brackets(text: &str, mut depth: usize) -> &str {
    let (mut quote, mut is_escaped) = (None, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => {}
            '\'' | '"' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '{' | '[' => depth += 1,
            '}' | ']' if depth <= 1 => return &text[at + 1..],
            '}' | ']' => depth -= 1,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    ""
}
