//! Compares JSON values as JavaScript does, and finds keys in any letter case.

use serde_json::{Map, Value};

/// Equality in which `1000` and `1000.0` are one number.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(fields), Value::Object(others)) => {
            fields.keys().chain(others.keys()).all(|key| same(&a[key], &b[key]))
        }
        _ => a == b,
    }
}

pub(crate) fn to_value(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// The key as the user spelt it. We accept the plugin's config in any letter case.
fn spelling<'a>(fields: &'a Map<String, Value>, key: &str) -> Option<&'a String> {
    let exact = fields.get_key_value(key).map(|(name, _)| name);
    exact.or_else(|| fields.keys().find(|name| name.trim().eq_ignore_ascii_case(key)))
}

/// Whether two paths name one setting in the plugin's config.
pub(crate) fn same_path(a: &[String], b: &[String]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// The value at a path in the plugin's config.
pub(crate) fn get<'a>(config: &'a Value, path: &[String]) -> &'a Value {
    let child = |node: &'a Value, key: &String| node.get(spelling(node.as_object()?, key)?);
    path.iter().try_fold(config, child).unwrap_or(&Value::Null)
}

/// Sets the value at a path in the plugin's config.
pub(crate) fn set(config: &mut Value, path: &[String], value: Value) {
    let slot = path.iter().fold(config, |node, key| {
        if !node.is_object() {
            *node = Value::Object(Map::new());
        }
        let key = node.as_object().and_then(|fields| spelling(fields, key)).unwrap_or(key).clone();
        &mut node[key]
    });
    *slot = value;
}
