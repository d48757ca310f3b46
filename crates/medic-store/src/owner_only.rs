//! Keeps our folder and files from other users, as dsh keeps its own. On Windows they inherit the home's access list.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;

/// Our files' names begin with one of these. SQLite's `-wal` and `-shm` files and the lock are among them.
#[cfg(unix)]
const OUR_FILES: [&str; 2] = ["history.db", "state."];

/// Creates the folder that holds `file`, and closes what an earlier version left open to others.
pub(crate) fn prepare_folder_of(file: &Path) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    #[cfg(unix)]
    {
        restrict(folder);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if OUR_FILES.iter().any(|ours| entry.file_name().to_string_lossy().starts_with(ours)) {
                restrict(&entry.path());
            }
        }
    }
    Ok(())
}

/// Options for writing to a file that, if it is created, only its owner can read.
pub(crate) fn write_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Some file systems have no modes, and history is still worth keeping there, so a failure is ignored.
#[cfg(unix)]
fn restrict(path: &Path) {
    use std::os::unix::fs::PermissionsExt;

    let Ok(mode) = fs::metadata(path).map(|it| it.permissions().mode()) else { return };
    if mode & 0o077 != 0 {
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700));
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::history::{History, path_in};
    use crate::state::StateFile;

    #[test]
    fn new_files_and_those_of_an_earlier_version_are_the_owners_alone() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("medic");
        let _history = History::open(&path_in(&folder)).unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let modes = |files: &[&str]| (mode(&folder), files.iter().map(|it| mode(&folder.join(it))).collect::<Vec<_>>());
        let files = ["history.db", "history.db-wal", "history.db-shm", "state.json", "state.lock", "state.tmp"];
        assert_eq!(modes(&files[..3]), (0o700, vec![0o600; 3]));
        StateFile::in_dir(&folder).update(|_| ()).unwrap();
        assert_eq!(modes(&files[..5]), (0o700, vec![0o600; 5]));

        fs::write(folder.join("state.tmp"), "").unwrap();
        for file in files {
            fs::set_permissions(folder.join(file), fs::Permissions::from_mode(0o644)).unwrap();
        }
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        History::open(&path_in(&folder)).unwrap();
        assert_eq!(modes(&files), (0o700, vec![0o600; 6]));
    }
}
