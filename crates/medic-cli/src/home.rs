//! dsh's home folder: where things are, and the settings that the command follows.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{env, fs};

use medic_core::config::ActiveConfig;
use medic_core::config::settings::Settings;
use medic_store::history;
use medic_store::state::StateFile;
use serde_json::Value;

const PATCH_FILE: &str = "cordis.patch.yml";

#[derive(Debug, Clone)]
pub(crate) struct Home {
    root: PathBuf,
}

pub(crate) struct Preferences {
    /// The language that the user picked in dsh.
    pub(crate) locale: Option<String>,
    /// The plugin's settings, with those edited in the Web UI, for the user's own rules.
    pub(crate) settings: Settings,
}

impl Home {
    /// `$DSH_HOME`, or else `~/.dsh`, read as dsh reads them.
    pub(crate) fn find() -> Self {
        let named = env::var_os("DSH_HOME").filter(|name| !name.to_string_lossy().trim().is_empty());
        let root = PathBuf::from(named.unwrap_or_else(|| "~/.dsh".into()));
        let in_user_home = root.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
        Self { root: in_user_home.unwrap_or(root).components().collect() }
    }

    /// The home that a folder is, if it is one.
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        Some(Self { root: folder.into() }).filter(|home| home.sessions().is_dir() || home.history().is_file())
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

    /// The profile in whose folder `dsh plugin exec` started the command.
    fn running_profile(&self) -> Option<PathBuf> {
        let (here, profiles) = (fs::canonicalize(".").ok()?, self.root.join("profiles").canonicalize().ok()?);
        (here.parent() == Some(&profiles)).then_some(here)
    }

    /// A path as the user meant it. `dsh plugin exec` changes folder, but the shell's `PWD` still names theirs.
    pub(crate) fn typed_path(&self, path: &Path) -> PathBuf {
        let typed_in = env::var_os("PWD").filter(|_| self.running_profile().is_some());
        typed_in.map_or_else(|| path.into(), |folder| Path::new(&folder).join(path))
    }

    /// The patch files, the one with the last word first: the home's, then the running profile's, then the newest.
    fn patch_files(&self) -> Vec<PathBuf> {
        let profiles = fs::read_dir(self.root.join("profiles")).into_iter().flatten().flatten();
        let mut files: Vec<_> = profiles.map(|profile| profile.path().join(PATCH_FILE)).collect();
        files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));
        let first = [Some(self.root.clone()), self.running_profile()].into_iter().flatten();
        first.map(|folder| folder.join(PATCH_FILE)).chain(files).collect()
    }

    /// A file that can't be read is passed over: dsh itself reports those, and a broken dsh is when people come here.
    pub(crate) fn preferences(&self) -> Preferences {
        let read = |file: &PathBuf| serde_saphyr::from_str::<Value>(&fs::read_to_string(file).ok()?).ok();
        let patches: Vec<_> = self.patch_files().iter().filter_map(read).collect();
        let config_of = |id: &str| {
            let mut rows = patches.iter().filter_map(Value::as_array).flat_map(|rows| rows.iter().rev());
            rows.find_map(|row| row.get("config").filter(|_| row["id"] == id).cloned())
        };
        let locale = config_of("locale").or_else(|| Some(read(&self.root.join("settings.yaml"))?["locale"].clone()));
        let saved = StateFile::in_dir(&self.state_dir()).read().unwrap_or_default();
        let active = ActiveConfig { config: config_of("medic").unwrap_or_default(), saved, ..ActiveConfig::default() };
        Preferences {
            locale: locale.and_then(|locale| Some(locale["preference"].as_str()?.into())),
            settings: active.settings().0,
        }
    }
}
