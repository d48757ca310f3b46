//! Makes untrusted text safe to print, store and show: no keys, no control codes, one bounded line.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use url::Url;

use crate::evidence::Wire;

const MASK: &str = "[redacted]";
/// The most characters of a provider's text that are kept.
pub const MAX_QUOTE_CHARS: usize = 400;
/// Text is cut to this before redaction, far enough past the quote that no key is split inside it.
const MAX_SCANNED_CHARS: usize = 8192;
/// Shorter values are placeholders such as `none` or `EMPTY`, and masking them would mangle ordinary words.
const MIN_SECRET_CHARS: usize = 6;
/// A run of this many characters of a key gives part of it away, as when a provider echoes only its start.
const MIN_FRAGMENT_CHARS: usize = 12;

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

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants, and tests compile them")
}

static ESCAPE_CODES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"));

/// The first group of each alternative is kept; what follows it is masked.
static KEY_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(://)[^/\s@]+@",
        r"|(?i:(\b(?:bearer|basic) +))[\w.~+/=-]*[0-9._=-][\w.~+/=-]{6,}",
        r#"|(?i:([?&][\w-]*(?:key|token|secret|sig|signature|password)=))[^&\s"']+"#,
        r#"|(?i:((?:api[ _-]?key|access[_-]?token|secret|password|authorization)(?: provided)?["']? ?[:=] ?["']?))[\w.~+/=-]*[0-9][\w.~+/=-]{7,}"#,
        r"|\b(?:sk|ak|pk|gsk|csk|xai|nvapi|hf|ghp|gho|ghu|github_pat|pplx|fw|ms)[-_][\w-]{14,}",
        r"|\bAIza[\w-]{20,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\b[0-9a-f]{32}\.[A-Za-z0-9]{16}\b",
    ))
});

/// Removes the keys of one request, and whatever looks like a key.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

fn looks_random(value: &str) -> bool {
    value.len() >= 20
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

impl Redactor {
    /// Learns the credentials in a request's headers and URLs.
    pub fn for_request(wire: &Wire) -> Self {
        let mut named = wire.request_headers.clone();
        for url in [Some(&wire.url), wire.proxy.as_ref()].into_iter().flatten().filter_map(|url| Url::parse(url).ok()) {
            named.extend(url.query_pairs().into_owned());
            named.extend(url.password().map(|password| ("password".into(), password.into())));
            named.extend(url.path().split('/').map(|segment| (String::new(), segment.into())));
        }
        let mut secrets = Vec::new();
        for (name, value) in named {
            let name = name.to_ascii_lowercase();
            if PUBLIC_HEADERS.iter().any(|public| name.starts_with(public)) {
                continue;
            }
            let secret_name = SECRET_NAMES.iter().any(|word| name.contains(word));
            let words = value.split([' ', ';']).filter(|word| !word.eq_ignore_ascii_case("bearer"));
            let is_secret = |word: &&str| word.len() >= MIN_SECRET_CHARS && (secret_name || looks_random(word));
            secrets.extend(words.filter(is_secret).map(str::to_owned));
        }
        Self { secrets }
    }

    /// One line of at most [`MAX_QUOTE_CHARS`] characters.
    pub fn quote(&self, text: &str) -> String {
        let scanned: String = text.chars().take(MAX_SCANNED_CHARS).collect();
        let line = mask_fragments(&printable(&scanned), &self.secrets);
        let line = KEY_SHAPES.replace_all(&line, |found: &regex_lite::Captures<'_>| {
            let kept = found.iter().skip(1).flatten().next().map_or("", |label| label.as_str());
            format!("{kept}{MASK}{}", if kept == "://" { "@" } else { "" })
        });
        match line.char_indices().nth(MAX_QUOTE_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.into_owned(),
        }
    }

    /// A URL without its credentials, query or fragment.
    pub fn url(&self, url: &str) -> String {
        match Url::parse(url) {
            Ok(url) => {
                self.quote(&format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/')))
            }
            Err(_) => self.quote(url),
        }
    }
}

/// Masks each secret, and any long run of one, wherever it stands in `text`.
fn mask_fragments(text: &str, secrets: &[String]) -> String {
    let runs = secrets.iter().flat_map(|secret| secret.as_bytes().windows(MIN_FRAGMENT_CHARS.min(secret.len())));
    let fragments: HashSet<&[u8]> = runs.collect();
    let mut masked = String::with_capacity(text.len());
    let mut hidden_until = 0;
    for (at, character) in text.char_indices() {
        let is_fragment = |end: &usize| text.as_bytes().get(at..*end).is_some_and(|run| fragments.contains(run));
        if let Some(end) = (at + MIN_SECRET_CHARS..=at + MIN_FRAGMENT_CHARS).rfind(is_fragment) {
            if at >= hidden_until {
                masked.push_str(MASK);
            }
            hidden_until = hidden_until.max(end);
        }
        if at >= hidden_until {
            masked.push(character);
        }
    }
    masked
}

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

#[cfg(test)]
mod tests {
    use super::*;

    fn request(url: &str, headers: &[(&str, &str)]) -> Redactor {
        let request_headers = headers.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        Redactor::for_request(&Wire { url: url.into(), request_headers, ..Wire::default() })
    }

    #[test]
    fn masks_the_requests_own_keys_whatever_their_shape() {
        let redactor = request(
            "https://gw.example/t0123456789abcdefghijklmn/v1?code=q0123456789abcdefghij",
            &[
                ("Authorization", "Bearer hunter2"),
                ("x-gateway-pass", "correct-horse-battery"),
                ("user-agent", "dsh/0.2.1-rc.2-abcdefghijk"),
            ],
        );
        assert_eq!(redactor.quote("bad key hunter2!"), "bad key [redacted]!");
        assert_eq!(redactor.quote("saw correct-horse-b..."), "saw [redacted]...");
        assert_eq!(
            redactor.quote("q0123456789abcdefghij, dsh/0.2.1-rc.2-abcdefghijk"),
            "[redacted], dsh/0.2.1-rc.2-abcdefghijk"
        );
        assert_eq!(
            redactor.url("https://me:pw@gw.example/t0123456789abcdefghijklmn/v1?code=x"),
            "https://gw.example/[redacted]/v1"
        );
    }

    #[test]
    fn masks_keys_it_was_not_told_of() {
        let cases = [
            ("Incorrect API key provided: sk-proj-abcdefghijklmnop.", "Incorrect API key provided: [redacted]."),
            ("Authorization: Bearer abc123def456", "Authorization: Bearer [redacted]"),
            ("GET /v1?alt=sse&key=whatever failed", "GET /v1?alt=sse&key=[redacted] failed"),
            ("via http://me:secret@proxy:8080", "via http://[redacted]@proxy:8080"),
            (r#"{"api_key":"0a1b2c3d4e5f"}"#, r#"{"api_key":"[redacted]"}"#),
            ("密钥sk-abcdefghijklmnopqr无效", "密钥[redacted]无效"),
        ];
        for (text, expected) in cases {
            assert_eq!(Redactor::default().quote(text), expected);
        }
    }

    #[test]
    fn leaves_ordinary_errors_alone() {
        for text in ["Missing bearer authentication in header", "max_tokens: 8192 is too large", "api key: invalid"] {
            assert_eq!(Redactor::default().quote(text), text);
        }
    }

    #[test]
    fn a_key_split_by_control_codes_is_still_masked() {
        let redactor = request("", &[("x-api-key", "hunter2hunter2")]);
        assert_eq!(redactor.quote("hunter2\x1b[0m\u{200b}hunter2"), "[redacted]");
    }

    #[test]
    fn quotes_are_one_bounded_line_without_terminal_codes() {
        assert_eq!(printable("\x1b[31mred\x1b]0;title\x07\r\n  next:\u{202e} \x1bc\u{9b}2J"), "red next: c");
        assert_eq!(Redactor::default().quote(&"长".repeat(100_000)).chars().count(), MAX_QUOTE_CHARS + 1);
    }
}
