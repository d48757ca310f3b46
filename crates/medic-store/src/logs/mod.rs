//! Reads dsh's session logs, and never changes them.
//!
//! A log is JSON lines, plain or in zstd frames. `lines` splits it, `event` parses each line, and `timeline` builds a
//! [`Log`] from the events. `catalog` finds the files.

mod catalog;
mod error;
mod event;
mod header;
mod limits;
mod lines;
mod log;
mod partial_json;
mod reader;
#[cfg(test)]
mod tests;
mod timeline;

pub use catalog::{Catalog, LogFile};
pub use error::Error;
pub use header::Header;
pub use limits::{FORMATS, MAX_KEPT_BYTES, MAX_LINE_BYTES, MAX_LOG_BYTES, MAX_MESSAGE_BYTES};
pub use log::{AfterFailure, Fault, Log, LoggedAttempt, RequestConfig, TroubledTurnEnd, TurnSummary};
pub use reader::{Reader, failure_in, is_log};
