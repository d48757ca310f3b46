//! The `fix` line: the setting or action that ends the failure. Start reading at `choose`.

mod advice;
mod choose;
mod compaction;
mod own_row;
mod own_settings;
mod permanent;
mod preset_row;
mod sentences;
mod snippet;
#[cfg(test)]
mod tests;
mod timers;
mod tokens;
mod tools;
mod usual;

pub(super) use advice::Advice;
pub use advice::snippets_for;
pub(super) use choose::choose;
pub(super) use compaction::raise_summary_cap;
pub(crate) use compaction::suggest_lower_headroom;
pub use own_settings::suggest_unattended;
pub use permanent::make_permanent;
pub(super) use sentences::shorten;
pub(super) use tools::raise_tool_limit;
