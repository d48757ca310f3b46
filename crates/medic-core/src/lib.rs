//! Evidence becomes a verdict, and a verdict becomes a decision.
//!
//! Nothing here does I/O or reads a clock: time and the random seed are arguments.

pub mod cause;
pub mod provider;
pub mod text;
