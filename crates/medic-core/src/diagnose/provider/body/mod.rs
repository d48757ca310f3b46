//! Reads a response body in any format: JSON, an event stream, HTML or plain text.

mod embedded;
mod html;
mod json;
mod parts;

pub use embedded::embedded_error;
pub(super) use parts::{Body, normalize_key};
