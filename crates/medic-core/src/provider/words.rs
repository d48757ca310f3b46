//! Text reduced to words, and the phrases that rules look for in it.
//!
//! Phrases stand in for regexes because they need no compiling, which the first failure in a process would pay for.

/// How far apart, in bytes, the parts of `a .. b` may be.
const MAX_GAP_BYTES: usize = 72;

/// Lower-case words with one space between them.
///
/// `RateLimit`, `rate_limit` and `rate-limit` all read `rate limit`, and `isn't` reads `is not`.
#[derive(Debug, Default)]
pub(super) struct Words(String);

impl Words {
    pub(super) fn new(text: &str) -> Self {
        let text = text.replace('’', "'").replace("an't", "annot").replace("n't", " not");
        let mut words = String::with_capacity(text.len());
        let mut previous = ' ';
        for letter in text.chars() {
            if letter.is_alphanumeric() {
                let starts_word = !previous.is_alphanumeric()
                    || previous.is_ascii() != letter.is_ascii()
                    || (previous.is_ascii_lowercase() && letter.is_ascii_uppercase());
                if starts_word && !words.is_empty() {
                    words.push(' ');
                }
                words.push(letter.to_ascii_lowercase());
            }
            previous = letter;
        }
        Self(words)
    }

    /// The words of `text` outside its links, whose paths (`/billing`, `/rate-limits`) explain nothing.
    pub(super) fn without_links(text: &str) -> Self {
        let mut parts = text.split("://");
        let mut prose = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            prose.push_str(part.trim_start_matches(|letter: char| letter.is_ascii_graphic()));
        }
        Self::new(&prose)
    }

    /// Appends unrelated words. No phrase matches across the join.
    pub(super) fn and(mut self, other: &Self) -> Self {
        self.0.push('\n');
        self.0.push_str(&other.0);
        self
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether any of the `|`-separated phrases occurs.
    ///
    /// Phrases match whole words, so digits never match inside a longer number. `exceed*` matches any ending, and
    /// `model .. not found` allows a few words between its parts. Chinese matches anywhere.
    pub(super) fn has(&self, phrases: &str) -> bool {
        !self.0.is_empty() && phrases.split('|').any(|phrase| self.find(phrase).is_some())
    }

    /// Where the earliest of the phrases begins.
    pub(super) fn position(&self, phrases: &str) -> Option<usize> {
        phrases.split('|').filter_map(|phrase| self.find(phrase)).min()
    }

    /// Whether the text ends with one of the phrases, which must be plain.
    pub(super) fn ends_with(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.0.ends_with(phrase) && self.is_word_edge(self.0.len() - phrase.len()))
    }

    fn find(&self, phrase: &str) -> Option<usize> {
        let (first, rest) = split_at_gap(phrase);
        // Nearly every phrase is absent, and `contains` says so without building a searcher.
        if !self.0.contains(first.trim_end_matches('*')) {
            return None;
        }
        self.spans(first, 0, self.0.len()).find(|&(_, end)| self.continues(rest, end)).map(|(start, _)| start)
    }

    fn continues(&self, phrase: Option<&str>, from: usize) -> bool {
        let Some((part, rest)) = phrase.map(split_at_gap) else { return true };
        let reach = super::head(&self.0[from..], MAX_GAP_BYTES + part.len());
        self.spans(part, from, reach.find('\n').unwrap_or(reach.len())).any(|(_, end)| self.continues(rest, end))
    }

    fn spans<'a>(&'a self, part: &'a str, from: usize, reach: usize) -> impl Iterator<Item = (usize, usize)> + 'a {
        let stem = part.trim_end_matches('*');
        super::head(&self.0[from..], reach)
            .match_indices(stem)
            .map(move |(at, _)| (from + at, from + at + stem.len()))
            .filter(move |&(start, end)| self.is_word_edge(start) && (stem != part || self.is_word_edge(end)))
    }

    fn is_word_edge(&self, at: usize) -> bool {
        let bytes = self.0.as_bytes();
        at == 0 || !bytes[at - 1].is_ascii_alphanumeric() || !bytes.get(at).is_some_and(u8::is_ascii_alphanumeric)
    }
}

fn split_at_gap(phrase: &str) -> (&str, Option<&str>) {
    match phrase.split_once('.') {
        Some((first, rest)) => (first.trim_end(), Some(rest.trim_start_matches(['.', ' ']))),
        None => (phrase, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_match_words_however_they_are_spelt() {
        let cases = [
            ("RateLimitReached", "rate limit", true),
            ("rate_limited", "rate limit", false),
            ("rate_limited", "quota|rate limit*", true),
            ("can only afford 5021", "502", false),
            ("it isn’t supported", "is not supported", true),
            ("账户余额不足，请充值", "余额不足", true),
            ("已达到5小时上限", "5 小时", true),
            ("model `a/b-7` was not found", "model .. not found", true),
            ("not found: model", "model .. not found", false),
        ];
        for (text, phrases, expected) in cases {
            assert_eq!(Words::new(text).has(phrases), expected, "{phrases} in {text}");
        }
    }

    #[test]
    fn a_gap_is_only_a_few_words_long() {
        assert!(!Words::new(&format!("model {}not found", "word ".repeat(20))).has("model .. not found"));
    }

    #[test]
    fn links_are_not_words() {
        assert!(!Words::without_links("See https://example.com/rate-limits now").has("rate limits"));
    }
}
