//! What a provider's error reply means.
//!
//! `facts` reads the reply once: its words, codes, status, wait and window. The first rule that fits those facts names
//! the cause. The rules are data, in `rules/`.

mod advice;
mod body;
mod bounds;
mod classify;
mod facts;
mod reply;
mod rule_match;
mod rules;
mod tokens;
mod wait;
mod window;
mod words;

pub use body::{FoundBody, embedded_error, find_body, is_event_line};
pub use bounds::{MAX_BODY_BYTES, MAX_JSON_DEPTH, MAX_MESSAGE_BYTES};
pub use classify::classify;
pub use reply::Reply;
pub use rule_match::{RuleMatch, SHORT_WAIT_MS};
pub use tokens::Tokens;

pub use crate::evidence::Headers;
