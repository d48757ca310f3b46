//! Questions about all conversations at once, which the command asks.

use std::str::FromStr;

use medic_core::cause::Cause;
use medic_core::record::{Place, Purpose, TroubledTurn};

use super::read::{converted, place, turn};
use super::{Error, History};

impl History {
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
}
