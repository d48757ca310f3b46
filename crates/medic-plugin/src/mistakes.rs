//! Finds the mistakes in the settings of the profile that dsh runs.

use std::path::PathBuf;

use medic_core::config::ActiveConfig;
use medic_core::config::profile::Profile;
use medic_core::mistakes::{self, Mistake, ProviderList};
use medic_core::text::Text;
use medic_store::profiles;

/// The profile that dsh runs, and the mistakes in it that the terminal has shown.
pub(crate) struct RunningProfile {
    home: PathBuf,
    folder: PathBuf,
    /// Read before dsh has loaded. dsh 0.2 moves `settings.yaml` as it loads, and for a moment no file has its providers.
    at_start: Profile,
    shown: Vec<Mistake>,
}

impl RunningProfile {
    pub(crate) fn read(home: PathBuf, folder: PathBuf) -> Self {
        Self { at_start: profiles::read(&home, &folder), home, folder, shown: Vec::new() }
    }

    /// The profile's files as they are now.
    pub(crate) fn current_files(&self) -> Profile {
        profiles::read(&self.home, &self.folder)
    }

    /// The mistakes in the files as they are now.
    pub(crate) fn current_mistakes(&self, active: &ActiveConfig) -> Vec<Mistake> {
        mistakes::find(&self.current_files(), active, ProviderList::Complete)
    }

    /// The mistakes that are certain as soon as dsh has loaded.
    pub(crate) fn lines_at_start(&mut self, active: &ActiveConfig, has_other_plugins: bool) -> Vec<Text> {
        // dsh may not have registered all the providers in the files yet, so we count them as present.
        let mut active = active.clone();
        let mut expected = self.at_start.dsh_settings().providers;
        expected.retain(|provider| active.dsh.provider(&provider.id).is_none() && !provider.user.is_null());
        active.dsh.providers.extend(expected);
        let list = if has_other_plugins { ProviderList::Partial } else { self.at_start.provider_list() };
        self.new_lines(&active, list)
    }

    /// The other mistakes, once every provider has had time to register.
    pub(crate) fn remaining_lines(&mut self, active: &ActiveConfig) -> Vec<Text> {
        self.new_lines(active, ProviderList::Complete)
    }

    fn new_lines(&mut self, active: &ActiveConfig, list: ProviderList) -> Vec<Text> {
        let mut lines = Vec::new();
        for mistake in mistakes::find(&self.at_start, active, list) {
            let was_shown = self.shown.iter().any(|it| it.file == mistake.file && it.problem == mistake.problem);
            if !was_shown && !mistake.kind.is_warning() {
                lines.push(mistake.line());
                self.shown.push(mistake);
            }
        }
        lines
    }
}
