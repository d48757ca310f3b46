//! Values and errors between JavaScript and Rust.

use napi::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) fn failed(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}

pub(crate) fn from_js<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(failed)
}

pub(crate) fn to_js(value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(failed)
}
