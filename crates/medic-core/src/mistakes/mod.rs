//! Mistakes in the settings that dsh passes over in silence, each with its file and the likely correction.
//!
//! A false alarm teaches people to ignore the rest, so where the answer can't be known, nothing is said.

mod codes;
mod names;
mod providers;
mod rows;
mod settings;
#[cfg(test)]
mod tests;
mod windows;

pub use codes::code_meant;
use serde::Serialize;
use ts_rs::TS;
pub use windows::small_windows;

use crate::config::ActiveConfig;
use crate::config::profile::{Document, Profile};
use crate::redact::printable;
use crate::text;
use crate::text::Text;

/// What kind of thing is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum MistakeKind {
    /// A file can't be read or parsed.
    UnreadableFile,
    /// Keys stand beside `config` instead of under it.
    KeysOutsideConfig,
    /// Our row has the package's name for its id.
    WrongRowId,
    /// One `medic` row replaces another.
    DuplicateRow,
    /// A row of an older plugin that is no longer installed.
    LeftoverRow,
    /// One of our settings was not accepted.
    InvalidSetting,
    /// A setting names a provider that doesn't exist.
    UnknownProvider,
    /// A setting names a model that its provider doesn't have.
    UnknownModel,
    /// A retry code that no failure has.
    UnknownCode,
    /// A warning: the provider looks misspelt, but another plugin may add it.
    DoubtfulProvider,
    /// A warning: one timer makes another pointless.
    PointlessTimer,
    /// A warning: a model's context window is too small for dsh.
    SmallWindow,
}

impl MistakeKind {
    /// Whether the settings may be as the user wants them.
    pub fn is_warning(self) -> bool {
        matches!(self, Self::DoubtfulProvider | Self::PointlessTimer | Self::SmallWindow)
    }
}

/// One thing that is wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Mistake {
    /// Its kind.
    pub kind: MistakeKind,
    /// The file that holds it.
    pub file: String,
    /// What is wrong.
    pub problem: Text,
    /// The likely correction. It is absent when `problem` already gives it.
    pub fix: Option<Text>,
}

impl Mistake {
    pub(crate) fn new(kind: MistakeKind, file: &str, problem: Text, fix: Text) -> Self {
        Self { kind, file: file.into(), problem, fix: Some(fix) }
    }

    /// The problem and its correction.
    pub fn message(&self) -> Text {
        self.fix.as_ref().map_or_else(|| self.problem.clone(), |fix| self.problem.then(fix))
    }

    /// The message and the file, for a terminal.
    pub fn line(&self) -> Text {
        let file = printable(&self.file);
        self.message().then(&text!("(in {file})", "（位于 {file}）"))
    }
}

/// Whether dsh may have providers besides those that we see.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderList {
    /// We see them all.
    Complete,
    /// Another plugin may add some.
    Partial,
}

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
