//! A copy of dsh's settings file, taken before a write that may cost it its comments.
//!
//! dsh 0.2 writes a plugin's whole config anew, and dsh 0.1 a whole list. Either drops the comments inside.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::owner_only;

/// What may be comments. A `#` inside a quoted value is counted too, which is harmless since a write keeps it.
fn comments(yaml: &str) -> Vec<&str> {
    let start = |line: &str| if line.starts_with('#') { Some(0) } else { line.find(" #").or_else(|| line.find("\t#")) };
    yaml.lines().filter_map(|line| Some(line[start(line)?..].trim())).collect()
}

/// The copy lies beside the file, since it may hold keys and our own folder holds none.
#[derive(Debug)]
pub struct SettingsCopy {
    original: PathBuf,
    path: PathBuf,
    contents: String,
}

impl SettingsCopy {
    /// Copies the file if it has comments. An earlier copy is never overwritten.
    pub fn take(original: &Path) -> io::Result<Option<Self>> {
        // If the file can't be read, dsh can't rewrite it either.
        let contents = fs::read_to_string(original).unwrap_or_default();
        if comments(&contents).is_empty() {
            return Ok(None);
        }
        let mut number = 1;
        loop {
            let mut name = original.as_os_str().to_owned();
            name.push(format!(".medic-{number}.bak"));
            match owner_only::write_options().create_new(true).open(&name) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                opened => {
                    opened?.write_all(contents.as_bytes())?;
                    return Ok(Some(Self { original: original.into(), path: name.into(), contents }));
                }
            }
        }
    }

    /// After the write: gives the copy's path if the file has lost a comment, and otherwise deletes the copy.
    pub fn keep_if_needed(self) -> Option<PathBuf> {
        let now = fs::read_to_string(&self.original).unwrap_or_default();
        let (before, after) = (comments(&self.contents), comments(&now));
        if after.len() < before.len() || before.iter().any(|comment| !after.contains(comment)) {
            return Some(self.path);
        }
        // A spare copy does no harm.
        let _ = fs::remove_file(&self.path);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_stays_only_if_a_comment_was_lost() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("a.yml");
        let cases = [
            ("a: 1", "a: 2", None),
            ("# top\na: 1", "# top\na: 2", None),
            ("# top\na: 1 # why", "# top\na: 2", Some("a.yml.medic-1.bak")),
            ("a: 1 # same\nb: 1 # same", "a: 1 # same\nb: 2", Some("a.yml.medic-2.bak")),
        ];
        for (before, after, name) in cases {
            fs::write(&file, before).unwrap();
            let copy = SettingsCopy::take(&file).unwrap();
            fs::write(&file, after).unwrap();
            let kept = copy.and_then(SettingsCopy::keep_if_needed);
            assert_eq!(kept, name.map(|name| dir.path().join(name)));
            assert!(kept.is_none_or(|path| fs::read_to_string(path).unwrap() == before));
        }
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 3);
    }
}
