//! Node bindings: translation only.
//!
//! Values cross as JSON. Their TypeScript types are generated from the Rust ones by the test in `typescript.rs`.
#![allow(clippy::needless_pass_by_value, reason = "napi hands over owned arguments")]

mod answer;
mod body;
mod chat;
mod cli;
mod health;
mod medic;
mod mistakes;
mod page;
#[cfg(test)]
mod typescript;

pub use body::*;
pub use cli::run_cli;
pub use medic::Medic;
use napi::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn failed(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}

fn from_js<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(failed)
}

fn to_js(value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(failed)
}
