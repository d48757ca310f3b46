//! Reads the logs of a period, and groups subagents with their conversation.

use std::collections::{BTreeMap, HashMap, HashSet};

use medic_core::stats::TimeLost;
use medic_store::logs::{Fault, Header, Log, LoggedAttempt, TurnSummary};

use crate::app::App;
use crate::logged;
use crate::scan::Scan;

/// A summary of one log. We keep no more, so that a long period takes little memory.
pub(super) struct Session {
    pub(super) header: Header,
    pub(super) title: Option<String>,
    pub(super) can_resume_headless: bool,
    pub(super) last_turn: Option<TurnSummary>,
    /// The last failed request of the turns that were active in the period.
    pub(super) last_failure: Option<LoggedAttempt>,
    /// The time that those turns spent on failed requests and waits.
    pub(super) time_lost: TimeLost,
}

impl Session {
    fn of(app: &App, log: Log, since_ms: u64) -> Self {
        let turns: Vec<_> = log.turns.iter().filter(|turn| turn.at_ms >= since_ms).collect();
        let is_in_period = |attempt: &&LoggedAttempt| turns.first().is_some_and(|first| attempt.turn >= first.number);
        let failures =
            log.attempts.iter().filter(is_in_period).filter(|it| matches!(it.fault, Some(Fault::Request(_))));
        let mut time_lost = TimeLost::default();
        for attempt in failures.clone() {
            if let Some(verdict) = logged::verdict(app, attempt) {
                time_lost.add_failure(attempt.purpose(), verdict.cause, attempt.total_ms);
            }
        }
        for turn in &turns {
            time_lost.add_waits(turn.waited_ms);
        }
        Self {
            time_lost,
            last_failure: failures.clone().next_back().cloned(),
            last_turn: log.turns.last().copied(),
            can_resume_headless: log.can_resume_headless(),
            title: log.title,
            header: log.header,
        }
    }
}

pub(super) struct Conversation {
    /// The session that the user talked to, or a subagent whose parent's log is gone.
    pub(super) root: Session,
    pub(super) subagents: Vec<Session>,
}

impl Conversation {
    pub(super) fn sessions(&self) -> impl Iterator<Item = &Session> {
        std::iter::once(&self.root).chain(&self.subagents)
    }
}

/// The conversations with a log that was written in the period.
pub(super) fn conversations(app: &App, scan: &Scan, since_ms: u64) -> Vec<Conversation> {
    let sessions = read_with_parents(app, scan, since_ms);
    let root_ids: Vec<_> = sessions.keys().map(|id| root_id(&sessions, id).to_owned()).collect();
    let (mut roots, mut subagents) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (session, root_id) in sessions.into_values().zip(root_ids) {
        if session.header.id == root_id {
            roots.push(session);
        } else {
            subagents.entry(root_id).or_default().push(session);
        }
    }
    let with_subagents =
        |root: Session| Conversation { subagents: subagents.remove(&root.header.id).unwrap_or_default(), root };
    roots.into_iter().map(with_subagents).collect()
}

/// A subagent can work for hours while dsh writes nothing to its parent's log, so we also read older parents.
fn read_with_parents(app: &App, scan: &Scan, since_ms: u64) -> BTreeMap<String, Session> {
    let (mut to_read, mut unread): (Vec<_>, Vec<_>) =
        scan.catalog.files.iter().partition(|it| it.was_written_since(since_ms));
    let mut sessions = BTreeMap::new();
    while !to_read.is_empty() {
        let read =
            scan.fold(to_read.iter().copied(), |read: &mut Vec<_>, _, log| read.push(Session::of(app, log, since_ms)));
        let parents: HashSet<_> = read.iter().flatten().filter_map(|it| it.header.delegated_by()).collect();
        to_read = unread.extract_if(.., |file| parents.contains(file.folder_name())).collect();
        sessions.extend(read.into_iter().flatten().map(|session| (session.header.id.clone(), session)));
    }
    sessions
}

fn root_id<'a>(sessions: &'a BTreeMap<String, Session>, id: &'a str) -> &'a str {
    let (mut root, mut seen) = (id, HashSet::new());
    while let Some(parent) = sessions[root].header.delegated_by()
        && sessions.contains_key(parent)
    {
        // Damaged logs can name each other as parents.
        if !seen.insert(parent) {
            return id;
        }
        root = parent;
    }
    root
}
