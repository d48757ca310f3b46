//! The rules. `rule` says what a rule is, `table` gives their order, and the rules themselves are in one file for each
//! subject.

mod access;
mod checks;
mod gateway;
mod last_resort;
mod limits;
mod local;
mod moderation;
mod request;
mod rule;
mod size;
mod sources;
mod table;
mod vendor;

pub(super) use table::first_match;
