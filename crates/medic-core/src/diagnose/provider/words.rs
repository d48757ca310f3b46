//! Text reduced to words, and the phrases that rules look for in it.
//!
//! Phrases stand in for regexes because they need no compiling, which the first failure in a process would pay for.

use super::bounds::first_bytes;

/// How far apart, in bytes, the parts of `a .. b` may be.
const MAX_GAP_BYTES: usize = 72;
/// The same for two classes of words, which meet by chance more often than two phrases do.
const MAX_LIST_GAP_BYTES: usize = 40;
/// Bounds the work on a message that repeats one word.
const MAX_LIST_MATCHES: usize = 16;
const OPENING_WORDS: usize = 16;

/// Lower-case words with one space between them.
///
/// `RateLimit`, `rate_limit` and `rate-limit` all read `rate limit`, and `isn't` reads `is not`.
#[derive(Debug, Clone, Default)]
pub(super) struct Words {
    text: String,
    /// A bit for each way that a word here begins. It rules out most phrases without a search.
    openings: [u64; OPENING_WORDS],
}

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
        let mut openings = [0; OPENING_WORDS];
        let bytes = words.as_bytes();
        for at in (0..bytes.len()).filter(|&at| at == 0 || !bytes[at - 1].is_ascii_alphanumeric()) {
            if let Some((word, bit)) = opening(&bytes[at..]) {
                openings[word] |= bit;
            }
        }
        Self { text: words, openings }
    }

    /// The words of `text` outside its links, whose paths (`/billing`, `/rate-limits`) explain nothing.
    pub(super) fn without_links(text: &str) -> Self {
        Self::new(&strip_links(text))
    }

    /// The same, but no phrase matches across the end of a sentence, after which providers go on to advice.
    pub(super) fn by_sentence(text: &str) -> Self {
        let text = strip_links(text);
        let sentences = text.split(". ").flat_map(|part| part.split(['。', '！']));
        sentences.fold(Self::default(), |words, sentence| words.and(&Self::new(sentence)))
    }

    /// Appends unrelated words. No phrase matches across the join.
    pub(super) fn and(mut self, other: &Self) -> Self {
        self.text.push('\n');
        self.text.push_str(&other.text);
        for (ours, theirs) in self.openings.iter_mut().zip(other.openings) {
            *ours |= theirs;
        }
        self
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether any of the `|`-separated phrases occurs.
    ///
    /// Phrases match whole words, so digits never match inside a longer number. `exceed*` matches any ending, and
    /// `model .. not found` allows a few words between its parts. Chinese matches anywhere.
    pub(super) fn has(&self, phrases: &str) -> bool {
        !self.text.is_empty() && phrases.split('|').any(|phrase| self.find(phrase).is_some())
    }

    /// Whether a phrase of each class occurs, in this order and close together. These phrases can't have gaps.
    pub(super) fn has_in_order(&self, lists: &[&str]) -> bool {
        let Some((first, rest)) = lists.split_first() else { return false };
        let present = first.split('|').filter(|phrase| self.may_have(phrase));
        let ends = present.flat_map(|phrase| self.spans(phrase, 0, self.text.len())).map(|(_, end)| end);
        ends.take(MAX_LIST_MATCHES).any(|end| self.is_followed_by(rest, end))
    }

    /// The same for two classes in either order.
    pub(super) fn has_near(&self, one: &str, other: &str) -> bool {
        self.has_in_order(&[one, other]) || self.has_in_order(&[other, one])
    }

    /// Where the earliest of the phrases begins.
    pub(super) fn position(&self, phrases: &str) -> Option<usize> {
        phrases.split('|').filter_map(|phrase| self.find(phrase)).min()
    }

    /// Where the latest of the phrases begins. These phrases can't have gaps.
    pub(super) fn last_position(&self, phrases: &str) -> Option<usize> {
        phrases.split('|').flat_map(|phrase| self.spans(phrase, 0, self.text.len())).map(|(start, _)| start).max()
    }

    /// Whether the text ends with one of the phrases, which must be plain.
    pub(super) fn ends_with(&self, phrases: &str) -> bool {
        phrases
            .split('|')
            .any(|phrase| self.text.ends_with(phrase) && self.is_word_edge(self.text.len() - phrase.len()))
    }

    fn may_have(&self, phrase: &str) -> bool {
        match opening(phrase.as_bytes()) {
            Some((word, bit)) => self.openings[word] & bit != 0,
            None => true,
        }
    }

    fn find(&self, phrase: &str) -> Option<usize> {
        if !self.may_have(phrase) {
            return None;
        }
        let (first, rest) = split_at_gap(phrase);
        self.spans(first, 0, self.text.len()).find(|&(_, end)| self.continues(rest, end)).map(|(start, _)| start)
    }

    fn continues(&self, phrase: Option<&str>, from: usize) -> bool {
        let Some((part, rest)) = phrase.map(split_at_gap) else { return true };
        self.ends_within(part, from, MAX_GAP_BYTES).any(|end| self.continues(rest, end))
    }

    fn is_followed_by(&self, lists: &[&str], from: usize) -> bool {
        let Some((list, rest)) = lists.split_first() else { return true };
        let mut ends = list
            .split('|')
            .filter(|phrase| self.may_have(phrase))
            .flat_map(|phrase| self.ends_within(phrase, from, MAX_LIST_GAP_BYTES));
        ends.any(|end| self.is_followed_by(rest, end))
    }

    /// Where `part` ends, each time that it begins at most `gap` bytes after `from` in the same sentence.
    fn ends_within<'a>(&'a self, part: &'a str, from: usize, gap: usize) -> impl Iterator<Item = usize> + 'a {
        let reach = first_bytes(&self.text[from..], gap + part.len());
        self.spans(part, from, reach.find('\n').unwrap_or(reach.len())).map(|(_, end)| end)
    }

    fn spans<'a>(&'a self, part: &'a str, from: usize, reach: usize) -> impl Iterator<Item = (usize, usize)> + 'a {
        let stem = part.trim_end_matches('*');
        first_bytes(&self.text[from..], reach)
            .match_indices(stem)
            .map(move |(at, _)| (from + at, from + at + stem.len()))
            .filter(move |&(start, end)| self.is_word_edge(start) && (stem != part || self.is_word_edge(end)))
    }

    fn is_word_edge(&self, at: usize) -> bool {
        let bytes = self.text.as_bytes();
        at == 0 || !bytes[at - 1].is_ascii_alphanumeric() || !bytes.get(at).is_some_and(u8::is_ascii_alphanumeric)
    }
}

/// The bit for the first three bytes, unless they reach past the first word.
fn opening(bytes: &[u8]) -> Option<(usize, u64)> {
    let &[first, second @ b'0'..=u8::MAX, third @ b'0'..=u8::MAX, ..] = bytes else { return None };
    let hash = first as usize * 961 + second as usize * 31 + third as usize;
    Some((hash / 64 % OPENING_WORDS, 1 << (hash % 64)))
}

fn strip_links(text: &str) -> String {
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        kept.push_str(part.trim_start_matches(|letter: char| letter.is_ascii_graphic()));
    }
    kept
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
    fn lists_match_in_order_within_one_sentence() {
        let cases = [
            ("Your wallet is now empty", true),
            ("账户余额已经不足", true),
            ("Empty wallet", false),
            ("Check your wallet. The prompt is empty", false),
            ("The wallet service answered that the list of messages you sent is empty", false),
        ];
        for (text, expected) in cases {
            assert_eq!(Words::by_sentence(text).has_in_order(&["wallet|余额", "empty|不足"]), expected, "{text}");
        }
    }

    #[test]
    fn links_are_not_words() {
        assert!(!Words::without_links("See https://example.com/rate-limits now").has("rate limits"));
    }
}
