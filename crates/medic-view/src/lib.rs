//! What people read: cards, health, timers, `/why` and reports.
//!
//! This crate does no I/O. Its functions take the settings in force and data from history, and return what to show.

pub mod block;
pub mod card;
pub mod edits;
pub mod endings;
mod fold;
pub mod health;
pub mod notes;
pub mod overview;
pub mod past_verdicts;
pub mod protocol;
pub mod route_test;
pub mod rule_preview;
mod rule_text;
pub mod schedule;
pub mod timers;
pub mod wait;
pub mod why;
