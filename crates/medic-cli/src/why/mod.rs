//! `dsh-medic why`: the verdicts of one conversation.

mod find;

use std::cmp::Reverse;
use std::ffi::OsStr;

use find::{Conversation, LOST_TURN_PREFERRED_MS, Wanted};
use medic_core::record::{Attempt, Place, Purpose};
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Text;
use medic_core::turn_state::TurnState;
use medic_core::verdict::Verdict;
use medic_store::history::History;
use medic_store::logs::Call;
use medic_view::endings::Endings;
use medic_view::why::{Folded, fold, render};
use serde::Serialize;

use crate::error::Error;
use crate::output::{local_time, styled};
use crate::scan::{Covered, Scan, Source};
use crate::{App, logged};

/// As many as history returns.
const MAX_LOGGED_FAILURES: usize = 2000;

/// A line of `--json`.
#[derive(Serialize)]
struct Line<'a> {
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
    let (scan, wanted) = find::scope(app, target)?;
    let history = scan.open_history();
    let prefers_lost_turn = matches!(wanted, Wanted::Latest { .. });
    let conversation = find::conversation(&scan, history.as_ref(), wanted)?;
    let Failures { watched, logged, endings } =
        conversation.as_ref().map(|it| failures(app, &scan, history.as_ref(), it)).unwrap_or_default();
    let mut all: Vec<_> = watched.iter().cloned().chain(logged).collect();
    all.sort_by_key(|attempt| Reverse(attempt.place.at_ms));
    let mut folded = fold(all, usize::MAX);
    let (Some(conversation), Some(latest)) = (&conversation, folded.first()) else {
        return nothing_found(app, &scan, conversation.as_ref());
    };
    let (id, time) = (printable(&conversation.id), local_time(latest.attempt.place.at_ms));
    let was_reordered = prefers_lost_turn && move_lost_turn_first(&mut folded, &endings);
    let keep = keep.unwrap_or(app.settings.keep.try_into().unwrap_or(usize::MAX)).min(folded.len());
    let older = folded.split_off(keep).len();
    if app.out.json {
        return folded.iter().try_for_each(|entry| print_line(app, entry, &watched, &endings));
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
    let more = (older > 0).then(|| {
        text!(
            "Older verdicts: {older}. Add --keep {all} to see them.",
            "还有 {older} 条更早的结论，加上 --keep {all} 即可查看。"
        )
    });
    let (blocks, more) = (styled(&render(&folded, lang)), more.unwrap_or_default());
    app.out.print(&format!("{}\n\n{blocks}\n\n{}", heading.get(lang), more.get(lang)))
}

/// Returns whether the order changed. `folded` is newest first.
fn move_lost_turn_first(folded: &mut [Folded], endings: &Endings) -> bool {
    let Some(lost) = folded.iter().position(|it| endings.of(&it.attempt).is_some_and(TurnState::is_lost)) else {
        return false;
    };
    let Place { at_ms, session, turn, .. } = folded[lost].attempt.place.clone();
    if lost == 0 || folded[0].attempt.place.at_ms - at_ms > LOST_TURN_PREFERRED_MS {
        return false;
    }
    folded.sort_by_key(|it| it.attempt.place.session != session || it.attempt.place.turn != turn);
    true
}

fn print_line(
    app: &App,
    Folded { attempt, count, .. }: &Folded,
    watched: &[Attempt],
    endings: &Endings,
) -> Result<(), Error> {
    let Some(verdict) = &attempt.verdict else { return Ok(()) };
    app.out.print_json(&Line {
        verdict: verdict.in_lang(app.out.lang),
        next: attempt.next.as_ref().map(|next| next.get(app.out.lang)),
        ended: endings.of(attempt),
        place: &attempt.place,
        step: attempt.step,
        attempt: attempt.attempt,
        purpose: attempt.purpose,
        count: *count,
        source: if watched.contains(attempt) { Source::History } else { Source::Log },
    })
}

/// A conversation's failures, newest first.
#[derive(Default)]
struct Failures {
    /// Those that history has.
    watched: Vec<Attempt>,
    /// Those that only the logs have.
    logged: Vec<Attempt>,
    endings: Endings,
}

fn failures(app: &App, scan: &Scan, history: Option<&History>, conversation: &Conversation) -> Failures {
    let mut watched = scan.ask(history, |history| history.failures(&conversation.root));
    watched.retain(|attempt| conversation.includes(&attempt.place.session));
    let mut covered = Covered::default();
    for attempt in &watched {
        covered.add(&attempt.place, attempt.purpose);
    }
    let keep_newest = |calls: &mut Vec<(String, Call)>| {
        calls.sort_by(|(a_id, a), (b_id, b)| (b.at_ms, b_id).cmp(&(a.at_ms, a_id)));
        calls.truncate(MAX_LOGGED_FAILURES);
    };
    let per_thread = scan.fold(conversation.files.iter(), |(kept, turns): &mut (Vec<_>, Vec<_>), _, log| {
        let id = log.header.id;
        let failed = log.calls.into_iter().rev().filter(|call| call.fault.is_some() && !covered.has(&id, call));
        kept.extend(failed.take(MAX_LOGGED_FAILURES).map(|call| (id.clone(), call)));
        keep_newest(kept);
        turns.push((id, log.all_turns));
    });
    let (calls, turns): (Vec<_>, Vec<_>) = per_thread.into_iter().unzip();
    let mut endings = Endings::recorded(&scan.ask(history, |history| history.turns_of(&conversation.root)));
    for (session, turns) in turns.into_iter().flatten() {
        for turn in turns {
            endings.add_logged(&session, turn.number, turn.at_ms, turn.state);
        }
    }
    let mut calls = calls.into_iter().flatten().collect();
    keep_newest(&mut calls);
    let logged = calls.iter().map(|(session, call)| logged::attempt(app, call, session, &conversation.root));
    Failures { watched, logged: logged.collect(), endings }
}

fn nothing_found(app: &App, scan: &Scan, conversation: Option<&Conversation>) -> Result<(), Error> {
    if !scan.was_complete() {
        return Err(Error::Inconclusive(scan.searched()));
    }
    let within = conversation.map(|it| printable(&it.id)).map_or_else(Text::default, |id| text!(" for {id}", "{id} "));
    let nothing = text!("No failures are on record{within}.", "{within}没有失败记录。", within = within);
    app.out.print_nothing(&nothing.then(&scan.searched()))
}
