//! The state file: settings edited on the page, the policies that we wrote, and the fixes that can be undone.
//!
//! It is replaced whole, so readers need no lock. Writers take turns through a lock on a second file.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use medic_core::config::Saved;
use medic_core::text;
use medic_core::text::Text;
use serde::{Deserialize, Serialize};

use crate::owner_only;

const VERSION: u32 = 1;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_RETRY_PAUSE: Duration = Duration::from_millis(5);

/// Why the state file can't be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A later release wrote the file.
    #[error("it has format {found}, and this release reads up to {VERSION}")]
    Newer {
        /// The file's version.
        found: u32,
    },
    /// The file isn't what we write. The parser's message is left out, since it can quote the file.
    #[error("it is damaged at line {}", .0.line())]
    Corrupt(#[from] serde_json::Error),
    /// Another process won't let go of the lock.
    #[error("another process has locked it")]
    Locked,
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    #[serde(flatten)]
    saved: &'a Saved,
}

/// The state file in the plugin's state folder.
#[derive(Debug, Clone)]
pub struct StateFile {
    path: PathBuf,
}

impl StateFile {
    /// Touches nothing on disk.
    pub fn in_dir(state_dir: &Path) -> Self {
        Self { path: state_dir.join("state.json") }
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the file holds, which is nothing if it isn't there.
    pub fn read(&self) -> Result<Saved, Error> {
        let bytes = match fs::read(&self.path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Saved::default());
            }
            read => read?,
        };
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        match serde_json::from_slice::<Header>(json)?.version {
            found if found > VERSION => Err(Error::Newer { found }),
            _ => Ok(serde_json::from_slice(json)?),
        }
    }

    /// Reads, changes and stores the contents, with other writers shut out. A file that can't be read is left alone.
    pub fn update<T>(&self, change: impl FnOnce(&mut Saved) -> T) -> Result<T, Error> {
        let _lock = self.lock()?;
        let mut saved = self.read()?;
        let result = change(&mut saved);
        let draft_path = self.path.with_extension("tmp");
        let mut draft = owner_only::write_options().create(true).truncate(true).open(&draft_path)?;
        draft.write_all(&serde_json::to_vec_pretty(&Document { version: VERSION, saved: &saved })?)?;
        draft.sync_all()?;
        drop(draft);
        fs::rename(draft_path, &self.path)?;
        Ok(result)
    }

    /// The system releases the lock when the file is closed, so a killed process leaves none behind.
    fn lock(&self) -> Result<File, Error> {
        owner_only::prepare_folder_of(&self.path)?;
        let file = owner_only::write_options().create(true).truncate(false).open(self.path.with_extension("lock"))?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_PATIENCE => return Err(Error::Locked),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_PAUSE),
            }
        }
    }

    /// What went wrong, and what to do.
    pub fn advice(&self, error: &Error) -> Text {
        let remedy = match error {
            Error::Newer { .. } => text!("Update dsh-medic.", "请更新 dsh-medic。"),
            Error::Corrupt(_) => {
                text!("Repair it, or move it away to start afresh.", "请修复它，或把它移走以重新开始。")
            }
            Error::Locked => text!("Try again.", "请再试一次。"),
            Error::Io(_) => text!("Check the free space and permissions.", "请检查磁盘空间和权限。"),
        };
        let path = self.path.display();
        text!(
            "The settings saved from the Web page in {path} can't be used ({error}), and the file is left as it is.",
            "无法使用网页保存在 {path} 中的设置（{error}），文件保持原样。"
        )
        .then(&remedy)
    }
}

#[cfg(test)]
mod tests {
    use medic_core::config::ActiveConfig;
    use medic_core::config::change::{Action, plan};
    use serde_json::json;

    use super::*;

    fn add_rule(file: &StateFile, text: &str) -> Result<(), Error> {
        file.update(|saved| {
            let mut active = ActiveConfig { saved: saved.clone(), ..ActiveConfig::default() };
            plan(&mut active, &Action::AddRule { rule: json!({ "match": text, "cause": "auth" }) });
            *saved = active.saved;
        })
    }

    #[test]
    fn reading_creates_nothing() {
        let dir = tempfile::tempdir().unwrap();
        assert_eq!(StateFile::in_dir(&dir.path().join("medic")).read().unwrap(), Saved::default());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }

    #[test]
    fn the_rules_in_a_released_file_survive_a_change_to_the_config() {
        let dir = tempfile::tempdir().unwrap();
        let file = StateFile::in_dir(dir.path());
        let rule = |text| json!({ "match": text, "cause": "auth" });
        let edit = json!({ "path": ["rules"], "value": [rule("page"), rule("old")], "against": [rule("old")] });
        fs::write(&file.path, json!({ "version": 1, "edits": [edit], "ledger": {}, "fixes": [] }).to_string()).unwrap();
        let config = json!({ "rules": [rule("old"), rule("new")] });
        let active = ActiveConfig { saved: file.read().unwrap(), config, ..ActiveConfig::default() };
        assert_eq!(json!(active.settings().0.rules), json!(["page", "old", "new"].map(rule)));
    }

    #[test]
    fn writers_at_the_same_time_lose_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let file = &StateFile::in_dir(&dir.path().join("medic"));
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || add_rule(file, &format!("rule {writer}")).unwrap());
            }
        });
        assert_eq!(ActiveConfig { saved: file.read().unwrap(), ..ActiveConfig::default() }.settings().0.rules.len(), 8);
    }

    #[test]
    fn a_damaged_or_newer_file_is_explained_and_never_overwritten() {
        let cases = [
            ("{ \"version\": 1, \"edits\": [", "damaged at line 1"),
            ("", "damaged"),
            ("{ \"version\": 1,\n\"edits\": 7 }", "damaged at line 2"),
            ("{ \"version\": 2, \"edits\": 7 }", "Update dsh-medic"),
        ];
        for (contents, expected) in cases {
            let dir = tempfile::tempdir().unwrap();
            let file = StateFile::in_dir(dir.path());
            fs::write(&file.path, contents).unwrap();
            let advice = file.advice(&add_rule(&file, "x").unwrap_err()).en;
            assert!(advice.contains(expected), "{advice}");
            assert_eq!(fs::read_to_string(&file.path).unwrap(), contents);
        }
    }
}
