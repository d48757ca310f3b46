//! Edits that make a refused request acceptable, as pure functions for each wire format.

mod edit;
mod known;
mod search;
mod suggest;

pub use edit::{Edit, apply};
pub use known::KnownRepairs;
pub use search::{Allowed, ErrorSignature, Found, Search, Trial};
pub use suggest::{Refused, Suggestion, Suggestions, output_limit, suggest};
