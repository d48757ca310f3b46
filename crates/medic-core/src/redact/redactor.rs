//! Masks keys, and makes a quote of untrusted text: no control codes, and one bounded line.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;
use url::{Position, Url};

use super::escapes::Decoded;
use super::known::{KnownSecrets, MIN_SECRET_BYTES};
use super::printable::printable;
use super::{paths, random};
use crate::evidence::Wire;

pub(crate) const MASK: &str = "[redacted]";
/// The most characters of a provider's text that are kept.
pub const MAX_QUOTE_CHARS: usize = 400;
/// We cut text to this length before masking. It is far longer than a quote, so the cut can't split a key in the quote.
const MAX_SCANNED_CHARS: usize = 8192;
/// In the environment, shorter values are placeholders such as `EMPTY` or `ollama`.
const MIN_VARIABLE_BYTES: usize = 8;
/// We mask a shorter segment of a path only inside a path, because `a` and `is` are also words.
const MIN_SEGMENT_BYTES: usize = 3;

/// Request headers that never hold a credential. Any other might: gateways choose their own names.
const PUBLIC_HEADERS: [&str; 10] = [
    "accept",
    "anthropic-",
    "connection",
    "content-",
    "host",
    "http-referer",
    "sec-fetch",
    "user-agent",
    "x-stainless",
    "x-title",
];
/// A value under one of these names is a secret however it looks.
const SECRET_NAMES: [&str; 7] = ["auth", "key", "token", "secret", "cookie", "sig", "pass"];
const SECRET_VARIABLE_ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];

/// The first group of each alternative is kept; what follows it is masked.
static KEY_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(://)[^/\s@]+@",
        r"|(?i:(\b(?:bearer|basic) +))[\w.~+/=-]*[0-9._=-][\w.~+/=-]{6,}",
        r#"|(?i:([?&][\w-]*(?:key|token|secret|sig|signature|password)=))[^&\s"']+"#,
        r#"|(?i:((?:api[ _-]?key|access[_-]?token|secret|password|authorization)(?: provided)?["']? ?[:=] ?["']?))[\w.~+/=-]*[0-9][\w.~+/=-]{7,}"#,
        r"|\b(?:sk|ak|pk|gsk|csk|xai|nvapi|hf|ghp|gho|ghu|github_pat|pplx|fw|ms)[-_][\w-]{14,}",
        r"|\bAIza[\w-]{20,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\b[0-9a-f]{32}\.[A-Za-z0-9]{16}\b",
    ))
    .expect("the pattern is a valid constant")
});

fn looks_random(value: &str) -> bool {
    value.len() >= 20
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// Removes the keys that it was told of, and whatever looks like a key.
///
/// The default redactor doesn't know the request's key, so it masks every word that looks random.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    known: KnownSecrets,
    /// We know the request's own keys. So other random words are ids, and the user needs them to ask about the request.
    keeps_random_words: bool,
}

impl Redactor {
    /// Learns the credentials in a request's headers and URLs, and in the address that it was redirected to.
    pub fn for_request(wire: &Wire) -> Self {
        let mut redactor = Self { keeps_random_words: true, ..Self::default() };
        for (name, value) in &wire.request_headers {
            if name == ":path" {
                redactor.learn_path(value);
            } else {
                redactor.learn_field(name, value);
            }
        }
        for url in [Some(&wire.url), wire.proxy.as_ref()].into_iter().flatten() {
            redactor.learn_url(url);
        }
        if let Some((_, query)) = wire.headers.get("location").and_then(|target| target.split_once(['?', '#'])) {
            redactor.learn_query(&query.replace('#', "&"));
        }
        redactor
    }

    /// For an error whose request is gone. It learns what the provider's settings hold, which is seldom the key.
    pub fn for_provider(settings: &serde_json::Value) -> Self {
        let mut redactor = Self::default();
        redactor.learn_url(settings["baseURL"].as_str().unwrap_or_default());
        for (name, value) in settings["headers"].as_object().into_iter().flatten() {
            redactor.learn_field(name, value.as_str().unwrap_or_default());
        }
        redactor
    }

    /// For an error whose request is gone. It learns the keys among the names and values of environment variables.
    pub fn for_environment(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut redactor = Self::default();
        for (name, value) in variables {
            let (name, value) = (name.to_ascii_uppercase(), value.trim());
            if SECRET_VARIABLE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && value.len() >= MIN_VARIABLE_BYTES
            {
                redactor.known.add(value);
            }
        }
        redactor
    }

    /// For a name that may well look random, such as a session's id. Only the well-known forms of keys are masked.
    pub fn for_names() -> Self {
        Self { keeps_random_words: true, ..Self::default() }
    }

    fn learn_field(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        if PUBLIC_HEADERS.iter().any(|public| name.starts_with(public)) {
            return;
        }
        let has_secret_name = SECRET_NAMES.iter().any(|word| name.contains(word));
        for word in value.split([' ', ';']).filter(|word| !word.eq_ignore_ascii_case("bearer")) {
            // Shorter values are placeholders such as `none` or `EMPTY`.
            if word.len() >= MIN_SECRET_BYTES && (has_secret_name || looks_random(word)) {
                self.known.add(word);
            }
        }
    }

    fn learn_url(&mut self, url: &str) {
        let Ok(url) = Url::parse(url) else { return };
        self.learn_query(url.query().unwrap_or_default());
        self.learn_field("password", &percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy());
        self.learn_path(url.path());
    }

    /// Learns every value in a query. A redirect to a login can carry a secret under any name.
    fn learn_query(&mut self, query: &str) {
        for (_, value) in url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name != "api-version") {
            self.learn_field("token", &value);
        }
    }

    fn learn_path(&mut self, path: &str) {
        for segment in path.split('/').filter(|it| it.len() >= MIN_SEGMENT_BYTES && !paths::is_well_known(it)) {
            self.known.add(&percent_decode_str(segment).decode_utf8_lossy());
        }
    }

    /// Masks the known secrets, tokens in paths and random words. All else stays, so JSON can still be parsed.
    pub fn mask(&self, text: &str) -> String {
        let mut found = Vec::new();
        let mut layers = Decoded::layers(text).peekable();
        while let Some(layer) = layers.next() {
            // A key may itself hold what looks like an escape, so it is looked for in every layer.
            let mut in_layer = self.known.find(&layer.bytes);
            if layers.peek().is_none() {
                in_layer.extend(paths::find_in_api_paths(&layer.bytes));
                if !self.keeps_random_words {
                    in_layer.extend(random::find(&layer.bytes));
                }
            }
            found.extend(in_layer.into_iter().map(|range| layer.in_original(range)));
        }
        mask_ranges(text, found)
    }

    /// One line of at most [`MAX_QUOTE_CHARS`] characters.
    pub fn quote(&self, text: &str) -> String {
        let scanned: String = text.chars().take(MAX_SCANNED_CHARS).collect();
        let line = self.mask(&printable(&scanned));
        let line = KEY_SHAPES.replace_all(&line, |found: &regex_lite::Captures<'_>| {
            let kept = found.iter().skip(1).flatten().next().map_or("", |label| label.as_str());
            format!("{kept}{MASK}{}", if kept == "://" { "@" } else { "" })
        });
        match line.char_indices().nth(MAX_QUOTE_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.into_owned(),
        }
    }

    /// A URL, which may be relative, with only its scheme, hostname, port and the well-known parts of its path.
    pub fn url(&self, url: &str) -> String {
        let parsed = Url::parse(url).ok().filter(Url::has_host);
        let (origin, path) = match &parsed {
            Some(url) => {
                (format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]), url.path())
            }
            None => (String::new(), url.split(['?', '#']).next().unwrap_or_default()),
        };
        let segments: Vec<_> = path.split('/').map(|it| if paths::is_well_known(it) { it } else { MASK }).collect();
        let shown = origin + &segments.join("/");
        self.quote(if shown == "/" { &shown } else { shown.trim_end_matches('/') })
    }
}

/// Ranges that touch or overlap get one mask.
fn mask_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    tiny_sort::stable::sort_by_key(&mut ranges, |range| range.start);
    let mut masked = String::with_capacity(text.len());
    // Where the last mask ends, if there has been one.
    let mut masked_until = None;
    for Range { mut start, mut end } in ranges.into_iter().filter(|range| !range.is_empty()) {
        // A range counts bytes, so it may begin or end inside a character. We mask all of that character.
        while !text.is_char_boundary(start) {
            start -= 1;
        }
        while end < text.len() && !text.is_char_boundary(end) {
            end += 1;
        }
        if masked_until.is_none_or(|until| until < start) {
            masked.push_str(&text[masked_until.unwrap_or(0)..start]);
            masked.push_str(MASK);
        }
        masked_until = masked_until.max(Some(end));
    }
    masked + &text[masked_until.unwrap_or(0)..]
}
