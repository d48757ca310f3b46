//! The edits made on the page, listed so that the user sees what they would lose by discarding them.

use medic_core::config::settings::{Route, Rule};
use medic_core::config::{ActiveConfig, words};
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::as_yaml;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

/// One setting that was changed on the page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct EditView {
    /// Its dotted path.
    pub key: String,
    /// Its value, with one line for each entry of a list.
    pub values: Vec<Text>,
}

fn rule_line(rule: &Rule) -> Text {
    let (words, provider) = (&rule.text, rule.provider.as_ref().map(|id| format!(" ({id})")).unwrap_or_default());
    text!("“{words}”{provider} → {cause}", "“{words}”{provider} → {cause}", cause = rule.cause.title())
}

fn rule_lines(active: &ActiveConfig) -> Vec<Text> {
    let edits = active.rule_edits();
    let removal = |rule| text!("Removed: {rule}", "已删除：{rule}", rule = rule_line(rule));
    let lines: Vec<_> = edits.made.iter().map(rule_line).chain(edits.removed.iter().map(removal)).collect();
    if lines.is_empty() { vec![text!("Their order", "规则的顺序")] } else { lines }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a time is a positive timer")]
fn value_lines(key: &str, value: &Value) -> Vec<Text> {
    if let Ok(routes) = serde_json::from_value::<Vec<Route>>(value.clone())
        && !routes.is_empty()
    {
        return routes.iter().map(|route| Text::same(route.to_string())).collect();
    }
    vec![match value {
        Value::Null => text!("Inherited", "继承"),
        Value::Bool(true) => text!("On", "开"),
        Value::Bool(false) => text!("Off", "关"),
        Value::Array(items) if items.is_empty() => text!("None", "无"),
        Value::Number(ms) if key.ends_with("Ms") => words::span(ms.as_f64().unwrap_or_default() as u64),
        other => Text::same(as_yaml(other)),
    }]
}

pub(crate) fn edits(active: &ActiveConfig) -> Vec<EditView> {
    let view = |(path, value): (&[String], &Value)| {
        let key = path.join(".");
        EditView { values: if key == "rules" { rule_lines(active) } else { value_lines(&key, value) }, key }
    };
    active.edited_values().map(view).collect()
}
