//! Reads a response body in any format: JSON, an event stream, HTML or plain text.

mod embedded;
mod find;
mod html;
mod json;
mod parts;
mod stream;

pub use embedded::embedded_error;
pub use find::{FoundBody, find_body};
pub(super) use parts::{Body, normalize_key};
pub use stream::is_event_line;
