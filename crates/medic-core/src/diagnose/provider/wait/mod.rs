//! How long a provider says to wait.

mod clock;
mod duration;
mod fields;

pub(super) use duration::{DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, lengths_named};
pub(super) use fields::{now_ms, stated, until_reset};
