//! dsh's home folder: where things are, and the settings that the command follows.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{env, fs};

use medic_core::config::ActiveConfig;
use medic_core::config::profile::{Document, Profile};
use medic_core::config::settings::Settings;
use medic_core::text::Text;
use medic_store::history;
use medic_store::profiles::{self, PATCH_FILE};
use medic_store::state::StateFile;

#[derive(Debug, Clone)]
pub(crate) struct Home {
    root: PathBuf,
}

pub(crate) struct Preferences {
    /// The language that the user picked in dsh.
    pub(crate) locale: Option<String>,
    /// The plugin's settings, with those edited in the Web UI, for the user's own rules.
    pub(crate) settings: Settings,
    /// A warning for each settings file that couldn't be read.
    pub(crate) unreadable: Vec<Text>,
}

impl Home {
    /// `$DSH_HOME`, or else `~/.dsh`, read as dsh reads them.
    pub(crate) fn find() -> Self {
        let named = env::var_os("DSH_HOME").filter(|name| !name.to_string_lossy().trim().is_empty());
        let mut root = PathBuf::from(named.unwrap_or_else(|| "~/.dsh".into()));
        if let Ok(rest) = root.strip_prefix("~")
            && let Some(user_home) = env::home_dir()
        {
            root = user_home.join(rest);
        }
        Self { root: root.components().collect() }
    }

    /// `None` unless the folder has dsh's logs or our history.
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        let home = Self { root: folder.into() };
        if home.sessions().is_dir() || home.history().is_file() { Some(home) } else { None }
    }

    pub(crate) fn sessions(&self) -> PathBuf {
        self.root.join("sessions")
    }

    pub(crate) fn history(&self) -> PathBuf {
        history::path_in(&self.state_dir())
    }

    fn state_dir(&self) -> PathBuf {
        self.root.join("medic")
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn state_file(&self) -> StateFile {
        StateFile::in_dir(&self.state_dir())
    }

    /// Every profile with its name.
    /// If there is none yet, this gives one without a name, so that we still read the home's files.
    pub(crate) fn profiles(&self) -> Vec<(Option<String>, Profile)> {
        let folders = profiles::folders(&self.root);
        if folders.is_empty() {
            return vec![(None, profiles::read(&self.root, &self.root.join("profiles")))];
        }
        let name = |folder: &Path| folder.file_name().map(|name| name.to_string_lossy().into());
        folders.iter().map(|folder| (name(folder), profiles::read(&self.root, folder))).collect()
    }

    /// The profile in whose folder `dsh plugin exec` started the command.
    fn running_profile(&self) -> Option<PathBuf> {
        let (here, profiles) = (fs::canonicalize(".").ok()?, self.root.join("profiles").canonicalize().ok()?);
        (here.parent() == Some(&profiles)).then_some(here)
    }

    /// Resolves a path that the user typed.
    /// `dsh plugin exec` moves to the profile's folder, but `PWD` still names theirs.
    pub(crate) fn typed_path(&self, path: &Path) -> PathBuf {
        match env::var_os("PWD") {
            Some(users_folder) if self.running_profile().is_some() => Path::new(&users_folder).join(path),
            _ => path.into(),
        }
    }

    /// The patch files in order of priority: the home's, the running profile's, and then the others, newest first.
    fn patch_files(&self) -> Vec<PathBuf> {
        let (mut folders, running) = (profiles::folders(&self.root), self.running_profile());
        tiny_sort::stable::sort_by_key(&mut folders, |folder| {
            let is_running = running.as_deref().and_then(Path::file_name) == folder.file_name();
            Reverse((is_running, folder.join(PATCH_FILE).metadata().and_then(|it| it.modified()).ok()))
        });
        std::iter::once(&self.root).chain(&folders).map(|folder| folder.join(PATCH_FILE)).collect()
    }

    /// A file that can't be read doesn't stop the command, because people often run it when dsh is broken.
    pub(crate) fn preferences(&self) -> Preferences {
        let patches: Vec<_> = self.patch_files().iter().map(|file| profiles::read_patch(file)).collect();
        let dsh_settings = profiles::read_settings(&self.root);
        let config_of = |id: &str| patches.iter().find_map(|patch| patch.config_of(id));
        let locale = config_of("locale").unwrap_or(&dsh_settings.value()["locale"]);
        let mistakes = patches.iter().chain([&dsh_settings]).filter_map(Document::mistake);
        let mut unreadable: Vec<_> = mistakes.map(|mistake| mistake.line()).collect();
        let state = self.state_file();
        let saved = state.read().inspect_err(|error| unreadable.push(state.advice(error))).unwrap_or_default();
        let config = config_of("medic").cloned().unwrap_or_default();
        let active = ActiveConfig { config, saved, ..ActiveConfig::default() };
        Preferences {
            locale: locale["preference"].as_str().map(String::from),
            settings: active.settings().0,
            unreadable,
        }
    }
}
