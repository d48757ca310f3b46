//! Reading history back.

use std::str::FromStr;

use medic_core::config::settings::Route;
use medic_core::engine::{EarlierRuns, JUST_WORKED_MS, ReplyTimes};
use medic_core::record::{Attempt, Place, Timings, TroubledTurn};
use medic_core::redact::Redactor;
use medic_core::verdict::Verdict;
use rusqlite::types::Type;
use rusqlite::{Params, Row};
use serde::de::DeserializeOwned;

use super::{Error, History};

/// Enough to know each route in use, and few enough to read at every start.
const CALLS_RECALLED: u32 = 2000;
/// Enough to fold a long conversation's retries, and few enough to answer at once.
const MAX_FAILURES_READ: u32 = 2000;

/// Selects the columns that [`attempt`] reads, for failures whose verdict is still kept.
pub(super) const FAILURES: &str = "SELECT attempts.*, verdict, next FROM attempts JOIN verdicts ON attempt_id = id";

pub(super) fn converted<T, E>(
    row: &Row<'_>,
    column: &str,
    convert: impl FnOnce(&str) -> Result<T, E>,
) -> rusqlite::Result<T>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let index = row.as_ref().column_index(column)?;
    convert(row.get_ref(index)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    converted(row, column, |text| serde_json::from_str(text))
}

pub(super) fn place(row: &Row<'_>) -> rusqlite::Result<Place> {
    Ok(Place {
        at_ms: row.get("at_ms")?,
        session: row.get("session")?,
        conversation: row.get("conversation")?,
        turn: row.get("turn")?,
        provider: row.get("provider")?,
        model: row.get("model")?,
    })
}

/// Version 0.1.0 stored the request's whole path, and `/why` would copy a token in it to dsh's log.
fn without_path_tokens(mut verdict: Verdict) -> Verdict {
    let redactor = Redactor::for_names();
    for text in [&mut verdict.evidence.en, &mut verdict.evidence.zh].into_iter().chain(&mut verdict.quote) {
        *text = redactor.mask(text);
    }
    verdict
}

pub(super) fn attempt(row: &Row<'_>) -> rusqlite::Result<Attempt> {
    Ok(Attempt {
        place: place(row)?,
        step: row.get("step")?,
        attempt: row.get("attempt")?,
        purpose: converted(row, "purpose", FromStr::from_str)?,
        origin: row.get("origin")?,
        status: row.get("status")?,
        timings: Timings {
            headers_ms: row.get("headers_ms")?,
            first_byte_ms: row.get("first_byte_ms")?,
            first_content_ms: row.get("first_content_ms")?,
            longest_silence_ms: row.get("longest_silence_ms")?,
            total_ms: row.get("total_ms")?,
        },
        verdict: from_json::<Option<Verdict>>(row, "verdict")?.map(without_path_tokens),
        next: from_json(row, "next")?,
    })
}

pub(super) fn turn(row: &Row<'_>) -> rusqlite::Result<TroubledTurn> {
    Ok(TroubledTurn {
        place: place(row)?,
        outcome: converted(row, "outcome", FromStr::from_str)?,
        cause: converted(row, "cause", FromStr::from_str)?,
        waited_ms: row.get("waited_ms")?,
    })
}

impl History {
    pub(super) fn rows<T>(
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

    /// The turns that met a failure since a time, oldest first.
    pub fn turns_since(&self, at_ms: u64) -> Result<Vec<TroubledTurn>, Error> {
        self.rows("SELECT * FROM turns WHERE at_ms >= ? ORDER BY id", [at_ms], turn)
    }

    /// The turns of a session and its subagents that met a failure, oldest first.
    pub fn turns_of(&self, session: &str) -> Result<Vec<TroubledTurn>, Error> {
        self.rows("SELECT * FROM turns WHERE conversation = ?1 OR session = ?1 ORDER BY id", [session], turn)
    }

    /// Every address that has ever sent a response, and the latest successes on each route.
    pub fn earlier_runs(&self) -> Result<EarlierRuns, Error> {
        // A route whose last call was refused has not "just worked", whatever came before.
        let last_calls = "SELECT provider, model, max(at_ms), cause IS NULL OR cause = 'output-cap' FROM attempts
                          WHERE at_ms >= (SELECT max(at_ms) FROM attempts) - ? AND purpose = 'step' GROUP BY 1, 2";
        let last_calls = self.rows(last_calls, [JUST_WORKED_MS], |row| {
            let route = Route { provider: row.get(0)?, model: row.get(1)? };
            Ok(row.get::<_, bool>(3)?.then_some((route, row.get(2)?)))
        })?;
        let replies = "SELECT provider, model, count(*), max(longest_silence_ms) FROM attempts
                       WHERE id > (SELECT max(id) FROM attempts) - ? AND purpose = 'step' AND cause IS NULL
                         AND longest_silence_ms IS NOT NULL GROUP BY 1, 2";
        let replies = self.rows(replies, [CALLS_RECALLED], |row| {
            let route = Route { provider: row.get(0)?, model: row.get(1)? };
            Ok((route, ReplyTimes { count: row.get(2)?, longest_silence_ms: row.get(3)? }))
        })?;
        Ok(EarlierRuns {
            replies,
            answered_origins: self.rows("SELECT origin FROM answered", [], |row| row.get(0))?,
            last_successes: last_calls.into_iter().flatten().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use medic_core::cause::Cause;
    use medic_core::diagnose::explain;
    use medic_core::record::Record;
    use medic_core::text::Text;

    use super::*;

    #[test]
    fn a_token_that_an_earlier_version_stored_in_a_path_is_not_read_back() {
        let evidence = Text::same("HTTP 401; https://gw.example/sesame/v1/messages; answered in 4 ms");
        let attempt = Attempt { verdict: Some(Verdict { evidence, ..explain(Cause::Auth) }), ..Attempt::default() };
        let mut history = History::in_memory().unwrap();
        history.write(&[Record::Attempt(Box::new(attempt))]).unwrap();
        let read = history.failures("").unwrap().remove(0).verdict.unwrap();
        assert_eq!(read.evidence, Text::same("HTTP 401; https://gw.example/[redacted]/v1/messages; answered in 4 ms"));
    }
}
