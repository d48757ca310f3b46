//! The queries behind the Web page and `dsh-medic report`.

use medic_core::cause::Cause;
use medic_core::config::settings::Route;
use medic_core::record::{Attempt, Outcome, Place, Purpose, Timings};
use medic_core::stats::{Sample, Tally, TurnSample};
use rusqlite::{Row, params};

use super::read::{FAILURES, attempt};
use super::{Error, History};

/// Enough that one long outage doesn't crowd out every other verdict.
const MAX_LATEST: u32 = 400;
const MAX_IN_TURN: u32 = 2000;

/// Reads a column without copying it.
fn text<'a>(row: &'a Row<'_>, column: usize) -> rusqlite::Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

/// A later release may have stored a cause that this one doesn't know.
fn cause(id: &str) -> Cause {
    id.parse().unwrap_or(Cause::Unknown)
}

/// Which times of successful calls to read. Reading columns is most of a tally's cost, so no caller reads all four.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Times {
    /// Those that timers limit.
    FirstByteAndSilence,
    /// Those that dsh's logs have too.
    FirstContentAndTotal,
}

impl Times {
    fn columns(self) -> &'static str {
        match self {
            Self::FirstByteAndSilence => "first_byte_ms, longest_silence_ms",
            Self::FirstContentAndTotal => "first_content_ms, total_ms",
        }
    }

    fn timings(self, first: Option<u64>, second: Option<u64>) -> Timings {
        match self {
            Self::FirstByteAndSilence => {
                Timings { first_byte_ms: first, longest_silence_ms: second, ..Timings::default() }
            }
            Self::FirstContentAndTotal => Timings { first_content_ms: first, total_ms: second, ..Timings::default() },
        }
    }
}

impl History {
    /// Counts the calls and turns since a time.
    pub fn tally(&self, since_ms: u64, times: Times) -> Result<Tally, Error> {
        let mut tally = Tally::default();
        self.count_successful_steps(&mut tally, since_ms, times)?;
        self.count_failures(&mut tally, since_ms)?;
        self.count_turns(&mut tally, since_ms)?;
        Ok(tally)
    }

    fn visit_since(
        &self,
        sql: &str,
        since_ms: u64,
        mut visit: impl FnMut(&Row<'_>) -> rusqlite::Result<()>,
    ) -> Result<(), Error> {
        let mut select = self.connection.prepare_cached(sql)?;
        let mut rows = select.query([since_ms])?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    fn count_successful_steps(&self, tally: &mut Tally, since_ms: u64, times: Times) -> Result<(), Error> {
        // Rows are stored nearly in order of time, so a walk from the period's first row spares an index lookup for each.
        let sql = format!(
            "SELECT provider, model, {} FROM attempts
             WHERE id >= (SELECT min(+id) FROM attempts WHERE at_ms >= ?1) AND +at_ms >= ?1
               AND cause IS NULL AND purpose = 'step'",
            times.columns()
        );
        self.visit_since(&sql, since_ms, |row| {
            let timings = times.timings(row.get(2)?, row.get(3)?);
            tally.add_call(
                text(row, 0)?,
                text(row, 1)?,
                Sample { at_ms: 0, purpose: Purpose::Step, cause: None, timings },
            );
            Ok(())
        })
    }

    fn count_failures(&self, tally: &mut Tally, since_ms: u64) -> Result<(), Error> {
        // The `+` makes SQLite walk an index of failures, which are few, and not that of all times.
        let sql = "SELECT provider, model, at_ms, purpose, cause, total_ms FROM attempts
                   WHERE cause IS NOT NULL AND +at_ms >= ?";
        self.visit_since(sql, since_ms, |row| {
            let call = Sample {
                at_ms: row.get(2)?,
                purpose: text(row, 3)?.parse().unwrap_or(Purpose::Other),
                cause: Some(cause(text(row, 4)?)),
                timings: Timings { total_ms: row.get(5)?, ..Timings::default() },
            };
            tally.add_call(text(row, 0)?, text(row, 1)?, call);
            Ok(())
        })
    }

    fn count_turns(&self, tally: &mut Tally, since_ms: u64) -> Result<(), Error> {
        let sql = "SELECT provider, model, outcome, cause, waited_ms FROM turns WHERE at_ms >= ?";
        self.visit_since(sql, since_ms, |row| {
            let outcome = text(row, 2)?.parse().unwrap_or(Outcome::Cancelled);
            let turn = TurnSample { outcome, cause: cause(text(row, 3)?), waited_ms: row.get(4)?, logged: None };
            tally.add_turn(text(row, 0)?, text(row, 1)?, turn);
            Ok(())
        })
    }

    /// The time of the oldest call that is still kept.
    pub fn begins_ms(&self) -> Result<Option<u64>, Error> {
        Ok(self.connection.query_row("SELECT min(at_ms) FROM attempts", [], |row| row.get(0))?)
    }

    /// The latest failure of an agent's step on a route with one cause.
    pub fn latest_failure_of(&self, route: &Route, cause: Cause) -> Result<Option<Attempt>, Error> {
        let sql = format!(
            "{FAILURES} WHERE provider = ? AND model = ? AND cause = ? AND purpose = 'step' ORDER BY attempt_id DESC LIMIT 1"
        );
        Ok(self.rows(&sql, params![route.provider, route.model, cause.id()], attempt)?.pop())
    }

    /// The latest failures of a route with one cause since a time, newest first.
    pub fn latest_failures_of(&self, route: &Route, cause: Cause, since_ms: u64) -> Result<Vec<Attempt>, Error> {
        let sql = format!(
            "{FAILURES} WHERE provider = ? AND model = ? AND cause = ? AND +at_ms >= ?
             ORDER BY attempt_id DESC LIMIT {MAX_LATEST}"
        );
        self.rows(&sql, params![route.provider, route.model, cause.id(), since_ms], attempt)
    }

    /// The latest failures of all sessions since a time, newest first.
    pub fn latest_failures(&self, since_ms: u64) -> Result<Vec<Attempt>, Error> {
        let sql = format!("{FAILURES} WHERE +at_ms >= ? ORDER BY attempt_id DESC LIMIT {MAX_LATEST}");
        self.rows(&sql, [since_ms], attempt)
    }

    /// The failures that ended a turn, newest first. One that the turn got past doesn't explain its end.
    pub fn final_failures(&self, end: &Place) -> Result<Vec<Attempt>, Error> {
        let sql = format!(
            "{FAILURES} WHERE session = ? AND turn = ? AND cause IS NOT NULL AND purpose IN ('step', 'compaction')
             ORDER BY at_ms DESC, id DESC LIMIT {MAX_IN_TURN}"
        );
        let failures = self.rows(&sql, params![end.session, end.turn], attempt)?;
        let Some(last) = failures.first() else { return Ok(failures) };
        let got_past = self.connection.query_row(
            "SELECT EXISTS (SELECT 1 FROM attempts WHERE at_ms > ? AND at_ms <= ?
                            AND session = ? AND turn = ? AND cause IS NULL AND purpose = 'step')",
            params![last.place.at_ms, end.at_ms, end.session, end.turn],
            |row| row.get(0),
        )?;
        Ok(if got_past { Vec::new() } else { failures })
    }
}

#[cfg(test)]
mod tests {
    use medic_core::diagnose::explain;
    use medic_core::record::Record;

    use super::*;

    const DAY_MS: u64 = 86_400_000;
    const NOW_MS: u64 = 100 * DAY_MS;

    fn place(at_ms: u64, turn: u32) -> Place {
        Place { at_ms, session: "s".into(), turn, provider: "local".into(), ..Place::default() }
    }

    fn history(calls: &[(u64, u32, Purpose, Option<Cause>)]) -> History {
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
        history.write(&calls.iter().map(record).collect::<Vec<_>>()).unwrap();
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
