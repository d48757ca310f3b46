//! The settings in force: the plugin's own, and dsh's. [`ActiveConfig`] holds them, and [`change`] edits them.

mod active;
pub mod change;
pub(crate) mod codes;
pub mod dsh;
pub(crate) mod json;
pub mod policy;
pub mod profile;
mod rule_edits;
mod saved;
pub mod settings;
pub(crate) mod spelling;
pub mod words;

pub use active::ActiveConfig;
pub use rule_edits::RuleEdits;
pub use saved::{Fix, POLICY_KEY, Saved};
