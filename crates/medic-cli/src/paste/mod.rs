//! Finds the failure in what people paste, and leaves out the text around it. Start reading at `read`.

mod command;
mod dsh_error;
mod exchange;
mod pattern;
mod read;
#[cfg(test)]
mod tests;
mod tidy;

pub(crate) use read::diagnose;
