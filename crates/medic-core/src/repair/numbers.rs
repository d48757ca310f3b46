//! Compares the numbers in an error with the request's output limit.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::edit::Edit;
use super::error_text::ErrorText;
use super::format::Format;
use super::json::Json;
use super::limits;
use super::window::{MIN_USEFUL_OUTPUT, Window};

/// Smaller numbers are indexes and lower bounds.
const MIN_STATED_LIMIT: u64 = 256;
const OUTPUT_WORDS: &str = "max_tokens|max_completion_tokens|max_output_tokens|max_new_tokens|maxtokens|\
    maxoutputtokens|max tokens|output token|completion token|output limit|output length|输出|生成长度";
const UNKNOWN_WORDS: &str = "unsupported|not support|unknown|unrecognized|unexpected|extra|not permitted|not allowed|\
    deprecated|instead|不支持|未知|无法识别";
const SIZE_WORDS: &str = "too large|too high|too big|exceed|range|at most|less than|above|过大|超|范围";

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:\d{1,3}(?:,\d{3})+|\d{1,9})\b"));
static WINDOWS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"\d+ *\+ *\d+ *(?:= *\d+ *)?> *(\d+)",
        r"(\d[\d,]{2,})[ -]tokens? (?:context|window)",
        r"(?:context[ _](?:length|window|size|limit)|max_model_len|max_seq_len|n_ctx|window|上下文)[^\d\n.，,]{0,40}(\d[\d,]{2,})",
        r"(?:\+|plus|之和|总)[^\d\n]{0,60}(?:<=|exceed|超过)[^\d\n]{0,30}(\d[\d,]{2,})",
    ]
    .map(pattern)
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}

/// What an error says about sizes.
pub(super) enum SizeError {
    /// Its numbers show that the request needs this edit.
    Proven(Edit),
    /// It is about the output limit, but proves nothing.
    Likely(Edit),
    /// The input leaves no useful room for output, so only compaction can help.
    Overflow,
}

struct Number<'t> {
    value: u64,
    before: &'t str,
}

fn parse(digits: &str) -> Option<u64> {
    digits.replace(',', "").parse().ok()
}

fn numbers(text: &str) -> Vec<Number<'_>> {
    let counts = NUMBER.find_iter(text).filter_map(|found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let value = parse(found.as_str())?;
        let label = before.trim_end_matches([' ', ':', '=', '\'', '"', '(', '[']);
        let is_label = ["code", "status", "column", "line", "id", "http"].iter().any(|word| label.ends_with(word));
        let is_status = matches!(value, 400 | 413 | 422) && !after.starts_with(" in") && !after.starts_with(" token");
        let is_code = (before.ends_with('[') && after.starts_with(']')) || (before.is_empty() && value < 600);
        if is_label || is_status || is_code || before.ends_with('-') || after.starts_with(" char") {
            return None;
        }
        Some(Number { value, before })
    });
    counts.collect()
}

pub(super) fn read(format: Format, request: &Json<'_>, error: &ErrorText) -> Option<SizeError> {
    let (name, limit) = limits::stated(request)?;
    let numbers = numbers(error.as_str());
    if let Some(window) = WINDOWS.iter().find_map(|pattern| parse(&pattern.captures(error.as_str())?[1])) {
        return Some(read_window(request, error, &numbers, window, limit));
    }
    if error
        .has("context length|context_length|context window|context size|prompt is too long|input is too long|上下文")
        && !error.has(OUTPUT_WORDS)
    {
        return Some(SizeError::Overflow);
    }
    if !error.has(OUTPUT_WORDS) || error.has("budget_tokens") {
        return None;
    }
    let values = || numbers.iter().map(|number| number.value);
    if let Some(most) = values().filter(|value| (MIN_STATED_LIMIT..limit).contains(value)).max() {
        let is_exclusive = error.has(&format!("less than {most}|< {most}|小于{most}|小于 {most}"));
        return Some(SizeError::Proven(Edit::CapOutputLimit(most - u64::from(is_exclusive))));
    }
    let has_both_names = error.has("max_tokens") && error.has("max_completion_tokens");
    if (error.has(UNKNOWN_WORDS) || has_both_names) && !error.has(SIZE_WORDS) {
        return match format {
            Format::Chat => Some(SizeError::Likely(limits::other_name(name))),
            Format::Responses => Some(SizeError::Likely(Edit::LeaveOut(vec![name.to_owned()]))),
            Format::Anthropic => None,
        };
    }
    if error.has("at least|>=|minimum|至少")
        && let Some(least) = values().filter(|value| *value > limit).min()
    {
        return Some(SizeError::Likely(Edit::RaiseOutputLimit(least)));
    }
    if limit / 2 < MIN_STATED_LIMIT {
        return None;
    }
    Some(SizeError::Likely(Edit::CapOutputLimit(limit / 2)))
}

/// Works out the input's size from the error's other numbers, and from that whether a lower output limit would fit.
fn read_window(request: &Json<'_>, error: &ErrorText, numbers: &[Number<'_>], window: u64, limit: u64) -> SizeError {
    let is_stated = |value| numbers.iter().any(|number| number.value == value);
    let others = || numbers.iter().filter(|number| number.value != window && number.value != limit);
    let is_total = |number: &&Number<'_>| {
        let is_labelled =
            ["requested", "about", "total of"].iter().any(|word| number.before.trim_end().ends_with(word));
        number.value > window.max(limit) && ((is_labelled && is_stated(limit)) || is_stated(number.value - limit))
    };
    let from_total = others().find(is_total).map(|total| total.value - limit);
    let largest = others().map(|number| number.value).filter(|value| value.saturating_add(limit) > window).max();
    let Some(mut input_tokens) = from_total.or(largest) else {
        if limit >= window && error.has(OUTPUT_WORDS) && window / 2 >= MIN_USEFUL_OUTPUT {
            return SizeError::Proven(Edit::CapOutputLimit(window / 2));
        }
        return SizeError::Overflow;
    };
    // vLLM stops counting at the first token that doesn't fit, so the real input may be far longer.
    if input_tokens.saturating_add(limit) == window.saturating_add(1) {
        input_tokens = window.saturating_sub(limit / 2);
    }
    if window.saturating_sub(input_tokens) < MIN_USEFUL_OUTPUT {
        return SizeError::Overflow;
    }
    SizeError::Proven(Edit::FitWindow(Window {
        tokens: window,
        input_tokens,
        input_bytes: limits::input_bytes(request),
    }))
}
