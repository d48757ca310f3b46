//! Points in time: dates, epochs and clock times, all as ms since the epoch.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::duration::{DAY_MS, MINUTE_MS, SECOND_MS, bare_number};
use crate::diagnose::provider::bounds::first_bytes;
use crate::diagnose::provider::words::Words;

/// No wait is 31 years long, so a number of seconds above this is an epoch.
const MIN_EPOCH: u64 = 1_000_000_000;
/// A reset time this far in the past has just happened, because clocks differ and providers lift limits late. We don't
/// read it as tomorrow's time, or as a time in another zone.
const JUST_PASSED_MS: u64 = 30 * MINUTE_MS;
const BEIJING: Offset = Offset::constant(8);
const RESET_WORDS: &str = "reset*|again|retry|regain*|until|resume*|renew*|refresh*|重置|恢复|重试|再试|刷新|解除";
const DATE_FORMATS: [&str; 3] = ["%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日"];
const TIME_FORMATS: [&str; 5] = ["%I:%M %p", "%I:%M%p", "%H:%M:%S%.f", "%H:%M", "%I%p"];

pub(super) fn http_date_ms(text: &str) -> Option<u64> {
    to_ms(DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text.trim()).ok()?)
}

pub(super) fn iso_ms(text: &str) -> Option<u64> {
    to_ms(text.parse().ok()?)
}

/// Reads an epoch in seconds or milliseconds.
pub(super) fn epoch_ms(text: &str) -> Option<u64> {
    match bare_number(text, 1)? {
        ..MIN_EPOCH => None,
        ms if ms >= MIN_EPOCH * SECOND_MS => Some(ms),
        _ => bare_number(text, SECOND_MS),
    }
}

/// The time from `now_ms` to the reset that a message names.
pub(super) fn until_time_named(message: &str, now_ms: u64) -> Option<u64> {
    // Claude's subscription limit reads `…limit reached|1760000000`.
    if let Some(reset_ms) = message.rsplit_once('|').and_then(|(_, epoch)| epoch_ms(epoch)) {
        return until(reset_ms, now_ms);
    }
    if !Words::new(message).has(RESET_WORDS) {
        return None;
    }
    let is_in_number = |letter: char| letter.is_ascii_alphanumeric() || ":-+./".contains(letter);
    let digits = message.match_indices(|letter: char| letter.is_ascii_digit());
    let starts = digits.map(|(at, _)| at).filter(|&at| !message[..at].ends_with(is_in_number));
    // A time of day inside a date that has passed must not be read as tomorrow's.
    let has_date = starts.clone().any(|at| date(&message[at..]).is_some());
    let read = if has_date { until_date } else { until_time_of_day };
    let mut waits = starts.filter_map(|at| read(&message[at..], now_ms));
    // A message may give the time of the failure before that of the reset.
    waits.clone().find(|&ms| ms > 0).or_else(|| waits.next())
}

/// Zero for a reset that has just happened, and `None` for an older one.
fn until(reset_ms: u64, now_ms: u64) -> Option<u64> {
    if now_ms.saturating_sub(reset_ms) > JUST_PASSED_MS {
        return None;
    }
    Some(reset_ms.saturating_sub(now_ms))
}

fn until_date(text: &str, now_ms: u64) -> Option<u64> {
    let (date, rest) = date(text)?;
    let rest = rest.trim_start_matches([' ', 'T', ',']);
    let (time, rest) = time(rest.strip_prefix("at ").unwrap_or(rest))?;
    let in_zone = |offset: Offset| until(to_ms(offset.to_timestamp(date.to_datetime(time)).ok()?)?, now_ms);
    match offset(rest) {
        Some(offset) => in_zone(offset),
        // Providers that name no zone mean Beijing time. That is also earlier than UTC, so a mistake costs only one
        // retry.
        None => in_zone(BEIJING).or_else(|| in_zone(Offset::UTC)),
    }
}

/// The wait until a time of day such as `3pm UTC`, or zero if that time has just passed. The text must name a zone.
fn until_time_of_day(text: &str, now_ms: u64) -> Option<u64> {
    let (time, rest) = time(text)?;
    let on_some_day_ms = to_ms(offset(rest)?.to_timestamp(Date::constant(2000, 1, 1).to_datetime(time)).ok()?)?;
    let wait_ms = (on_some_day_ms % DAY_MS + DAY_MS - now_ms % DAY_MS) % DAY_MS;
    Some(if DAY_MS - wait_ms <= JUST_PASSED_MS { 0 } else { wait_ms })
}

fn date(text: &str) -> Option<(Date, &str)> {
    DATE_FORMATS.iter().find_map(|format| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((parsed.to_date().ok()?, text.get(length..)?))
    })
}

fn time(text: &str) -> Option<(Time, &str)> {
    TIME_FORMATS.iter().find_map(|format| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((parsed.to_time().ok()?, text.get(length..)?))
    })
}

/// Reads `Z`, `UTC`, `+0800`, `-07:00`, `(UTC+8)` or a name for China's zone.
fn offset(text: &str) -> Option<Offset> {
    let text = text.trim_start_matches([' ', '(', '（']);
    if ["北京", "Beijing", "Asia/Shanghai"].iter().any(|name| text.starts_with(name)) {
        return Some(BEIJING);
    }
    let after_utc = ["UTC", "GMT", "Z"].iter().find_map(|name| text.strip_prefix(name));
    let signed = after_utc.unwrap_or(text);
    let Some(unsigned) = signed.strip_prefix(['+', '-']) else { return after_utc.map(|_| Offset::UTC) };
    let digits = first_bytes(unsigned, 5).chars().filter(|&letter| letter != ':').take_while(char::is_ascii_digit);
    let digits: String = digits.collect();
    let number: i32 = digits.parse().ok()?;
    let minutes = if digits.len() > 2 { number / 100 * 60 + number % 100 } else { number * 60 };
    Offset::from_seconds(if signed.starts_with('-') { -minutes * 60 } else { minutes * 60 }).ok()
}

fn to_ms(timestamp: Timestamp) -> Option<u64> {
    timestamp.as_millisecond().try_into().ok()
}
