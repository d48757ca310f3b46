//! Lengths of time in English and Chinese: `232ms`, `16m7.68s`, `2 hours and 5 minutes`, `1分30秒`.

use crate::diagnose::provider::words::Words;

pub(in crate::diagnose::provider) const SECOND_MS: u64 = 1000;
pub(in crate::diagnose::provider) const MINUTE_MS: u64 = 60 * SECOND_MS;
pub(in crate::diagnose::provider) const HOUR_MS: u64 = 60 * MINUTE_MS;
pub(in crate::diagnose::provider) const DAY_MS: u64 = 24 * HOUR_MS;

/// Numbers are held in billionths, so that rounding up is exact.
const SCALE_DIGITS: usize = 9;
const SCALE: u128 = 1_000_000_000;
/// How much text before a duration we search for words such as "try again in".
const LEAD_BYTES: usize = 48;

/// A longer spelling must come before a shorter one that it begins with: `secs` before `sec`.
const UNITS: [(u64, &str); 6] = [
    (1, "milliseconds millisecond ms 毫秒"),
    (SECOND_MS, "seconds second secs sec s 秒钟 秒"),
    (MINUTE_MS, "minutes minute mins min m 分钟 分"),
    (HOUR_MS, "hours hour hrs hr h 个小时 小时"),
    (DAY_MS, "days day d 天"),
    (7 * DAY_MS, "weeks week 周"),
];
const WAIT_LEADS: &str = "again in|again after|retry in|retry after|retrying in|reset in|resets in|reset after|\
    resets after|refresh in|refreshes in|available in|wait|wait for|back off for|back in|cooldown|cooldown for|\
    cooling down for|等待|请等|稍等|冷却";
const FILLER_WORDS: [&str; 6] = ["about", "approximately", "around", "at least", "another", "约"];

/// The wait that a message asks for.
pub(super) fn wait_named(message: &str) -> Option<u64> {
    durations(message).find(|&(_, is_wait)| is_wait).map(|(ms, _)| ms)
}

/// The other lengths of time in a message, such as a limit's window.
pub(in crate::diagnose::provider) fn lengths_named(message: &str) -> impl Iterator<Item = u64> {
    durations(message).filter(|&(ms, is_wait)| !is_wait && ms > 0).map(|(ms, _)| ms)
}

/// Reads text that is only a number of `unit_ms`.
pub(super) fn bare_number(text: &str, unit_ms: u64) -> Option<u64> {
    let (scaled, "") = number(text)? else { return None };
    Some(round_up(scaled.saturating_mul(unit_ms.into())))
}

/// Reads text that is only a duration.
pub(super) fn whole(text: &str) -> Option<u64> {
    let (ms, "") = leading(text)? else { return None };
    Some(ms)
}

/// Each duration in a message, and whether its wording makes it a wait.
fn durations(message: &str) -> impl Iterator<Item = (u64, bool)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + message[at..].find(|letter: char| letter.is_ascii_digit())?;
            let (before, text) = message.split_at(start);
            // Digits inside a name or an id, such as `llama-1m` or `7d1c`, measure nothing.
            let is_inside_word =
                before.ends_with(|letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter));
            if !is_inside_word && let Some((ms, rest)) = leading(text) {
                at = message.len() - rest.len();
                return Some((ms, is_wait(before, rest)));
            }
            at = message.len() - text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.').len();
        }
    })
}

fn is_wait(before: &str, after: &str) -> bool {
    let start =
        (before.len().saturating_sub(LEAD_BYTES)..=before.len()).find(|&at| before.is_char_boundary(at)).unwrap_or(0);
    let lead =
        FILLER_WORDS.iter().fold(before[start..].trim_end(), |lead, hedge| lead.strip_suffix(hedge).unwrap_or(lead));
    let means_later = ["后", "之后", "以后"].iter().any(|later| after.trim_start().starts_with(later));
    means_later || Words::new(lead).ends_with(WAIT_LEADS)
}

/// Reads the duration that `text` begins with. Its units must get smaller, as in `1h 5m`.
fn leading(text: &str) -> Option<(u64, &str)> {
    let (mut total, mut last_unit_ms, mut rest) = part(text)?;
    loop {
        let next = rest.trim_start_matches([' ', ',']);
        match part(next.strip_prefix("and ").unwrap_or(next)) {
            Some((scaled, unit_ms, after)) if unit_ms < last_unit_ms => {
                (total, last_unit_ms, rest) = (total.saturating_add(scaled), unit_ms, after);
            }
            _ => break,
        }
    }
    if rest.starts_with(|letter: char| letter.is_ascii_digit()) {
        return None;
    }
    Some((round_up(total), rest))
}

/// One number and its unit: the scaled milliseconds, the unit and the rest.
fn part(text: &str) -> Option<(u128, u64, &str)> {
    let (scaled, rest) = number(text)?;
    let rest = rest.strip_prefix([' ', '-']).unwrap_or(rest);
    UNITS.iter().find_map(|&(unit_ms, spellings)| {
        let after = spellings.split(' ').find_map(|spelling| {
            let (unit, after) = rest.split_at_checked(spelling.len())?;
            // `1M` is a million.
            let is_unit = unit == spelling || (spelling.len() > 1 && unit.eq_ignore_ascii_case(spelling));
            let runs_on = spelling.is_ascii() && after.starts_with(|letter: char| letter.is_ascii_alphabetic());
            (is_unit && !runs_on).then_some(after)
        })?;
        Some((scaled.saturating_mul(unit_ms.into()), unit_ms, after.strip_prefix("(s)").unwrap_or(after)))
    })
}

fn number(text: &str) -> Option<(u128, &str)> {
    let (whole, rest) = split_digits(text);
    if whole.is_empty() {
        return None;
    }
    let (fraction, rest) = match rest.strip_prefix('.').map(split_digits) {
        Some((fraction, after)) if !fraction.is_empty() => (fraction, after),
        _ => ("", rest),
    };
    let digits = whole.bytes().chain(fraction.bytes().chain(std::iter::repeat(b'0')).take(SCALE_DIGITS));
    let scaled = digits.fold(0_u128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
    Some((scaled, rest))
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn round_up(scaled_ms: u128) -> u64 {
    scaled_ms.div_ceil(SCALE).try_into().unwrap_or(u64::MAX)
}
