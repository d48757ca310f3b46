//! Text reduced to words, and the phrases that rules look for in it.
//!
//! Rules use phrases and not regexes, because compiling the regexes would delay the first failure in each process.

use super::bounds::first_bytes;

/// How far apart, in bytes, the parts of `a .. b` may be.
const MAX_GAP_BYTES: usize = 72;
/// How far apart the words from two lists may be. It is shorter, because words from long lists often meet by chance.
const MAX_LIST_GAP_BYTES: usize = 40;
/// Bounds the work on a message that repeats one word.
const MAX_LIST_MATCHES: usize = 16;

/// Lower-case words with one space between them.
///
/// `RateLimit`, `rate_limit` and `rate-limit` all read `rate limit`, and `isn't` reads `is not`.
#[derive(Debug, Clone, Default)]
pub(super) struct Words {
    text: String,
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
        Self { text: words }
    }

    /// The words of `text` without its links. A link's path, such as `/billing`, doesn't say what went wrong.
    pub(super) fn without_links(text: &str) -> Self {
        Self::new(&strip_links(text))
    }

    /// Like `without_links`, but a phrase must be inside one sentence. The next sentence is often advice on another
    /// subject.
    pub(super) fn by_sentence(text: &str) -> Self {
        let text = strip_links(text);
        let sentences = text.split(". ").flat_map(|part| part.split(['。', '！']));
        sentences.fold(Self::default(), |words, sentence| words.and(&Self::new(sentence)))
    }

    /// Appends unrelated words. No phrase matches across the join.
    pub(super) fn and(mut self, other: &Self) -> Self {
        self.text.push('\n');
        self.text.push_str(&other.text);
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
        !self.text.is_empty() && split_list(phrases).any(|phrase| self.find(phrase).is_some())
    }

    /// Whether a phrase from each list occurs, in this order and close together. These phrases can't contain `..`.
    pub(super) fn has_in_order(&self, lists: &[&str]) -> bool {
        let Some((first, rest)) = lists.split_first() else { return false };
        let ends = split_list(first).flat_map(|phrase| self.spans(phrase, 0, self.text.len())).map(|(_, end)| end);
        ends.take(MAX_LIST_MATCHES).any(|end| self.is_followed_by(rest, end))
    }

    /// Like `has_in_order`, for two lists in either order.
    pub(super) fn has_near(&self, one: &str, other: &str) -> bool {
        self.has_in_order(&[one, other]) || self.has_in_order(&[other, one])
    }

    /// Where the earliest of the phrases begins.
    pub(super) fn position(&self, phrases: &str) -> Option<usize> {
        split_list(phrases).filter_map(|phrase| self.find(phrase)).min()
    }

    /// Where the last of the phrases begins. These phrases can't contain `..`.
    pub(super) fn last_position(&self, phrases: &str) -> Option<usize> {
        split_list(phrases).flat_map(|phrase| self.spans(phrase, 0, self.text.len())).map(|(start, _)| start).max()
    }

    /// Whether the text ends with one of the phrases. These phrases can't contain `..` or `*`.
    pub(super) fn ends_with(&self, phrases: &str) -> bool {
        split_list(phrases)
            .any(|phrase| self.text.ends_with(phrase) && self.is_word_edge(self.text.len() - phrase.len()))
    }

    fn find(&self, phrase: &str) -> Option<usize> {
        let (first, rest) = split_at_gap(phrase);
        self.spans(first, 0, self.text.len()).find(|&(_, end)| self.continues(rest, end)).map(|(start, _)| start)
    }

    /// Whether the remaining parts of a phrase with `..` follow the position `from`.
    fn continues(&self, phrase: Option<&str>, from: usize) -> bool {
        let Some((part, rest)) = phrase.map(split_at_gap) else { return true };
        self.ends_within(part, from, MAX_GAP_BYTES).any(|end| self.continues(rest, end))
    }

    fn is_followed_by(&self, lists: &[&str], from: usize) -> bool {
        let Some((list, rest)) = lists.split_first() else { return true };
        let mut ends = split_list(list).flat_map(|phrase| self.ends_within(phrase, from, MAX_LIST_GAP_BYTES));
        ends.any(|end| self.is_followed_by(rest, end))
    }

    /// Where `part` ends, each time that it begins at most `gap` bytes after `from` in the same sentence.
    fn ends_within<'a>(&'a self, part: &'a str, from: usize, gap: usize) -> impl Iterator<Item = usize> + 'a {
        let reach = first_bytes(&self.text[from..], gap + part.len());
        self.spans(part, from, reach.find('\n').unwrap_or(reach.len())).map(|(_, end)| end)
    }

    /// The start and end of each match of `part` in the `reach` bytes after `from`.
    fn spans<'a>(&'a self, part: &'a str, from: usize, reach: usize) -> impl Iterator<Item = (usize, usize)> + 'a {
        let stem = part.strip_suffix('*').unwrap_or(part);
        let text = first_bytes(&self.text[from..], reach);
        let mut searched = 0;
        std::iter::from_fn(move || {
            let start = searched + find_text(&text[searched..], stem)?;
            searched = start + stem.len();
            Some((from + start, from + searched))
        })
        .filter(move |&(start, end)| self.is_word_edge(start) && (stem != part || self.is_word_edge(end)))
    }

    fn is_word_edge(&self, at: usize) -> bool {
        let bytes = self.text.as_bytes();
        at == 0 || !bytes[at - 1].is_ascii_alphanumeric() || !bytes.get(at).is_some_and(u8::is_ascii_alphanumeric)
    }
}

/// Most phrases are absent, and `contains` finds that out faster than a search that returns a position.
fn find_text(text: &str, wanted: &str) -> Option<usize> {
    if text.len() >= wanted.len() && text.contains(wanted) {
        memchr::memmem::find(text.as_bytes(), wanted.as_bytes())
    } else {
        None
    }
}

fn strip_links(text: &str) -> String {
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        kept.push_str(part.trim_start_matches(|letter: char| letter.is_ascii_graphic()));
    }
    kept
}

/// The same as `list.split('|')`, which is slower on pieces this short.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'|', list.as_bytes()).chain([list.len()]).map(move |end| {
        let phrase = &list[start..end];
        start = end + 1;
        phrase
    })
}

/// The part of a phrase before its first `..`, and the rest if there is any.
fn split_at_gap(phrase: &str) -> (&str, Option<&str>) {
    match memchr::memchr(b'.', phrase.as_bytes()) {
        Some(at) => (phrase[..at].trim_ascii_end(), Some(phrase[at + "..".len()..].trim_ascii_start())),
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
