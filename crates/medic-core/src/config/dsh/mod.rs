//! dsh's own settings: its providers, their timers, and the files that hold them.
//!
//! [`DshSettings`] comes from a running dsh (`snapshot`), or from a profile's files (`from_files`).

mod from_files;
mod provider;
mod settings;
mod snapshot;
#[cfg(test)]
pub(crate) mod tests;
mod timers;
mod version;

pub use from_files::ProviderList;
pub(crate) use from_files::{DEEPSEEK, PI_AI};
pub use provider::{Provider, is_local};
pub use settings::{DshSettings, Interface};
pub use snapshot::{DshSnapshot, Listing, Namespace};
pub use timers::{NODE_TIMER_MS, SDK_TIMER_MS, Timers, WATCHDOG_MS};
pub use version::{Files, VersionFacts};
