//! All of dsh-medic's logic. [`diagnose`] turns the [`evidence`] of a call into a [`verdict`], [`decide`] chooses what
//! to do about it, and the [`engine`] carries that out over time.
//!
//! Nothing here does I/O or reads a clock: time and the random seed are arguments.

pub mod anonymizer;
pub mod cause;
pub mod config;
pub mod decide;
pub mod diagnose;
pub mod engine;
pub mod evidence;
mod html_entities;
pub mod mistakes;
pub mod record;
pub mod redact;
pub mod repair;
pub mod stats;
pub mod text;
pub mod turn_state;
pub mod verdict;
