//! Edits that make a refused request acceptable, as pure functions for each wire format.

mod edit;
mod suggest;

pub use edit::{Edit, apply};
pub use suggest::{Refused, Suggestion, Suggestions, output_limit, suggest};
