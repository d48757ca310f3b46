//! Converts between records and the rows of history's tables.

use std::str::FromStr;

use medic_core::record::{Attempt, Place, Timings, TroubledTurn};
use medic_core::redact::Redactor;
use medic_core::verdict::Verdict;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;

/// Selects the columns that [`attempt`] reads, for failures whose verdict is still kept.
pub(super) const FAILURES: &str = "SELECT attempts.*, verdict, next FROM attempts JOIN verdicts ON attempt_id = id";

/// Reads a text column, and converts its value.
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

/// Version 0.1.0 stored the request's whole path, which may hold a token.
/// We mask it, or `/why` would copy it to dsh's log.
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

fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(super) fn insert_attempt(connection: &Connection, attempt: &Attempt) -> rusqlite::Result<()> {
    let (place, timings) = (&attempt.place, &attempt.timings);
    let mut insert =
        connection.prepare_cached("INSERT INTO attempts VALUES (NULL, ?,?,?,?,?,?, ?,?,?,?,?, ?,?,?,?,?, ?)")?;
    let id = insert.insert(params![
        place.at_ms,
        place.session,
        place.conversation,
        place.turn,
        place.provider,
        place.model,
        attempt.step,
        attempt.attempt,
        <&str>::from(attempt.purpose),
        attempt.origin,
        attempt.status,
        timings.headers_ms,
        timings.first_byte_ms,
        timings.first_content_ms,
        timings.longest_silence_ms,
        timings.total_ms,
        attempt.verdict.as_ref().map(|verdict| verdict.cause.id()),
    ])?;
    if let Some(verdict) = &attempt.verdict {
        connection.prepare_cached("INSERT INTO verdicts VALUES (?,?,?)")?.execute(params![
            id,
            to_json(verdict)?,
            to_json(&attempt.next)?
        ])?;
    }
    if let (Some(origin), Some(_)) = (&attempt.origin, attempt.status) {
        connection.prepare_cached("REPLACE INTO answered VALUES (?,?)")?.execute(params![origin, place.at_ms])?;
    }
    Ok(())
}

pub(super) fn insert_turn(connection: &Connection, turn: &TroubledTurn) -> rusqlite::Result<()> {
    let TroubledTurn { place, outcome, cause, waited_ms } = turn;
    let Place { at_ms, session, conversation, turn, provider, model } = place;
    let row =
        params![at_ms, session, conversation, turn, provider, model, <&str>::from(outcome), cause.id(), waited_ms];
    connection.prepare_cached("INSERT INTO turns VALUES (NULL, ?,?,?,?,?,?, ?,?,?)")?.execute(row).map(drop)
}

#[cfg(test)]
mod tests {
    use medic_core::cause::Cause;
    use medic_core::diagnose::explain;
    use medic_core::record::Record;
    use medic_core::text::Text;

    use super::*;
    use crate::history::History;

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
