//! Which conversation `why` is about.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use medic_core::record::Place;
use medic_store::history::History;
use medic_store::logs::{Catalog, Header, LogFile, Reader};

use crate::App;
use crate::error::Error;
use crate::home::Home;
use crate::output::echoed;
use crate::scan::Scan;

/// A lost turn is preferred to failures up to this much later. Without a bound, a turn that was lost months ago would
/// hide today's trouble, and every log would have to be read.
pub(super) const LOST_TURN_PREFERRED_MS: u64 = 24 * 3_600_000;

pub(super) enum Wanted {
    /// The conversation with the latest lost turn, or else the latest failure.
    /// History has a say only when the logs are its own home's.
    Latest {
        ask_history: bool,
    },
    IdPrefix(String),
    File(LogFile),
}

/// A session and its subagents.
pub(super) struct Conversation {
    pub(super) id: String,
    /// The session that the user talked to, which is `id` unless a subagent was named.
    pub(super) root: String,
    pub(super) files: Vec<LogFile>,
    sessions: HashSet<String>,
}

impl Conversation {
    /// One that only history remembers.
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

/// Where to look, and for what.
pub(super) fn scope(app: &App, target: Option<&OsStr>) -> Result<(Scan, Wanted), Error> {
    let whole = |home: &Home| Scan::new(home.sessions(), home.history(), app.out);
    let Some(target) = target else { return Ok((whole(&app.home), Wanted::Latest { ask_history: true })) };
    let path = app.home.typed_path(target.as_ref());
    if !path.exists() {
        return Ok((whole(&app.home), Wanted::IdPrefix(target.to_string_lossy().into())));
    }
    if let Some(home) = Home::at(&path) {
        return Ok((whole(&home), Wanted::Latest { ask_history: true }));
    }
    let path = std::path::absolute(&path).map_err(|error| Error::Read(path, error))?;
    let (catalog, wanted) = if path.is_dir() {
        let catalog = Catalog::of(&path);
        let own = catalog.files.iter().find(|file| file.has_dsh_name() && file.path.parent() == Some(&path));
        let wanted = own.cloned().map_or(Wanted::Latest { ask_history: false }, Wanted::File);
        (catalog, wanted)
    } else {
        (Catalog::default(), Wanted::File(LogFile::at(&path).map_err(|error| Error::Read(path.clone(), error))?))
    };
    let sessions = if let Wanted::File(file) = &wanted { sessions_folder(file) } else { None };
    let home = sessions.and_then(Path::parent).and_then(Home::at).unwrap_or_else(|| app.home.clone());
    let scan = match (sessions, &wanted) {
        (Some(sessions), _) => Scan::new(sessions.into(), home.history(), app.out),
        (None, Wanted::File(file)) if catalog.files.is_empty() => {
            Scan::over(Catalog::only(file), path, home.history(), app.out)
        }
        _ => Scan::over(catalog, path, home.history(), app.out),
    };
    Ok((scan, wanted))
}

/// The folder above `--<project>--/<session>/`, where a log lies in dsh's layout. Its subagents are under it too.
fn sessions_folder(file: &LogFile) -> Option<&Path> {
    let project = file.path.ancestors().nth(2)?;
    let name = project.file_name()?.to_str()?;
    project.parent().filter(|_| name.starts_with("--") || name == "_no-cwd")
}

/// `None` when no conversation had a failure.
pub(super) fn conversation(
    scan: &Scan,
    history: Option<&History>,
    wanted: Wanted,
) -> Result<Option<Conversation>, Error> {
    match wanted {
        Wanted::Latest { ask_history } => Ok(latest(scan, history.filter(|_| ask_history))),
        Wanted::IdPrefix(name) => {
            let id = complete_id(scan, history, name)?;
            log_of(scan, &id).map_or(Ok(Conversation::without_logs(id)), |file| in_file(scan, file.clone())).map(Some)
        }
        Wanted::File(file) => in_file(scan, file).map(Some),
    }
}

fn log_of<'a>(scan: &'a Scan, id: &str) -> Option<&'a LogFile> {
    scan.catalog.files.iter().find(|file| file.folder_name() == id)
}

fn in_file(scan: &Scan, file: LogFile) -> Result<Conversation, Error> {
    let header = Reader::default().header(&file.path).map_err(|error| Error::Log(file.path.clone(), error))?;
    Ok(Conversation::of(&scan.catalog, file, header))
}

/// Takes an id as a block prints it, with or without `session=` and `session-`.
fn complete_id(scan: &Scan, history: Option<&History>, name: String) -> Result<String, Error> {
    let typed = name.trim().trim_start_matches("session=").to_lowercase();
    let remembered = scan.ask(history, History::troubled_sessions);
    let known = scan.catalog.files.iter().map(LogFile::folder_name).chain(remembered.iter().map(String::as_str));
    let begins = |id: &str| id.starts_with(&typed) || id.trim_start_matches("session-").starts_with(&typed);
    let ids: BTreeSet<_> = known.filter(|id| begins(&id.to_lowercase())).collect();
    match ids.iter().find(|id| ids.len() == 1 || id.eq_ignore_ascii_case(&typed)) {
        Some(id) => Ok((*id).into()),
        None if ids.is_empty() => Err(Error::NoSuchSession { name: echoed(&name), searched: scan.searched() }),
        None => Err(Error::AmbiguousSession { name, ids: ids.into_iter().map(String::from).collect() }),
    }
}

/// A failure or a lost turn, and where it is known from.
struct Lead<'a> {
    at_ms: u64,
    is_lost_turn: bool,
    origin: Origin<'a>,
}

enum Origin<'a> {
    History { conversation: String },
    Log(&'a LogFile, Header),
}

impl Lead<'_> {
    fn watched(place: Place, is_lost_turn: bool) -> Self {
        Self { at_ms: place.at_ms, is_lost_turn, origin: Origin::History { conversation: place.conversation } }
    }

    /// The lead with the highest rank wins.
    fn rank(&self) -> u64 {
        self.at_ms.saturating_add(if self.is_lost_turn { LOST_TURN_PREFERRED_MS } else { 0 })
    }

    fn path(&self) -> Option<&Path> {
        if let Origin::Log(file, _) = self.origin { Some(&file.path) } else { None }
    }
}

/// Reads from the newest log back, until none of the rest can outrank the best lead so far.
fn latest(scan: &Scan, history: Option<&History>) -> Option<Conversation> {
    let failure = scan.ask(history, |history| history.latest_failures(0)).into_iter().next();
    let lost = scan.ask(history, History::latest_lost_turn);
    let watched = [failure.map(|it| Lead::watched(it.place, false)), lost.map(|it| Lead::watched(it.place, true))];
    let best_rank = AtomicU64::new(watched.iter().flatten().map(Lead::rank).max().unwrap_or(0));
    let may_outrank =
        |file: &&LogFile| file.may_reach(best_rank.load(Ordering::Relaxed).saturating_sub(LOST_TURN_PREFERRED_MS));
    let logged = scan.fold(scan.catalog.files.iter().take_while(may_outrank), |leads: &mut Vec<_>, file, log| {
        let failure = log.calls.iter().rfind(|call| call.fault.is_some()).map(|call| (call.at_ms, false));
        let lost = log.all_turns.iter().rfind(|turn| turn.state.is_lost()).map(|turn| (turn.at_ms, true));
        for (at_ms, is_lost_turn) in failure.into_iter().chain(lost) {
            let lead = Lead { at_ms, is_lost_turn, origin: Origin::Log(file, log.header.clone()) };
            best_rank.fetch_max(lead.rank(), Ordering::Relaxed);
            leads.push(lead);
        }
    });
    let leads = watched.into_iter().flatten().chain(logged.into_iter().flatten());
    match leads.max_by(|a, b| (a.rank(), a.path()).cmp(&(b.rank(), b.path())))?.origin {
        Origin::Log(file, header) => {
            let (file, header) = scan.catalog.root_of(file, header);
            Some(Conversation::of(&scan.catalog, file, header))
        }
        Origin::History { conversation: id } => {
            let with_logs = log_of(scan, &id).and_then(|file| in_file(scan, file.clone()).ok());
            Some(with_logs.unwrap_or_else(|| Conversation::without_logs(id)))
        }
    }
}
