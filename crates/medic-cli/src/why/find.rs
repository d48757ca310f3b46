//! Finds the conversation that `why` shows.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use medic_core::record::Place;
use medic_store::history::History;
use medic_store::logs::{Catalog, Header, LogFile, Reader};

use super::scope::Selector;
use crate::display::safe_argument;
use crate::error::Error;
use crate::scan::Scan;

/// We prefer a lost turn to a failure that came up to this much later. Without the limit, a turn that was lost months
/// ago would hide today's failures, and we would have to read every log.
pub(super) const LOST_TURN_PREFERRED_MS: u64 = 24 * 3_600_000;

/// A session and its subagents.
pub(super) struct Conversation {
    pub(super) id: String,
    /// The session that the user talked to, which is `id` unless a subagent was named.
    pub(super) root: String,
    pub(super) files: Vec<LogFile>,
    sessions: HashSet<String>,
}

impl Conversation {
    /// A conversation that is in history, but whose logs are gone.
    fn without_logs(id: String) -> Self {
        Self { root: id.clone(), id, files: Vec::new(), sessions: HashSet::new() }
    }

    fn of(catalog: &Catalog, file: LogFile, header: Header) -> Self {
        let subagents = catalog.subagents_of(&header);
        let (_, root) = catalog.root_of(&file, header.clone());
        let sessions = subagents.iter().map(|(_, id)| id.clone()).chain([header.id.clone()]).collect();
        let files = std::iter::once(file).chain(subagents.into_iter().map(|(file, _)| file.clone())).collect();
        Self { id: header.id, root: root.id, files, sessions }
    }

    /// Whether a session under `root` is part of it.
    pub(super) fn includes(&self, session: &str) -> bool {
        self.id == self.root || self.sessions.contains(session)
    }
}

/// `None` when no conversation had a failure.
pub(super) fn conversation(
    scan: &Scan,
    history: Option<&History>,
    selector: Selector,
) -> Result<Option<Conversation>, Error> {
    match selector {
        Selector::Latest { use_history: true } => Ok(latest(scan, history)),
        Selector::Latest { use_history: false } => Ok(latest(scan, None)),
        Selector::IdPrefix(name) => {
            let id = complete_id(scan, history, name)?;
            match log_of(scan, &id) {
                Some(file) => in_file(scan, file.clone()).map(Some),
                None => Ok(Some(Conversation::without_logs(id))),
            }
        }
        Selector::File(file) => in_file(scan, file).map(Some),
    }
}

fn log_of<'a>(scan: &'a Scan, id: &str) -> Option<&'a LogFile> {
    scan.catalog.files.iter().find(|file| file.folder_name() == id)
}

fn in_file(scan: &Scan, file: LogFile) -> Result<Conversation, Error> {
    let header = Reader::default().header(&file.path).map_err(|error| Error::Log(file.path.clone(), error))?;
    Ok(Conversation::of(&scan.catalog, file, header))
}

/// Finds the whole id from its start, which may be typed with or without `session=` and `session-`.
fn complete_id(scan: &Scan, history: Option<&History>, name: String) -> Result<String, Error> {
    let typed = name.trim().trim_start_matches("session=").to_lowercase();
    let in_history = scan.query_history(history, History::troubled_sessions);
    let known = scan.catalog.files.iter().map(LogFile::folder_name).chain(in_history.iter().map(String::as_str));
    let begins = |id: &str| id.starts_with(&typed) || id.trim_start_matches("session-").starts_with(&typed);
    let ids: BTreeSet<_> = known.filter(|id| begins(&id.to_lowercase())).collect();
    match ids.iter().find(|id| ids.len() == 1 || id.eq_ignore_ascii_case(&typed)) {
        Some(id) => Ok((*id).into()),
        None if ids.is_empty() => Err(Error::NoSuchSession { name: safe_argument(&name), searched: scan.searched() }),
        None => Err(Error::AmbiguousSession { name, ids: ids.into_iter().map(String::from).collect() }),
    }
}

/// A failure or a lost turn that `why` might show.
struct Candidate<'a> {
    at_ms: u64,
    is_lost_turn: bool,
    found_in: FoundIn<'a>,
}

enum FoundIn<'a> {
    History { conversation: String },
    Log(&'a LogFile, Header),
}

impl Candidate<'_> {
    fn in_history(place: Place, is_lost_turn: bool) -> Self {
        Self { at_ms: place.at_ms, is_lost_turn, found_in: FoundIn::History { conversation: place.conversation } }
    }

    /// The candidate with the highest rank wins.
    fn rank(&self) -> u64 {
        self.at_ms.saturating_add(if self.is_lost_turn { LOST_TURN_PREFERRED_MS } else { 0 })
    }

    fn path(&self) -> Option<&Path> {
        if let FoundIn::Log(file, _) = self.found_in { Some(&file.path) } else { None }
    }
}

/// Reads the logs, newest first, and stops when the rest are too old to beat the best candidate.
fn latest(scan: &Scan, history: Option<&History>) -> Option<Conversation> {
    let failure = scan.query_history(history, |history| history.latest_failures(0)).into_iter().next();
    let lost = scan.query_history(history, History::latest_lost_turn);
    let from_history = [
        failure.map(|it| Candidate::in_history(it.place, false)),
        lost.map(|it| Candidate::in_history(it.place, true)),
    ];
    let best_rank = AtomicU64::new(from_history.iter().flatten().map(Candidate::rank).max().unwrap_or(0));
    let may_outrank = |file: &&LogFile| {
        file.was_written_since(best_rank.load(Ordering::Relaxed).saturating_sub(LOST_TURN_PREFERRED_MS))
    };
    let from_logs =
        scan.fold(scan.catalog.files.iter().take_while(may_outrank), |candidates: &mut Vec<_>, file, log| {
            let failure =
                log.attempts.iter().rfind(|attempt| attempt.fault.is_some()).map(|attempt| (attempt.at_ms, false));
            let lost = log.turns.iter().rfind(|turn| turn.state.is_lost()).map(|turn| (turn.at_ms, true));
            for (at_ms, is_lost_turn) in failure.into_iter().chain(lost) {
                let candidate = Candidate { at_ms, is_lost_turn, found_in: FoundIn::Log(file, log.header.clone()) };
                best_rank.fetch_max(candidate.rank(), Ordering::Relaxed);
                candidates.push(candidate);
            }
        });
    let candidates = from_history.into_iter().flatten().chain(from_logs.into_iter().flatten());
    match candidates.max_by(|a, b| (a.rank(), a.path()).cmp(&(b.rank(), b.path())))?.found_in {
        FoundIn::Log(file, header) => {
            let (file, header) = scan.catalog.root_of(file, header);
            Some(Conversation::of(&scan.catalog, file, header))
        }
        FoundIn::History { conversation: id } => {
            let with_logs = log_of(scan, &id).and_then(|file| in_file(scan, file.clone()).ok());
            Some(with_logs.unwrap_or_else(|| Conversation::without_logs(id)))
        }
    }
}
