//! Edits that make a refused request acceptable, as pure functions for each wire format.

mod apply;
mod edit;
mod error_text;
mod fields;
mod format;
mod images;
mod indicated;
mod json;
mod known;
mod limits;
mod messages;
mod numbers;
mod reasoning;
mod schema;
mod search;
mod suggest;
#[cfg(test)]
mod tests;
mod tool_calls;
mod window;

pub use apply::apply;
pub use edit::Edit;
pub use known::KnownRepairs;
pub use limits::output_limit;
pub use search::{AllowedTrials, AppliedEdit, ErrorSignature, Search, Trial};
pub use suggest::{RefusedRequest, Suggestion, Suggestions, suggest};
pub use window::Window;
