//! Reads YAML as dsh does.
//! A plain `Value` would lose the `!!js` tag, so an expression would look like a setting's value.

use std::fmt;

use medic_core::config::profile::{EXPRESSION_KEY, Unreadable};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, json};
use serde_saphyr::{NonFiniteFloatPolicy, Tagged};

const EXPRESSION_TAG: &str = "tag:yaml.org,2002:js";

pub(super) fn parse(text: &str) -> Result<Value, Unreadable> {
    // For dsh, `no` and `on` are strings, and `.inf` makes only one setting invalid, not the file.
    let options =
        serde_saphyr::options! { strict_booleans: true, non_finite_float_policy: NonFiniteFloatPolicy::AsString };
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(Node(value)) => Ok(value),
        Err(error) => Err(Unreadable::Syntax { line: error.location().map_or(1, |location| location.line()) }),
    }
}

struct Node(Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Self)
    }
}

fn value_of(Tagged(Node(value), tag): Tagged<Node>) -> Value {
    if tag.as_deref() == Some(EXPRESSION_TAG) { json!({ EXPRESSION_KEY: value }) } else { value }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(value_of(item));
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, value)) = mapping.next_entry()? {
            fields.insert(key, value_of(value));
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_is_read_as_dsh_reads_it() {
        let cases = [
            ("", Value::Null),
            ("# only a comment\n", Value::Null),
            ("\u{feff}a: no\r\n\r\n7: [-1, 0.5, true, ~]\r\n", json!({ "a": "no", "7": [-1, 0.5, true, null] })),
            ("- a: !!js process.env.A ?? 3", json!([{ "a": { EXPRESSION_KEY: "process.env.A ?? 3" } }])),
            ("a: &x { b: 1 }\nc: *x", json!({ "a": { "b": 1 }, "c": { "b": 1 } })),
        ];
        for (text, expected) in cases {
            assert_eq!(parse(text), Ok(expected), "{text}");
        }
        assert_eq!(parse("a: 1\nb: 2\na: 3\n"), Err(Unreadable::Syntax { line: 3 }));
        assert!(parse("maxRetries: .inf").is_ok());
    }
}
