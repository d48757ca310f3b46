//! `dsh-medic why`: the verdicts of one conversation.

mod failures;
mod find;
mod scope;

use std::cmp::Reverse;
use std::ffi::OsStr;

use failures::{Failures, failures};
use find::{Conversation, LOST_TURN_PREFERRED_MS};
use medic_core::record::{Attempt, Place, Purpose};
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Text;
use medic_core::turn_state::TurnState;
use medic_core::verdict::Verdict;
use medic_view::endings::Endings;
use medic_view::why::{Folded, fold, render};
use scope::{Selector, scope};
use serde::Serialize;

use crate::app::App;
use crate::display::local_time;
use crate::error::Error;
use crate::output::styled;
use crate::scan::Scan;

/// Where we found a failure.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    History,
    Log,
}

/// A line of `--json`.
#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    verdict: Verdict<String>,
    next: Option<&'a str>,
    ended: Option<TurnState>,
    #[serde(flatten)]
    place: &'a Place,
    step: u32,
    attempt: u32,
    purpose: Purpose,
    count: u32,
    source: Source,
}

pub(crate) fn run(app: &App, target: Option<&OsStr>, keep: Option<usize>) -> Result<(), Error> {
    let (scan, selector) = scope(app, target)?;
    let history = scan.open_history();
    let prefers_lost_turn = matches!(selector, Selector::Latest { .. });
    let conversation = find::conversation(&scan, history.as_ref(), selector)?;
    let Failures { from_history, from_logs, endings } =
        conversation.as_ref().map(|it| failures(app, &scan, history.as_ref(), it)).unwrap_or_default();
    let mut all: Vec<_> = from_history.iter().cloned().chain(from_logs).collect();
    tiny_sort::stable::sort_by_key(&mut all, |attempt| Reverse(attempt.place.at_ms));
    let mut folded = fold(all, usize::MAX);
    let (Some(conversation), Some(latest)) = (&conversation, folded.first()) else {
        return nothing_found(app, &scan, conversation.as_ref());
    };
    let (id, time) = (printable(&conversation.id), local_time(latest.attempt.place.at_ms));
    let was_reordered = prefers_lost_turn && move_lost_turn_first(&mut folded, &endings);
    let keep = keep.unwrap_or(app.settings.keep.try_into().unwrap_or(usize::MAX)).min(folded.len());
    let older = folded.split_off(keep).len();
    if app.out.json {
        return folded.iter().try_for_each(|entry| print_json_line(app, entry, &from_history, &endings));
    }
    for entry in &mut folded {
        entry.attempt.next = endings.next_line(&entry.attempt);
    }
    let lang = app.out.lang;
    let order = if was_reordered {
        text!("the lost turn first", "失败的一轮在前")
    } else {
        text!("newest first", "从新到旧")
    };
    let heading = text!(
        "Conversation {id}, last failure at {time}, {order}:",
        "对话 {id}，最近一次失败于 {time}，{order}：",
        order = order
    );
    let all = keep + older;
    let more = if older > 0 {
        text!(
            "Older verdicts: {older}. Add --keep {all} to see them.",
            "还有 {older} 条更早的结论，加上 --keep {all} 即可查看。"
        )
    } else {
        Text::default()
    };
    let blocks = styled(&render(&folded, lang));
    app.out.print(&format!("{}\n\n{blocks}\n\n{}", heading.get(lang), more.get(lang)))
}

/// Moves the failures of the latest lost turn to the front of `folded`, which is newest first.
/// Returns whether the order changed.
fn move_lost_turn_first(folded: &mut [Folded], endings: &Endings) -> bool {
    let Some(lost) = folded.iter().position(|it| endings.of(&it.attempt).is_some_and(TurnState::is_lost)) else {
        return false;
    };
    let Place { at_ms, session, turn, .. } = folded[lost].attempt.place.clone();
    if lost == 0 || folded[0].attempt.place.at_ms - at_ms > LOST_TURN_PREFERRED_MS {
        return false;
    }
    tiny_sort::stable::sort_by_key(folded, |it| it.attempt.place.session != session || it.attempt.place.turn != turn);
    true
}

fn print_json_line(
    app: &App,
    Folded { attempt, count, .. }: &Folded,
    from_history: &[Attempt],
    endings: &Endings,
) -> Result<(), Error> {
    let Some(verdict) = &attempt.verdict else { return Ok(()) };
    app.out.print_json(&JsonLine {
        verdict: verdict.in_lang(app.out.lang),
        next: attempt.next.as_ref().map(|next| next.get(app.out.lang)),
        ended: endings.of(attempt),
        place: &attempt.place,
        step: attempt.step,
        attempt: attempt.attempt,
        purpose: attempt.purpose,
        count: *count,
        source: if from_history.contains(attempt) { Source::History } else { Source::Log },
    })
}

fn nothing_found(app: &App, scan: &Scan, conversation: Option<&Conversation>) -> Result<(), Error> {
    if !scan.was_complete() {
        return Err(Error::Inconclusive(scan.searched()));
    }
    let within = conversation.map(|it| printable(&it.id)).map_or_else(Text::default, |id| text!(" for {id}", "{id} "));
    let nothing = text!("No failures are on record{within}.", "{within}没有失败记录。", within = within);
    app.out.print_nothing(&nothing.then(&scan.searched()))
}
