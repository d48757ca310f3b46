//! One mistake in the settings, and its kinds.

use serde::Serialize;
use ts_rs::TS;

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
    pub(super) fn new(kind: MistakeKind, file: &str, problem: Text, fix: Text) -> Self {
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
