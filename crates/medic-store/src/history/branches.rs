//! Finding the failures of turns that a conversation took over when it was branched from another.
//!
//! A branch has a new id, and a copy of its parent's log. So we know such a turn by its number and the time of its end.

use medic_core::record::{Attempt, TroubledTurn, TurnMark};

use super::read::turn;
use super::{Error, History};

/// dsh stamps a turn's end and tells us of it in the same tick.
const SAME_MOMENT_MS: u64 = 250;

impl History {
    /// The row of the turn that ended at `mark`, in whichever conversation it was played.
    fn turn_at(&self, mark: TurnMark) -> Result<Option<TroubledTurn>, Error> {
        let sql = "SELECT * FROM turns WHERE turn = ?1 AND session = conversation AND abs(at_ms - ?2) <= ?3
                   ORDER BY abs(at_ms - ?2) LIMIT 1";
        Ok(self.rows(sql, (mark.turn, mark.at_ms, SAME_MOMENT_MS), turn)?.pop())
    }

    /// The session in which a turn of `session`'s log was played.
    pub fn session_that_played(&self, session: &str, mark: TurnMark) -> Result<String, Error> {
        let own = "SELECT 1 FROM attempts WHERE session = ? AND turn = ? AND cause IS NOT NULL LIMIT 1";
        if !self.rows(own, (session, mark.turn), |_| Ok(()))?.is_empty() {
            return Ok(session.into());
        }
        Ok(self.turn_at(mark)?.map_or_else(|| session.into(), |found| found.place.session))
    }

    /// The troubled turns and the failures of a session, with those of the turns in `inherited`. Failures are newest first.
    pub fn with_inherited(
        &self,
        session: &str,
        inherited: &[TurnMark],
    ) -> Result<(Vec<TroubledTurn>, Vec<Attempt>), Error> {
        let (mut turns, mut failures) = (self.turns_of(session)?, self.failures(session)?);
        for mark in inherited.iter().rev() {
            if let Some(found) = self.turn_at(*mark)?.filter(|found| found.place.session != session) {
                failures.extend(self.failures_in_turn(&found.place.session, mark.turn)?);
                turns.push(found);
            }
        }
        Ok((turns, failures))
    }
}
