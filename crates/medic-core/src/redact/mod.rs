//! Masks private text. [`Redactor`] removes keys from all that we print or store. [`Anonymizer`] also removes what
//! would identify the author of a public report.

mod anonymizer;
mod escapes;
mod known;
mod paths;
mod printable;
mod random;
mod redactor;
#[cfg(test)]
mod tests;
mod words;

pub use anonymizer::Anonymizer;
pub use printable::printable;
pub(crate) use redactor::MASK;
pub use redactor::{MAX_QUOTE_CHARS, Redactor};
