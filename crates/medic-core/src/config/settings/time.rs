//! Lengths of time as people type them.

use jiff::{Span, SpanRelativeTo, Unit};

/// The milliseconds in a bare number, or in a time with units such as `90s` or `1h 30min`.
pub(super) fn parse_ms(typed: &str) -> Option<f64> {
    if let Ok(ms) = typed.parse() {
        return Some(ms);
    }
    let span: Span = typed.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ").parse().ok()?;
    span.total((Unit::Millisecond, SpanRelativeTo::days_are_24_hours())).ok()
}
