//! Finds tokens in the path of a URL. A gateway's token can look like any word, so we keep only the words that we know.

use std::ops::Range;

use super::words::ascii_runs;

#[rustfmt::skip]
const WELL_KNOWN: &[&str] = &[
    "ai", "anthropic", "api", "api-reference", "api-docs", "backend-api", "beta", "chat", "claude", "codex", "coding",
    "compat", "compatible-mode", "completion", "completions", "deepseek", "deployments", "docs", "engines", "gateway",
    "gemini", "generate", "google", "health", "inference", "llm", "login", "messages", "models", "ollama", "openai",
    "openrouter", "paas", "proxy", "responses", "signin",
];
const ENDPOINTS: [&str; 3] = ["completions", "messages", "responses"];
/// Gemini's paths end in a model's name and one of these.
const METHODS: [&str; 2] = [":generateContent", ":streamGenerateContent"];

/// As in `v1`, `v1beta` and `v1beta1`.
fn is_version(segment: &str) -> bool {
    let [b'v' | b'V', b'0'..=b'9', stage @ ..] = segment.as_bytes() else { return false };
    matches!(stage, b"" | b"alpha" | b"beta" | b"alpha1" | b"beta1")
}

pub(super) fn is_well_known(segment: &str) -> bool {
    segment.is_empty()
        || is_version(segment)
        || WELL_KNOWN.iter().any(|word| segment.eq_ignore_ascii_case(word))
        || METHODS.iter().any(|method| segment.ends_with(method))
}

/// Finds the unknown segments of each path in `text` that leads to a model API, as in `Cannot POST /abc/v1/messages`.
pub(super) fn find_in_api_paths(text: &[u8]) -> Vec<Range<usize>> {
    if memchr::memchr(b'/', text).is_none() {
        return Vec::new();
    }
    let is_in_path = |byte: &u8| byte.is_ascii_alphanumeric() || b"/-_.~+=:@".contains(byte);
    let mut found = Vec::new();
    for (start, word) in ascii_runs(text, is_in_path).filter(|(_, word)| word.contains('/')) {
        let hostname = word.find("//").map_or(0, |at| at + "//".len());
        let path = word[hostname..].trim_end_matches(['.', ':']);
        let segments: Vec<_> = ascii_runs(path.as_bytes(), |byte| *byte != b'/').filter(|(at, _)| *at > 0).collect();
        let Some(last) = segments.iter().rposition(|(_, it)| is_version(it) || ENDPOINTS.contains(it)) else {
            continue;
        };
        let unknown = segments[..last].iter().filter(|(_, segment)| !is_well_known(segment));
        found.extend(unknown.map(|(at, segment)| start + hostname + at..start + hostname + at + segment.len()));
    }
    found
}
