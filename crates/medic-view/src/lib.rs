//! What people read: cards, health, timers, `/why` and reports.
//!
//! Each presenter is a plain function of the settings in force and of data from history.

pub mod block;
pub mod card;
pub mod edits;
pub mod endings;
pub mod fix;
pub mod health;
pub mod notes;
pub mod overview;
pub mod past_verdicts;
pub mod protocol;
mod report;
pub mod route_test;
pub mod rule_preview;
mod rule_text;
pub mod schedule;
pub mod timers;
pub mod timing;
pub mod wait;
pub mod why;
