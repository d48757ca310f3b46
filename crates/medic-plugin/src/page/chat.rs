//! Hands the chat's presenters what history has for them.

use medic_core::config::ActiveConfig;
use medic_core::record::{Attempt, TurnMark};
use medic_store::history::{Error, History};
use medic_view::card::{TurnEnd, turn_card};
use medic_view::endings::Endings;
use medic_view::notes::turn_notes;
use medic_view::protocol::PageReply;

/// A card must appear whatever state history is in: the log alone is enough for one.
pub(crate) fn card(active: &ActiveConfig, history: &History, mut end: TurnEnd) -> PageReply {
    let mark = TurnMark { turn: end.place.turn, at_ms: end.place.at_ms };
    if let Ok(session) = history.session_that_ran(&end.place.session, mark) {
        end.place.session = session;
    }
    let failures = history.final_failures(&end.place).unwrap_or_default();
    PageReply::Cards { cards: turn_card(active, &end, failures).into_iter().collect(), left_out: 0 }
}

pub(crate) fn notes(
    active: &ActiveConfig,
    history: &History,
    session: &str,
    end: TurnMark,
) -> Result<PageReply, Error> {
    let failures = history.failures_in_turn(&history.session_that_ran(session, end)?, end.turn)?;
    Ok(PageReply::Notes { notes: turn_notes(active, failures) })
}

/// The failures that `/why` lists, each with its turn's end.
pub(crate) fn failures(history: &History, session: &str, inherited: &[TurnMark]) -> Result<Vec<Attempt>, Error> {
    let (turns, failures) = history.with_inherited(session, inherited)?;
    Ok(Endings::recorded(&turns).add_to_next(failures))
}
