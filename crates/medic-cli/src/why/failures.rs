//! Collects a conversation's failures from history and from its logs.

use medic_core::record::Attempt;
use medic_store::history::History;
use medic_store::logs::LoggedAttempt;
use medic_view::endings::Endings;

use super::find::Conversation;
use crate::app::App;
use crate::in_history::InHistory;
use crate::logged;
use crate::scan::Scan;

/// The same limit as history has.
const MAX_LOGGED_FAILURES: usize = 2000;

/// A conversation's failures, newest first.
#[derive(Default)]
pub(super) struct Failures {
    /// Those that history has.
    pub(super) from_history: Vec<Attempt>,
    /// Those that only the logs have.
    pub(super) from_logs: Vec<Attempt>,
    pub(super) endings: Endings,
}

pub(super) fn failures(app: &App, scan: &Scan, history: Option<&History>, conversation: &Conversation) -> Failures {
    let mut from_history = scan.query_history(history, |history| history.failures(&conversation.root));
    from_history.retain(|attempt| conversation.includes(&attempt.place.session));
    let mut in_history = InHistory::default();
    for attempt in &from_history {
        in_history.add(&attempt.place, attempt.purpose);
    }
    let keep_newest = |attempts: &mut Vec<(String, LoggedAttempt)>| {
        tiny_sort::stable::sort_by(attempts, |(a_id, a), (b_id, b)| (b.at_ms, b_id).cmp(&(a.at_ms, a_id)));
        attempts.truncate(MAX_LOGGED_FAILURES);
    };
    let per_thread = scan.fold(conversation.files.iter(), |(kept, turns): &mut (Vec<_>, Vec<_>), _, log| {
        let id = log.header.id;
        let failed = log
            .attempts
            .into_iter()
            .rev()
            .filter(|attempt| attempt.fault.is_some() && !in_history.contains(&id, attempt));
        kept.extend(failed.take(MAX_LOGGED_FAILURES).map(|attempt| (id.clone(), attempt)));
        keep_newest(kept);
        turns.push((id, log.turns));
    });
    let (attempts, turns): (Vec<_>, Vec<_>) = per_thread.into_iter().unzip();
    let mut endings = Endings::recorded(&scan.query_history(history, |history| history.turns_of(&conversation.root)));
    for (session, turns) in turns.into_iter().flatten() {
        for turn in turns {
            endings.add_logged(&session, turn.number, turn.at_ms, turn.state);
        }
    }
    let mut attempts = attempts.into_iter().flatten().collect();
    keep_newest(&mut attempts);
    let from_logs =
        attempts.iter().map(|(session, attempt)| logged::attempt(app, attempt, session, &conversation.root));
    Failures { from_history, from_logs: from_logs.collect(), endings }
}
