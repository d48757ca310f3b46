//! Masks keys in all that we print or store. Start reading at [`Redactor`].

mod escapes;
mod known;
mod paths;
mod printable;
mod random;
mod redactor;
#[cfg(test)]
mod tests;
mod words;

pub use printable::printable;
pub(crate) use redactor::MASK;
pub use redactor::{MAX_QUOTE_CHARS, Redactor};
