//! Counts a period's attempts and turns: first history's, and then those that only the logs have.

use std::collections::HashSet;

use medic_core::record::Timings;
use medic_core::stats::{Sample, Tally, TurnSample};
use medic_store::history::{self, History, Times};
use medic_store::logs::Log;

use crate::app::App;
use crate::in_history::InHistory;
use crate::logged;
use crate::scan::Scan;

/// What we have counted from history, and so must skip in the logs.
#[derive(Default)]
struct Counted {
    attempts: InHistory,
    /// By session and turn.
    turns: HashSet<(String, u32)>,
}

pub(super) fn count(app: &App, scan: &Scan, history: Option<&History>, since_ms: u64) -> Tally {
    let (tally, counted) = scan.query_history(history, |history| count_history(history, since_ms));
    let files = scan.catalog.files.iter().filter(|file| file.was_written_since(since_ms));
    let per_thread = scan.fold(files, |tally, _, log| count_log(app, tally, &log, since_ms, &counted));
    per_thread.into_iter().fold(tally, Tally::merge)
}

fn count_history(history: &History, since_ms: u64) -> Result<(Tally, Counted), history::Error> {
    let tally = history.tally(since_ms, Times::FirstContentAndTotal)?;
    let mut counted = Counted::default();
    history.for_each_attempt_since(since_ms, |place, purpose| counted.attempts.add(place, purpose))?;
    counted.turns.extend(history.turns_since(since_ms)?.into_iter().map(|it| (it.place.session, it.place.turn)));
    Ok((tally, counted))
}

fn count_log(app: &App, tally: &mut Tally, log: &Log, since_ms: u64, counted: &Counted) {
    let session = &log.header.id;
    let mut turn_ends = log.troubled_turns.iter().peekable();
    for (index, attempt) in log.attempts.iter().enumerate() {
        let is_in_history = counted.attempts.contains(session, attempt);
        let is_new = attempt.at_ms >= since_ms && !is_in_history;
        // A turn counts for the route and the cause of its last failure.
        let new_turn_end = match turn_ends.next_if(|end| end.last_failure == index) {
            Some(end) if end.at_ms >= since_ms && !counted.turns.contains(&(session.clone(), attempt.turn)) => {
                Some(end)
            }
            _ => None,
        };
        if !is_new && new_turn_end.is_none() {
            continue;
        }
        let verdict = logged::verdict(app, attempt);
        let (provider, model) = (&attempt.config.provider, &attempt.config.model);
        if is_new {
            let timings = Timings {
                first_content_ms: attempt.first_content_ms,
                total_ms: attempt.total_ms,
                ..Timings::default()
            };
            let cause = verdict.as_ref().map(|it| it.cause);
            tally.add_call(
                provider,
                model,
                Sample { at_ms: attempt.at_ms, purpose: attempt.purpose(), cause, timings },
            );
        }
        if let (Some(end), Some(verdict)) = (new_turn_end, verdict) {
            let cause = verdict.cause;
            let logged = if is_in_history { None } else { Some((end.at_ms, verdict)) };
            tally.add_turn(
                provider,
                model,
                TurnSample { outcome: end.outcome, cause, waited_ms: end.waited_ms, logged },
            );
        }
    }
}
