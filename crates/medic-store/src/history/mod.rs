//! The history of attempts and turns, in one SQLite file that several dsh processes share.

mod database;
mod error;
mod queries;
mod rows;
mod schema;
mod tally;
#[cfg(test)]
mod tests;
mod worker;

pub use database::{History, path_in};
pub use error::Error;
pub use tally::Times;
pub use worker::{News, Worker};
