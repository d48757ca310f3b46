//! Arguments, paths and times in a form that is fit to print.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use medic_core::redact::{Redactor, printable};

/// An argument for an error message to repeat. The user may have pasted text with a key there, so keys are masked.
pub(crate) fn safe_argument(argument: &str) -> String {
    Redactor::for_names().quote(argument)
}

pub(crate) fn safe_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// A time on the user's clock.
pub(crate) fn local_time(at_ms: u64) -> String {
    let time = at_ms.try_into().ok().and_then(|ms| Timestamp::from_millisecond(ms).ok()).unwrap_or(Timestamp::MAX);
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
