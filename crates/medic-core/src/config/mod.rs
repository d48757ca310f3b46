//! The settings in force: the plugin's own, and dsh's.

pub mod host;
pub mod policy;
pub mod settings;
