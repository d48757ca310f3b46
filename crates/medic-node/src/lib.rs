//! Node bindings: translation only.
//!
//! Values cross as JSON. Their TypeScript types are generated from the Rust ones by the test in `typescript.rs`.
#![allow(clippy::needless_pass_by_value, reason = "napi hands over owned arguments")]

mod body;
mod cli;
mod convert;
mod medic;
mod task;
#[cfg(test)]
mod typescript;

pub use body::*;
pub use cli::run_cli;
pub use medic::Medic;
