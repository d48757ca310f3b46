//! Finds the logs under a folder, and which of them make up a conversation.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rayon::prelude::*;

use super::error::Error;
use super::header::Header;
use super::reader::Reader;

/// From a dsh home down to its logs: `sessions/<project>/<session>/`.
const MAX_DEPTH: u32 = 3;
/// Some file systems keep times only to the nearest two seconds.
const FILE_TIME_SLACK_MS: u64 = 2000;
const SUFFIXES: [&str; 3] = [".jsonl", ".jsonl.zstd", ".jsonl.zst"];

/// A log that hasn't been opened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its size on disk.
    pub bytes: u64,
    modified_ms: u64,
}

impl LogFile {
    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        let since_epoch = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let modified_ms =
            since_epoch.and_then(|since_epoch| since_epoch.as_millis().try_into().ok()).unwrap_or(u64::MAX);
        Self { path, bytes: metadata.len(), modified_ms }
    }

    /// The log at a path.
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::new(path.into(), &path.metadata()?))
    }

    /// Whether the file was written late enough to hold an event of this time or later.
    pub fn was_written_since(&self, at_ms: u64) -> bool {
        self.modified_ms.saturating_add(FILE_TIME_SLACK_MS) >= at_ms
    }

    /// The name of its folder, which in dsh's layout is the session's id.
    pub fn folder_name(&self) -> &str {
        self.path.parent().and_then(Path::file_name).and_then(OsStr::to_str).unwrap_or_default()
    }

    /// Whether it has one of the names that dsh gives to logs.
    pub fn has_dsh_name(&self) -> bool {
        self.path.file_name().and_then(OsStr::to_str).and_then(stem).and_then(format_in_name).is_some()
    }
}

fn stem(name: &str) -> Option<&str> {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))
}

fn format_in_name(stem: &str) -> Option<u32> {
    if stem == "session" { Some(0) } else { stem.strip_prefix("session.v")?.parse().ok() }
}

/// The logs under a folder.
#[derive(Debug, Default)]
pub struct Catalog {
    /// The logs, most recently written first.
    pub files: Vec<LogFile>,
    /// The folders that couldn't be listed.
    pub unlisted: Vec<(PathBuf, Error)>,
}

impl Catalog {
    /// Lists a folder. One that doesn't exist has no logs.
    pub fn of(folder: &Path) -> Self {
        let mut catalog = Self::walk(folder, MAX_DEPTH);
        tiny_sort::unstable::sort_by(&mut catalog.files, |a, b| {
            (b.modified_ms, &b.path).cmp(&(a.modified_ms, &a.path))
        });
        catalog
    }

    /// A catalog of one log.
    pub fn only(file: &LogFile) -> Self {
        Self { files: vec![file.clone()], unlisted: Vec::new() }
    }

    fn walk(folder: &Path, depth: u32) -> Self {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries.flatten(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::default(),
            Err(error) => return Self { files: Vec::new(), unlisted: vec![(folder.into(), error.into())] },
        };
        let is_folder = |entry: &DirEntry| {
            entry.file_type().is_ok_and(|it| it.is_dir() || it.is_symlink() && entry.path().is_dir())
        };
        let (folders, others): (Vec<_>, Vec<_>) = entries.partition(is_folder);
        let here = Self { files: current_logs(&others), unlisted: Vec::new() };
        if depth == 0 || folders.is_empty() {
            return here;
        }
        let below = folders.par_iter().map(|entry| Self::walk(&entry.path(), depth - 1));
        here.join(below.reduce(Self::default, Self::join))
    }

    fn join(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.unlisted.extend(other.unlisted);
        self
    }

    /// The log of the session that the user talked to, above a subagent at any depth.
    pub fn root_of(&self, file: &LogFile, header: Header) -> (LogFile, Header) {
        let mut root = (file.clone(), header);
        let (mut seen, mut reader) = (HashSet::new(), Reader::default());
        while let Some(parent) = root.1.delegated_by() {
            // Damaged logs can name each other as parents.
            if !seen.insert(parent.to_owned()) {
                break;
            }
            // dsh names a log's folder after the session. If the user has moved the log, only its header has the id.
            let (named, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|file| file.folder_name() == parent);
            let mut headers =
                named.into_iter().chain(others).filter_map(|file| Some((file, reader.header(&file.path).ok()?)));
            let Some((file, header)) = headers.find(|(_, header)| header.id == parent) else { break };
            root = (file.clone(), header);
        }
        root
    }

    /// The logs and ids of a session's subagents, at any depth.
    pub fn subagents_of(&self, session: &Header) -> Vec<(&LogFile, String)> {
        let later = self.files.par_iter().filter(|file| file.was_written_since(session.created_at));
        let headers = later.map_init(Reader::default, |reader, file| Some((file, reader.header(&file.path).ok()?)));
        let mut candidates: Vec<_> = headers.flatten().filter(|(_, header)| header.delegated_by().is_some()).collect();
        let (mut known_ids, mut files) = (HashSet::from([session.id.clone()]), Vec::new());
        loop {
            let is_child = |header: &Header| header.delegated_by().is_some_and(|parent| known_ids.contains(parent));
            let children: Vec<_> = candidates.extract_if(.., |(_, header)| is_child(header)).collect();
            if children.is_empty() {
                return files;
            }
            let children = children.into_iter().map(|(file, header)| (file, header.id));
            files.extend(children.filter(|(_, id)| known_ids.insert(id.clone())));
        }
    }
}

/// The logs in one folder. When dsh upgrades a log it keeps the old file, so we take only the newest format.
fn current_logs(entries: &[DirEntry]) -> Vec<LogFile> {
    let logs = entries.iter().filter_map(|entry| {
        let format = format_in_name(stem(entry.file_name().to_str()?)?);
        // The entry's own metadata is quicker to get, but doesn't follow a link.
        let metadata = match entry.metadata() {
            Ok(metadata) if metadata.is_file() => metadata,
            _ => entry.path().metadata().ok()?,
        };
        metadata.is_file().then(|| (format, LogFile::new(entry.path(), &metadata)))
    });
    let (named_by_dsh, renamed): (Vec<_>, Vec<_>) = logs.partition(|(format, _)| format.is_some());
    let newest = named_by_dsh.into_iter().min_by_key(|(format, file)| Reverse((*format, file.modified_ms)));
    newest.into_iter().chain(renamed).map(|(_, file)| file).collect()
}
