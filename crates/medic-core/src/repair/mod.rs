//! Edits that make a refused request acceptable, as pure functions for each wire format.

mod apply;
mod edit;
mod error_text;
mod fields;
mod format;
mod history;
mod images;
mod json;
mod known;
mod limits;
mod numbers;
mod pointed;
mod reasoning;
mod schema;
mod search;
mod suggest;
#[cfg(test)]
mod tests;

pub use apply::apply;
pub use edit::Edit;
pub use known::KnownRepairs;
pub use limits::{Window, output_limit};
pub use search::{Allowed, ErrorSignature, Found, Search, Trial};
pub use suggest::{Refused, Suggestion, Suggestions, suggest};
