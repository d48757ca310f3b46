//! Finds mistakes in the settings that dsh doesn't report, each with its file and the likely correction.
//!
//! A false alarm teaches people to ignore the real ones, so we report nothing where we can't be sure.

mod codes;
mod files;
mod mistake;
mod names;
mod rows;
mod settings;
#[cfg(test)]
mod tests;
mod windows;

use crate::config::ActiveConfig;
use crate::config::profile::{Document, Profile};
pub use mistake::{Mistake, MistakeKind};
pub use windows::small_windows;

pub use crate::config::dsh::ProviderList;

/// The mistakes in a profile's files and in the settings in force.
pub fn find(profile: &Profile, active: &ActiveConfig, providers: ProviderList) -> Vec<Mistake> {
    let mut mistakes: Vec<_> = profile.documents().filter_map(Document::mistake).collect();
    mistakes.extend(rows::mistakes(profile));
    if profile.may_run_medic() {
        mistakes.extend(settings::mistakes(profile, active, providers));
    }
    // A policy that we wrote only repeats our own codes, which are checked above.
    for provider in active.dsh.providers.iter().filter(|provider| !active.is_persisted(provider)) {
        mistakes.extend(codes::in_policy(provider, profile.file_of(provider)));
    }
    mistakes
}
