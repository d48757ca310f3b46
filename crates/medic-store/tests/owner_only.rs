//! Other users can't read our files.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use medic_store::history::{History, path_in};
use medic_store::state::StateFile;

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
