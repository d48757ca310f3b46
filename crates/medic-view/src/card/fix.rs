//! A fix as a card shows it.

use medic_core::config::change::{FixState, fix_status};
use medic_core::config::words::span;
use medic_core::config::{ActiveConfig, Fix};
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::{Change, Scope, as_yaml};
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

/// One change, as a card shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct FixLine {
    /// The setting.
    pub key: String,
    /// Its value before.
    pub from: Text,
    /// Its value after.
    pub to: Text,
}

/// A fix, as a card shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct FixView {
    /// What to send back to apply it.
    pub fix: Fix,
    /// Whether it has been applied.
    pub state: FixState,
    /// Its changes.
    pub lines: Vec<FixLine>,
}

fn line(change: &Change) -> FixLine {
    let show = |value: &Value| match value.as_u64() {
        Some(ms) if change.scope != Scope::Model => span(ms),
        _ => Text::same(as_yaml(value)),
    };
    FixLine {
        key: change.key.clone(),
        from: change.from.as_ref().map_or_else(|| text!("not set", "未设置"), show),
        to: show(&change.to),
    }
}

pub(super) fn fix_view(active: &ActiveConfig, fix: Fix) -> Option<FixView> {
    let (fix, state) = fix_status(active, fix)?;
    Some(FixView { lines: fix.changes.iter().map(line).collect(), fix, state })
}
