//! Mistakes in the settings, for the terminal at dsh's start and for the page.

use std::path::PathBuf;

use medic_core::config::ActiveConfig;
use medic_core::config::profile::Profile;
use medic_core::mistakes::{self, Mistake, ProviderList};
use medic_store::profiles;
use napi_derive::napi;

use crate::Medic;

/// The profile that dsh runs, and what has been said of it.
pub(crate) struct RunningProfile {
    home: PathBuf,
    folder: PathBuf,
    /// Read before dsh has loaded, because dsh 0.2 then moves `settings.yaml`, and for a moment no file has its providers.
    at_start: Profile,
    said: Vec<Mistake>,
}

impl Medic {
    /// The profile's files as they stand now.
    pub(crate) fn current_profile(&self) -> Option<Profile> {
        self.profile.as_ref().map(|running| profiles::read(&running.home, &running.folder))
    }

    /// The mistakes as the files and dsh's providers stand now.
    pub(crate) fn current_mistakes(&self) -> Vec<Mistake> {
        let Some(running) = &self.profile else { return Vec::new() };
        mistakes::find(&profiles::read(&running.home, &running.folder), self.page.active(), ProviderList::Complete)
    }

    fn say_once(&mut self, found: Vec<Mistake>) {
        let Some(running) = &mut self.profile else { return };
        for mistake in found.into_iter().filter(|mistake| !mistake.kind.is_warning()) {
            if running.said.iter().all(|said| (&said.file, &said.problem) != (&mistake.file, &mistake.problem)) {
                self.engine.say(&mistake.line());
                running.said.push(mistake);
            }
        }
    }
}

#[napi]
impl Medic {
    /// Reads the files of the profile that dsh runs.
    #[napi(catch_unwind)]
    pub fn read_profile(&mut self, home: String, folder: String) {
        let (home, folder) = (PathBuf::from(home), PathBuf::from(folder));
        self.profile =
            Some(RunningProfile { at_start: profiles::read(&home, &folder), home, folder, said: Vec::new() });
    }

    /// Names the mistakes that are certain as soon as dsh has loaded. A provider in the files counts as on its way.
    #[napi(catch_unwind)]
    pub fn name_mistakes_at_start(&mut self, has_other_plugins: bool) {
        let Some(running) = &self.profile else { return };
        let mut active: ActiveConfig = self.page.active().clone();
        let mut expected = running.at_start.dsh_settings().providers;
        expected.retain(|provider| active.dsh.provider(&provider.id).is_none() && !provider.user.is_null());
        active.dsh.providers.extend(expected);
        let list = if has_other_plugins { ProviderList::Partial } else { running.at_start.provider_list() };
        self.say_once(mistakes::find(&running.at_start, &active, list));
    }

    /// Names the rest, once every provider has had time to register.
    #[napi(catch_unwind)]
    pub fn name_remaining_mistakes(&mut self) {
        let Some(running) = &self.profile else { return };
        self.say_once(mistakes::find(&running.at_start, self.page.active(), ProviderList::Complete));
    }
}
