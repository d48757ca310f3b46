//! The value of `--since`.

use jiff::civil::DateTime;
use jiff::{Span, Timestamp, ZonedDateTime};
use medic_core::text;
use medic_core::text::Text;

use crate::display::{local_time, safe_argument};
use crate::error::Error;

/// The start of the period, in ms since the epoch.
pub(crate) fn start_ms(value: &str) -> Result<u64, Error> {
    parse(value, &ZonedDateTime::now()).ok_or_else(|| Error::BadSince(safe_argument(value)))
}

/// A date without a zone is in the user's time zone.
fn parse(value: &str, now: &ZonedDateTime) -> Option<u64> {
    let value = value.trim().to_lowercase();
    if value == "all" {
        return Some(0);
    }
    let start = if let Ok(time) = value.parse::<Timestamp>() {
        time
    } else if let Ok(length) = value.parse::<Span>() {
        now.checked_sub(length.abs()).ok()?.timestamp()
    } else {
        let date: DateTime = value.replace('/', "-").parse().ok()?;
        date.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp()
    };
    Some(start.as_millisecond().try_into().unwrap_or(0))
}

/// The period in words.
pub(crate) fn period(since_ms: u64) -> Text {
    let time = local_time(since_ms);
    if since_ms == 0 { text!("at any time", "全部时间内") } else { text!("since {time}", "自 {time} 以来") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_lengths_and_dates_and_refuses_what_is_ambiguous() {
        let now: ZonedDateTime = "2026-10-08T12:00+08:00[+08:00]".parse().unwrap();
        let cases = [
            ("7d", Some("2026-10-01T04:00Z")),
            (" 7D ", Some("2026-10-01T04:00Z")),
            ("1 week ago", Some("2026-10-01T04:00Z")),
            ("1h30m", Some("2026-10-08T02:30Z")),
            ("2026-10-01", Some("2026-09-30T16:00Z")),
            ("2026/10/01 08:00", Some("2026-10-01T00:00Z")),
            ("2026-10-01T00:00Z", Some("2026-10-01T00:00Z")),
            ("all", Some("1970-01-01T00:00Z")),
            ("100y", Some("1970-01-01T00:00Z")),
            ("7", None),
            ("01/02/2026", None),
            ("", None),
        ];
        for (value, expected) in cases {
            let expected = expected.map(|time| time.parse::<Timestamp>().unwrap().as_millisecond().unsigned_abs());
            assert_eq!(parse(value, &now), expected, "{value}");
        }
    }
}
