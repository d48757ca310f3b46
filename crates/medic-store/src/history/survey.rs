//! Questions about all conversations at once, which the command asks.

use std::str::FromStr;

use medic_core::cause::Cause;
use medic_core::record::{Attempt, Place, Purpose, TroubledTurn};
use rusqlite::params;

use super::read::{FAILURES, attempt, converted, place, turn};
use super::{Error, History};

/// An attempt without its texts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Measured {
    /// Where it belongs.
    pub place: Place,
    /// What it was for.
    pub purpose: Purpose,
    /// Absent when it succeeded.
    pub cause: Option<Cause>,
    /// The time to the model's first output.
    pub first_content_ms: Option<u64>,
    /// The time to the end.
    pub total_ms: Option<u64>,
}

impl History {
    /// The most recent failure of a route with one cause.
    pub fn latest_failure_of(&self, provider: &str, model: &str, cause: Cause) -> Result<Option<Attempt>, Error> {
        let sql = format!("{FAILURES} WHERE provider = ? AND model = ? AND cause = ? ORDER BY attempt_id DESC LIMIT 1");
        Ok(self.rows(&sql, params![provider, model, cause.id()], attempt)?.pop())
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

    /// Visits every attempt since a time, without holding them all in memory.
    pub fn for_each_attempt_since(&self, at_ms: u64, mut visit: impl FnMut(Measured)) -> Result<(), Error> {
        let visited = self.rows("SELECT * FROM attempts WHERE at_ms >= ?", [at_ms], |row| {
            let failed = row.get_ref("cause")?.as_str_or_null()?.is_some();
            visit(Measured {
                place: place(row)?,
                purpose: converted(row, "purpose", FromStr::from_str)?,
                cause: failed.then(|| converted(row, "cause", FromStr::from_str)).transpose()?,
                first_content_ms: row.get("first_content_ms")?,
                total_ms: row.get("total_ms")?,
            });
            Ok(())
        });
        visited.map(drop)
    }
}
