//! Evidence becomes a verdict, and a verdict becomes a decision.
//!
//! Nothing here does I/O or reads a clock: time and the random seed are arguments.

pub mod body;
pub mod cause;
pub mod codes;
pub mod decide;
pub mod diagnose;
pub mod engine;
pub mod evidence;
pub mod page;
pub mod policy;
pub mod provider;
pub mod record;
pub mod redact;
pub mod route;
pub mod settings;
pub mod text;
pub mod verdict;
pub mod why;
