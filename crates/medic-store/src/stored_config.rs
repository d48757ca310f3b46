//! The settings in force, together with the state file that stores our part of them.

use std::path::Path;

use medic_core::config::ActiveConfig;
use medic_core::text::Text;
use serde_json::Value;

use crate::state::StateFile;

/// A clone can make a change on another thread. The original then sees it after [`StoredConfig::reload`].
#[derive(Debug, Clone)]
pub struct StoredConfig {
    /// The settings as they were last read.
    pub active: ActiveConfig,
    file: StateFile,
}

impl StoredConfig {
    /// Takes the plugin's config from YAML. Touches nothing on disk.
    pub fn new(config: Value, state_dir: &Path) -> Self {
        Self { active: ActiveConfig { config, ..ActiveConfig::default() }, file: StateFile::in_dir(state_dir) }
    }

    /// Reads the state file, which other dsh processes write too. If it can't be read, the last copy stays in force.
    pub fn reload(&mut self) {
        match self.file.read() {
            Ok(saved) => (self.active.saved, self.active.trouble) = (saved, None),
            Err(error) => self.active.trouble = Some(self.file.advice(&error)),
        }
    }

    /// Runs `step` and stores what it changed. This may wait for another process's lock on the file.
    pub fn change<T>(&self, step: impl Fn(&mut ActiveConfig) -> T) -> Result<T, Text> {
        let mut active = self.active.clone();
        let result = step(&mut active);
        // Most steps change nothing, and those take no lock.
        if active.saved == self.active.saved {
            return Ok(result);
        }
        // Another process may have changed the file meanwhile, so the step runs again on what is there now.
        let stored = self.file.update(|saved| {
            active.saved.clone_from(saved);
            let result = step(&mut active);
            saved.clone_from(&active.saved);
            result
        });
        stored.map_err(|error| self.file.advice(&error))
    }
}
