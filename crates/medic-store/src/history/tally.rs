//! Counts a period's attempts and turns, for the Health tab and `dsh-medic report`.

use medic_core::cause::Cause;
use medic_core::record::{Outcome, Purpose, Timings};
use medic_core::stats::{Sample, Tally, TurnSample};
use rusqlite::{Connection, Row};

use super::error::Error;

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
    /// The times that timers limit.
    FirstByteAndSilence,
    /// The times that dsh's logs also have.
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

pub(super) fn tally(connection: &Connection, since_ms: u64, times: Times) -> Result<Tally, Error> {
    let mut tally = Tally::default();
    count_successful_steps(connection, &mut tally, since_ms, times)?;
    count_failures(connection, &mut tally, since_ms)?;
    count_turns(connection, &mut tally, since_ms)?;
    Ok(tally)
}

fn visit_since(
    connection: &Connection,
    sql: &str,
    since_ms: u64,
    mut visit: impl FnMut(&Row<'_>) -> rusqlite::Result<()>,
) -> Result<(), Error> {
    let mut select = connection.prepare_cached(sql)?;
    let mut rows = select.query([since_ms])?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

fn count_successful_steps(
    connection: &Connection,
    tally: &mut Tally,
    since_ms: u64,
    times: Times,
) -> Result<(), Error> {
    // Rows are stored nearly in order of time. So we scan from the period's first row, which is quicker than the index.
    // A `+` before a column stops SQLite from using that column's index.
    let sql = format!(
        "SELECT provider, model, {} FROM attempts
             WHERE id >= (SELECT min(+id) FROM attempts WHERE at_ms >= ?1) AND +at_ms >= ?1
               AND cause IS NULL AND purpose = 'step'",
        times.columns()
    );
    visit_since(connection, &sql, since_ms, |row| {
        let timings = times.timings(row.get(2)?, row.get(3)?);
        tally.add_call(text(row, 0)?, text(row, 1)?, Sample { at_ms: 0, purpose: Purpose::Step, cause: None, timings });
        Ok(())
    })
}

fn count_failures(connection: &Connection, tally: &mut Tally, since_ms: u64) -> Result<(), Error> {
    // The `+` makes SQLite use the small index of failures, and not the index of all times.
    let sql = "SELECT provider, model, at_ms, purpose, cause, total_ms FROM attempts
                   WHERE cause IS NOT NULL AND +at_ms >= ?";
    visit_since(connection, sql, since_ms, |row| {
        let sample = Sample {
            at_ms: row.get(2)?,
            purpose: text(row, 3)?.parse().unwrap_or(Purpose::Other),
            cause: Some(cause(text(row, 4)?)),
            timings: Timings { total_ms: row.get(5)?, ..Timings::default() },
        };
        tally.add_call(text(row, 0)?, text(row, 1)?, sample);
        Ok(())
    })
}

fn count_turns(connection: &Connection, tally: &mut Tally, since_ms: u64) -> Result<(), Error> {
    let sql = "SELECT provider, model, outcome, cause, waited_ms FROM turns WHERE at_ms >= ?";
    visit_since(connection, sql, since_ms, |row| {
        let outcome = text(row, 2)?.parse().unwrap_or(Outcome::Cancelled);
        let turn = TurnSample { outcome, cause: cause(text(row, 3)?), waited_ms: row.get(4)?, logged: None };
        tally.add_turn(text(row, 0)?, text(row, 1)?, turn);
        Ok(())
    })
}
