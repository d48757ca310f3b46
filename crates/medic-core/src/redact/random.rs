//! Finds the words that may be keys, when nothing says what the key was.
//!
//! Model names, error codes, times and counts must stay: people search for them, and the provider rules read them.

use std::ops::Range;

use super::paths::is_well_known;
use super::words::ascii_runs;

/// No shorter word counts as a key. Shorter runs of letters and digits are sizes and versions, such as `8x22B`.
const MIN_MIXED_CHARS: usize = 8;
/// From this length on, any mix of letters and digits counts.
const LONG_MIXED_CHARS: usize = 12;
const MIN_SCRAMBLED_CHARS: usize = 16;
/// No word or count is this long.
const MIN_UNIFORM_CHARS: usize = 20;
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];

const KEY_WORDS: [&str; 8] = ["key", "token", "secret", "credential", "auth", "password", "密钥", "令牌"];
#[rustfmt::skip]
const MODEL_FAMILIES: &[&str] = &[
    "claude", "codestral", "command", "deepseek", "devstral", "doubao", "ernie", "gemini", "gemma", "glm", "gpt", "grok",
    "hunyuan", "kimi", "llama", "minimax", "mistral", "mixtral", "moonshot", "nemotron", "phi", "qwen", "qwq",
];

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn has_letter(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_alphabetic())
}

fn has_both_cases(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_lowercase()) && text.contains(|c: char| c.is_ascii_uppercase())
}

/// As in `23h59m59s`, `300000ms` and `2026-01-02T03`.
fn is_time(word: &str) -> bool {
    let is_part = |c: char| c.is_ascii_digit() || "-hmsdTZ".contains(c);
    word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(is_part) && word.contains(['h', 'm', 's', 'T'])
}

/// As in `ModelNotReadyException` and `Http2StreamError`: nearly all of it is words of three letters or more.
fn is_camel_case(run: &str) -> bool {
    let tails = run.split(|c: char| !c.is_ascii_lowercase()).filter(|tail| tail.len() >= 2);
    let in_words: usize = tails.map(|tail| tail.len() + 1).sum();
    has_both_cases(run) && in_words * 4 >= run.len() * 3
}

/// As in `ERR_HTTP2_STREAM_ERROR` and `http2_protocol_error`.
fn is_snake_case(word: &str) -> bool {
    let is_plain = |part: &str| part.chars().filter(char::is_ascii_digit).count() <= 3 && !part.contains('-');
    word.contains('_') && !has_both_cases(word) && word.split('_').all(is_plain)
}

fn names_a_model(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let is_family =
        |part: &str| MODEL_FAMILIES.contains(&part.split(|c: char| c.is_ascii_digit()).next().unwrap_or(""));
    word.split(['-', '_']).any(is_family)
}

/// Whether a run of letters and digits looks like a random key.
fn is_random(run: &str) -> bool {
    if run.len() < MIN_MIXED_CHARS || is_time(run) {
        return false;
    }
    if has_digit(run) && has_letter(run) {
        let switches = run.as_bytes().windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit()).count();
        let is_name = (is_camel_case(run) && switches <= 2) || (names_a_model(run) && run.len() < MIN_UNIFORM_CHARS);
        let is_hex = run.chars().all(|c| c.is_ascii_hexdigit());
        return !is_name && (run.len() >= LONG_MIXED_CHARS || switches >= 3 || is_hex);
    }
    if has_both_cases(run) {
        return run.len() >= MIN_SCRAMBLED_CHARS && !is_camel_case(run);
    }
    run.len() >= MIN_UNIFORM_CHARS
}

/// Some providers' keys are UUIDs.
fn is_uuid(word: &str) -> bool {
    word.split('-').map(str::len).eq(UUID_GROUPS) && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// In an error about a key, a word that a person made up may be that key, as in `team-blue-2024`.
fn may_be_chosen_key(word: &str, previous: &str) -> bool {
    let previous = previous.to_ascii_lowercase();
    let is_labelled = KEY_WORDS.iter().any(|label| previous.ends_with(label));
    let min_chars = if is_labelled { MIN_MIXED_CHARS } else { LONG_MIXED_CHARS };
    if word.len() < min_chars || !has_digit(word) || !has_letter(word) || is_time(word) {
        return false;
    }
    let is_code = is_snake_case(word) || is_camel_case(word);
    !(previous == "model" || names_a_model(word) || (is_code && !is_labelled))
}

pub(super) fn find(text: &[u8]) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let is_about_keys = KEY_WORDS.iter().any(|word| memchr::memmem::find(&lower, word.as_bytes()).is_some());
    let mut found = Vec::new();
    let mut last_word = "";
    for (at, word) in ascii_runs(text, |byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte)) {
        let previous = std::mem::replace(&mut last_word, word);
        if word.len() < MIN_MIXED_CHARS {
            continue;
        }
        // A version's dot cuts a model's name in two, as in `Llama-3.1-405B-Instruct`.
        let continues_model = text[..at].ends_with(b".") && names_a_model(previous);
        let is_chosen_key = is_about_keys && !continues_model && may_be_chosen_key(word, previous);
        if is_chosen_key || is_uuid(word) || word.split(['-', '_']).any(is_random) {
            found.push(at..at + word.len());
        }
    }
    // `+` and `/` cut a key in base64 into pieces, some of them too short to be judged alone.
    for (at, run) in ascii_runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)) {
        if run.len() < MIN_MIXED_CHARS {
            continue;
        }
        let is_path = run.split('/').any(|segment| segment.len() > 1 && is_well_known(segment));
        let neighbours = [text[..at].last(), text.get(at + run.len())];
        let is_in_name =
            neighbours.into_iter().flatten().any(|byte| b"-_".contains(byte)) || text[..at].ends_with(b".");
        if !is_path && !is_in_name && has_both_cases(run) && run.split(['+', '/']).any(is_random) {
            found.push(at..at + run.len());
        }
    }
    found
}
