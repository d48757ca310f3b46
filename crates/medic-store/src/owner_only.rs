//! Lets only the owner read our folder and files, as dsh does for its own.
//! On Windows they inherit the home's access list.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;

/// Our files' names begin with one of these. SQLite's `-wal` and `-shm` files and the lock are among them.
#[cfg(unix)]
const OUR_FILES: [&str; 2] = ["history.db", "state."];

/// Creates the folder that holds `file`, and removes the access for other users that an earlier version gave.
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
