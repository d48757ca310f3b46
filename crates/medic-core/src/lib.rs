//! Evidence becomes a verdict, and a verdict becomes a decision.
//!
//! Nothing here does I/O or reads a clock: time and the random seed are arguments.

pub mod cause;
pub mod config;
pub mod decide;
pub mod diagnose;
pub mod engine;
pub mod evidence;
pub mod mistakes;
pub mod record;
pub mod redact;
pub mod repair;
pub mod stats;
pub mod text;
pub mod turn_state;
pub mod verdict;
