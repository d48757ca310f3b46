//! The queries behind the Web page.

use medic_core::cause::Cause;
use medic_core::record::{Attempt, Place};
use medic_core::stats::{Sample, Tally};
use rusqlite::params;

use super::read::{FAILURES, attempt};
use super::{Error, History};

/// Enough that one long outage doesn't crowd out every other verdict.
const MAX_LATEST: u32 = 400;
const MAX_IN_TURN: u32 = 2000;

impl History {
    /// Counts the model calls of the tally's period.
    pub fn tally(&self, tally: &mut Tally) -> Result<(), Error> {
        // Rows are stored nearly in order of time, so a walk from the period's first row spares an index lookup for each.
        let mut select = self.connection.prepare_cached(
            "SELECT at_ms, provider, cause, first_byte_ms, longest_silence_ms FROM attempts
             WHERE id >= (SELECT min(+id) FROM attempts WHERE at_ms >= ?1) AND +at_ms >= ?1 AND purpose != 'tool'",
        )?;
        let mut rows = select.query([tally.since_ms()])?;
        while let Some(row) = rows.next()? {
            let text = |column| row.get_ref(column).and_then(|value| Ok(value.as_str_or_null()?));
            tally.add(Sample {
                at_ms: row.get(0)?,
                provider: text(1)?.unwrap_or_default(),
                cause: text(2)?.map(|id| id.parse().unwrap_or(Cause::Unknown)),
                first_byte_ms: row.get(3)?,
                longest_silence_ms: row.get(4)?,
            });
        }
        Ok(())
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
    use medic_core::config::ActiveConfig;
    use medic_core::diagnose::explain;
    use medic_core::record::{Purpose, Record, Timings};
    use medic_core::stats::Period;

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
        let mut tally = Tally::new(Period::Day, NOW_MS);
        history.tally(&mut tally).unwrap();
        let latest = history.latest_failures(tally.since_ms()).unwrap();
        let health = medic_view::health::health(&ActiveConfig::default(), tally, &[], latest);
        assert_eq!((health.routes[0].attempts, health.routes[0].success_rate.as_str()), (2, "50%"));
        let recent: Vec<_> = health.recent.iter().map(|card| card.verdict.cause).collect();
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
