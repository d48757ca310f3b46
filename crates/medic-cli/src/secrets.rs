//! Masks keys in an error whose request we didn't see.
//!
//! The plugin knows each request's own key. A log or a paste doesn't say what the key was, so besides the shapes that
//! the core knows, this masks the keys in the environment and every long random word.

use std::env;

const MASK: &str = "[redacted]";
const SECRET_ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// Shorter values are placeholders, such as `EMPTY` or `ollama`.
const MIN_SECRET_CHARS: usize = 8;
/// No model's name has a run of letters and digits this long.
const MIN_RANDOM_CHARS: usize = 20;
const UUID_CHARS: usize = 36;

#[derive(Debug, Default)]
pub(crate) struct Secrets {
    known: Vec<String>,
}

impl Secrets {
    pub(crate) fn from_environment() -> Self {
        let is_secret = |name: &str| SECRET_ENDINGS.iter().any(|ending| name.to_ascii_uppercase().ends_with(ending));
        let values = env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy()));
        let values = values.filter_map(|(_, value)| Some(value.to_str()?.trim().to_owned()));
        Self { known: values.filter(|value| value.len() >= MIN_SECRET_CHARS).collect() }
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let text = self.known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        let is_break = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_');
        let mut masked = String::with_capacity(text.len());
        for piece in text.split_inclusive(is_break) {
            let word = piece.trim_end_matches(is_break);
            if is_random(word) {
                // Masking the letters of a JSON escape would spoil the string around the word.
                let escape = if masked.ends_with('\\') { if word.starts_with('u') { 5 } else { 1 } } else { 0 };
                masked.extend([&word[..escape], MASK, &piece[word.len()..]]);
            } else {
                masked.push_str(piece);
            }
        }
        masked
    }
}

fn is_random(word: &str) -> bool {
    let is_mixed = |run: &str| run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic);
    // Some providers' keys are UUIDs.
    let is_uuid = word.len() == UUID_CHARS && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_uuid || word.split(['-', '_']).any(|run| run.len() >= MIN_RANDOM_CHARS && is_mixed(run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_known_and_random_words_and_nothing_else() {
        let secrets = Secrets { known: vec!["correct horse".into()] };
        let cases = [
            ("bad key correct horse!", "bad key [redacted]!"),
            ("密钥team-9f8e7d6c5b4a39281706abcd无效", "密钥[redacted]无效"),
            ("key 3f2b1c4d-0000-4abc-9def-0123456789ab.", "key [redacted]."),
            (r#""no:\n9f8e7d6c5b4a39281706\uff1a9f8e7d6c5b4a39281706""#, r#""no:\n[redacted]\uff1a[redacted]""#),
        ];
        for (text, expected) in cases {
            assert_eq!(secrets.mask(text), expected);
        }
        let plain = "claude-sonnet-4-5-20250929 ModelNotReadyException at 1798897913864, context_length_exceeded";
        assert_eq!(secrets.mask(plain), plain);
    }
}
