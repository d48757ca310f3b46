//! The methods that read history.

use std::str::FromStr;

use medic_core::cause::Cause;
use medic_core::config::settings::Route;
use medic_core::engine::{EarlierRuns, JUST_WORKED_MS, ReplyTimes};
use medic_core::record::{Attempt, Place, Purpose, TroubledTurn, TurnMark};
use medic_core::stats::{CauseFigures, Tally};
use rusqlite::{Params, Row, params};

use super::database::History;
use super::error::Error;
use super::rows::{FAILURES, attempt, converted, place, turn};
use super::tally::{Times, tally};

/// How many of the latest attempts we read at every start, to learn the reply times of the routes in use.
const ATTEMPTS_READ_AT_START: u32 = 2000;
/// The limit for one conversation or turn. It holds a long conversation's retries, and is still quick to read.
const MAX_FAILURES_READ: u32 = 2000;
/// The limit for the lists of latest failures. It is high, so that one long outage doesn't fill the list.
const MAX_LATEST: u32 = 400;
/// dsh logs a turn's end and tells us of it in the same tick, so the two times differ by less than this.
const SAME_MOMENT_MS: u64 = 250;
/// Walks back from a time, and so reads only a few rows. The `+` stops SQLite from reading and sorting all failures.
const LATEST_STEP_UNTIL: &str = "WHERE provider = ? AND model = ? AND +cause = ? AND purpose = 'step' AND at_ms <= ?
                                 ORDER BY at_ms DESC, id DESC LIMIT 1";

impl History {
    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.connection.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    /// The failures of a session and its subagents, newest first.
    pub fn failures(&self, session: &str) -> Result<Vec<Attempt>, Error> {
        let sql = format!(
            "{FAILURES} WHERE id IN (SELECT id FROM attempts WHERE cause IS NOT NULL AND conversation = ?1
                               UNION SELECT id FROM attempts WHERE cause IS NOT NULL AND session = ?1)
             ORDER BY id DESC LIMIT {MAX_FAILURES_READ}"
        );
        self.rows(&sql, [session], attempt)
    }

    /// The failures of one turn of a session, newest first.
    pub fn failures_in_turn(&self, session: &str, turn: u32) -> Result<Vec<Attempt>, Error> {
        let sql = format!(
            "{FAILURES} WHERE session = ? AND turn = ? AND cause IS NOT NULL ORDER BY id DESC LIMIT {MAX_FAILURES_READ}"
        );
        self.rows(&sql, (session, turn), attempt)
    }

    /// The turns that had a failure since a time, oldest first.
    pub fn turns_since(&self, at_ms: u64) -> Result<Vec<TroubledTurn>, Error> {
        self.rows("SELECT * FROM turns WHERE at_ms >= ? ORDER BY id", [at_ms], turn)
    }

    /// The turns of a session and its subagents that had a failure, oldest first.
    pub fn turns_of(&self, session: &str) -> Result<Vec<TroubledTurn>, Error> {
        self.rows("SELECT * FROM turns WHERE conversation = ?1 OR session = ?1 ORDER BY id", [session], turn)
    }

    /// Every address that has ever sent a response, and the latest successes on each route.
    pub fn earlier_runs(&self) -> Result<EarlierRuns, Error> {
        // A route counts as working only if its last attempt succeeded or reached the output cap.
        let last_attempts = "SELECT provider, model, max(at_ms), cause IS NULL OR cause = 'output-cap' FROM attempts
                          WHERE at_ms >= (SELECT max(at_ms) FROM attempts) - ? AND purpose = 'step' GROUP BY 1, 2";
        let last_attempts = self.rows(last_attempts, [JUST_WORKED_MS], |row| {
            let route = Route { provider: row.get(0)?, model: row.get(1)? };
            Ok(row.get::<_, bool>(3)?.then_some((route, row.get(2)?)))
        })?;
        let replies = "SELECT provider, model, count(*), max(longest_silence_ms) FROM attempts
                       WHERE id > (SELECT max(id) FROM attempts) - ? AND purpose = 'step' AND cause IS NULL
                         AND longest_silence_ms IS NOT NULL GROUP BY 1, 2";
        let replies = self.rows(replies, [ATTEMPTS_READ_AT_START], |row| {
            let route = Route { provider: row.get(0)?, model: row.get(1)? };
            Ok((route, ReplyTimes { count: row.get(2)?, longest_silence_ms: row.get(3)? }))
        })?;
        Ok(EarlierRuns {
            replies,
            answered_origins: self.rows("SELECT origin FROM answered", [], |row| row.get(0))?,
            last_successes: last_attempts.into_iter().flatten().collect(),
        })
    }

    /// Counts the attempts and turns since a time.
    pub fn tally(&self, since_ms: u64, times: Times) -> Result<Tally, Error> {
        tally(&self.connection, since_ms, times)
    }

    /// The time of the oldest attempt that is still kept.
    pub fn begins_ms(&self) -> Result<Option<u64>, Error> {
        Ok(self.connection.query_row("SELECT min(at_ms) FROM attempts", [], |row| row.get(0))?)
    }

    /// The latest failure of an agent's step on a route with a cause that a tally has counted.
    pub fn latest_failure_of(&self, route: &Route, figures: &CauseFigures) -> Result<Option<Attempt>, Error> {
        let latest_ms = figures.failed_at_ms.iter().copied().max().unwrap_or(i64::MAX.cast_unsigned());
        let params = params![route.provider, route.model, figures.cause.id(), latest_ms];
        Ok(self.rows(&format!("{FAILURES} {LATEST_STEP_UNTIL}"), params, attempt)?.pop())
    }

    /// The latest failures of a route with one cause since a time, newest first.
    pub fn latest_failures_of(&self, route: &Route, cause: Cause, since_ms: u64) -> Result<Vec<Attempt>, Error> {
        // The ids are chosen first, so that only those rows' long verdicts are read.
        let sql = format!(
            "{FAILURES} WHERE id IN (SELECT id FROM attempts WHERE provider = ? AND model = ? AND cause = ?
                                     AND +at_ms >= ? ORDER BY id DESC LIMIT {MAX_LATEST})
             ORDER BY id DESC"
        );
        self.rows(&sql, params![route.provider, route.model, cause.id(), since_ms], attempt)
    }

    /// The latest failures of all sessions since a time, newest first.
    pub fn latest_failures(&self, since_ms: u64) -> Result<Vec<Attempt>, Error> {
        let sql = format!("{FAILURES} WHERE +at_ms >= ? ORDER BY attempt_id DESC LIMIT {MAX_LATEST}");
        self.rows(&sql, [since_ms], attempt)
    }

    /// The failures that ended a turn, newest first. Empty if a step succeeded after the last of them.
    pub fn final_failures(&self, end: &Place) -> Result<Vec<Attempt>, Error> {
        let sql = format!(
            "{FAILURES} WHERE session = ? AND turn = ? AND cause IS NOT NULL AND purpose IN ('step', 'compaction')
             ORDER BY at_ms DESC, id DESC LIMIT {MAX_FAILURES_READ}"
        );
        let failures = self.rows(&sql, params![end.session, end.turn], attempt)?;
        let Some(last) = failures.first() else { return Ok(failures) };
        let succeeded_later = self.connection.query_row(
            "SELECT EXISTS (SELECT 1 FROM attempts WHERE at_ms > ? AND at_ms <= ?
                            AND session = ? AND turn = ? AND cause IS NULL AND purpose = 'step')",
            params![last.place.at_ms, end.at_ms, end.session, end.turn],
            |row| row.get(0),
        )?;
        Ok(if succeeded_later { Vec::new() } else { failures })
    }

    /// The most recent turn that a failure ended.
    pub fn latest_lost_turn(&self) -> Result<Option<TroubledTurn>, Error> {
        Ok(self.rows("SELECT * FROM turns WHERE outcome = 'lost' ORDER BY id DESC LIMIT 1", [], turn)?.pop())
    }

    /// The cause of the latest failed step in one turn of a session.
    pub fn latest_cause_in_turn(&self, session: &str, turn: u32) -> Result<Option<Cause>, Error> {
        let sql = "SELECT cause FROM attempts WHERE session = ? AND turn = ? AND cause IS NOT NULL AND purpose = 'step'
                   ORDER BY id DESC LIMIT 1";
        Ok(self.rows(sql, (session, turn), |row| converted(row, "cause", FromStr::from_str))?.pop())
    }

    /// The ids of the sessions and conversations that had a failure.
    pub fn troubled_sessions(&self) -> Result<Vec<String>, Error> {
        let sql = "SELECT session FROM attempts WHERE cause IS NOT NULL
             UNION SELECT conversation FROM attempts WHERE cause IS NOT NULL";
        self.rows(sql, [], |row| row.get(0))
    }

    /// Visits the place and purpose of every attempt since a time, without holding them all in memory.
    pub fn for_each_attempt_since(&self, at_ms: u64, mut visit: impl FnMut(&Place, Purpose)) -> Result<(), Error> {
        let visited = self.rows("SELECT * FROM attempts WHERE at_ms >= ?", [at_ms], |row| {
            visit(&place(row)?, converted(row, "purpose", FromStr::from_str)?);
            Ok(())
        });
        visited.map(drop)
    }

    /// The turn that ended at `mark`, in any conversation.
    ///
    /// A fork has a new id and a copy of its parent's log, but history has the copied turns under the parent's id.
    /// So we find such a turn by its number and the time of its end.
    fn turn_at(&self, mark: TurnMark) -> Result<Option<TroubledTurn>, Error> {
        let sql = "SELECT * FROM turns WHERE turn = ?1 AND session = conversation AND abs(at_ms - ?2) <= ?3
                   ORDER BY abs(at_ms - ?2) LIMIT 1";
        Ok(self.rows(sql, (mark.turn, mark.at_ms, SAME_MOMENT_MS), turn)?.pop())
    }

    /// The session that ran a turn of `session`'s log. That is its parent, if a fork copied the turn.
    pub fn session_that_ran(&self, session: &str, mark: TurnMark) -> Result<String, Error> {
        let own = "SELECT 1 FROM attempts WHERE session = ? AND turn = ? AND cause IS NOT NULL LIMIT 1";
        if !self.rows(own, (session, mark.turn), |_| Ok(()))?.is_empty() {
            return Ok(session.into());
        }
        Ok(self.turn_at(mark)?.map_or_else(|| session.into(), |found| found.place.session))
    }

    /// A session's turns that had a failure, and its failures, newest first. Both include the turns in `inherited`,
    /// which a fork copied from its parent.
    pub fn with_inherited(
        &self,
        session: &str,
        inherited: &[TurnMark],
    ) -> Result<(Vec<TroubledTurn>, Vec<Attempt>), Error> {
        let (mut turns, mut failures) = (self.turns_of(session)?, self.failures(session)?);
        for mark in inherited.iter().rev() {
            if let Some(found) = self.turn_at(*mark)?
                && found.place.session != session
            {
                failures.extend(self.failures_in_turn(&found.place.session, mark.turn)?);
                turns.push(found);
            }
        }
        Ok((turns, failures))
    }
}

#[cfg(test)]
mod tests {
    use medic_core::diagnose::explain;
    use medic_core::record::{Record, Timings};

    use super::*;

    const DAY_MS: u64 = 86_400_000;
    const NOW_MS: u64 = 100 * DAY_MS;

    fn place(at_ms: u64, turn: u32) -> Place {
        Place { at_ms, session: "s".into(), turn, provider: "local".into(), ..Place::default() }
    }

    fn history(attempts: &[(u64, u32, Purpose, Option<Cause>)]) -> History {
        let record = |&(at_ms, turn, purpose, cause): &(u64, u32, Purpose, Option<Cause>)| {
            let timings = Timings { first_byte_ms: Some(40), ..Timings::default() };
            let verdict = cause.map(explain);
            Record::Attempt(Box::new(Attempt {
                place: place(at_ms, turn),
                purpose,
                verdict,
                timings,
                ..Attempt::default()
            }))
        };
        let mut history = History::in_memory().unwrap();
        history.write(&attempts.iter().map(record).collect::<Vec<_>>()).unwrap();
        history
    }

    #[test]
    fn statistics_cover_the_periods_model_calls_in_whatever_order_they_were_stored() {
        let history = history(&[
            (NOW_MS - 5, 1, Purpose::Step, None),
            (NOW_MS - 2 * DAY_MS, 1, Purpose::Step, Some(Cause::Auth)),
            (NOW_MS - 9, 2, Purpose::Step, Some(Cause::RateLimit)),
            (NOW_MS - 1, 2, Purpose::Tool, Some(Cause::ToolTimeout)),
        ]);
        let figures = history.tally(NOW_MS - DAY_MS, Times::FirstByteAndSilence).unwrap().into_figures().remove(0);
        assert_eq!((figures.calls, figures.failed_calls, figures.failures), (2, 1, 2));
        assert_eq!(history.begins_ms().unwrap(), Some(NOW_MS - 2 * DAY_MS));
        let latest = history.latest_failures(NOW_MS - DAY_MS).unwrap();
        let recent: Vec<_> = latest.into_iter().map(|attempt| attempt.verdict.unwrap().cause).collect();
        assert_eq!(recent, [Cause::ToolTimeout, Cause::RateLimit]);
    }

    #[test]
    fn the_latest_failure_of_an_old_cause_is_found_without_reading_the_other_failures() {
        let cause_at = |at_ms| if at_ms <= 3 { Cause::Auth } else { Cause::RateLimit };
        let purpose_at = |at_ms| if at_ms == 3 { Purpose::Title } else { Purpose::Step };
        let history = history(&(1..=500).map(|at| (at, 1, purpose_at(at), Some(cause_at(at)))).collect::<Vec<_>>());
        let figures = history.tally(0, Times::FirstByteAndSilence).unwrap().into_figures().remove(0);
        let latest_ms = |cause| {
            let counted = figures.causes.iter().find(|it| it.cause == cause).unwrap();
            history.latest_failure_of(&figures.route, counted).unwrap().unwrap().place.at_ms
        };
        assert_eq!((latest_ms(Cause::Auth), latest_ms(Cause::RateLimit)), (2, 500));
        let statement = history.connection.prepare_cached(&format!("{FAILURES} {LATEST_STEP_UNTIL}")).unwrap();
        let steps = statement.get_status(rusqlite::StatementStatus::VmStep);
        assert!((1..200).contains(&steps), "{steps}");
    }

    #[test]
    fn a_failure_that_the_turn_got_past_does_not_explain_its_end() {
        let history = history(&[
            (10, 1, Purpose::Step, Some(Cause::RateLimit)),
            (20, 1, Purpose::Step, None),
            (30, 2, Purpose::Step, Some(Cause::Auth)),
            (31, 2, Purpose::Title, Some(Cause::RateLimit)),
            (32, 2, Purpose::Title, None),
        ]);
        let causes = |at_ms, turn| -> Vec<_> {
            let failures = history.final_failures(&place(at_ms, turn)).unwrap();
            failures.into_iter().map(|attempt| attempt.verdict.unwrap().cause).collect()
        };
        assert_eq!((causes(25, 1), causes(35, 2)), (vec![], vec![Cause::Auth]));
    }
}
