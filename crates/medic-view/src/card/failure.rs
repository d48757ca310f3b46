//! Builds the card for one failure.

use medic_core::cause::{Cause, Certainty};
use medic_core::config::{ActiveConfig, Fix};
use medic_core::record::{Attempt, Place, Purpose};
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::Verdict;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::bug_report::bug_report;
use super::fix::{FixView, fix_view};
use super::timing::{TimingBar, timing_bars};
use crate::fold::{Folded, fold, left_out};
use crate::rule_text::rule_text;

/// The offer to keep retrying until the failure ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct KeepTrying {
    /// When the provider said that it would serve again, in ms since the epoch.
    pub reset_at_ms: Option<u64>,
}

/// One failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    /// When and where.
    pub place: Place,
    /// The cause, the evidence and the fix.
    pub verdict: Verdict,
    /// The cause's heading.
    pub title: Text,
    /// How sure we are, and what the call was for.
    pub tags: Vec<Text>,
    /// What was done about it.
    pub next: Option<Text>,
    /// How often it happened, or that there is little evidence.
    pub note: Option<Text>,
    /// The fix, if it is a change of settings.
    pub fix: Option<FixView>,
    /// What the latest attempts spent their time on, oldest first.
    pub timings: Vec<TimingBar>,
    /// Absent when waiting can't end the failure.
    pub keep_trying: Option<KeepTrying>,
    /// Text that a rule for this error could match. Empty if rules don't apply to it.
    pub rule_text: String,
    /// Markdown for a bug report.
    pub report: Text,
}

fn tags(attempt: &Attempt, verdict: &Verdict) -> Vec<Text> {
    let certainty = match verdict.certainty {
        Certainty::Certain => None,
        Certainty::Likely => Some(text!("Likely", "很可能")),
        Certainty::Guess => Some(text!("A guess", "推测")),
    };
    let purpose = match attempt.purpose {
        Purpose::Step | Purpose::Tool => None,
        Purpose::Compaction => Some(text!("Compaction", "上下文压缩")),
        Purpose::Title => Some(text!("Title request", "标题请求")),
        Purpose::Other => Some(text!("A plugin's request", "插件请求")),
    };
    let subagent = (attempt.place.session != attempt.place.conversation).then(|| text!("Subagent", "子代理"));
    [certainty, purpose, subagent].into_iter().flatten().collect()
}

pub(super) fn fix_id(place: &Place, cause: Cause) -> String {
    format!("{}/{}/{}/{cause}", place.session, place.turn, place.provider)
}

pub(crate) fn card(active: &ActiveConfig, attempt: &Attempt, note: Option<Text>) -> Option<Card> {
    let (place, verdict) = (&attempt.place, attempt.verdict.as_ref()?);
    let mut id = fix_id(place, verdict.cause);
    // One turn can have several repairs for one cause, and each has its own Undo.
    if verdict.remedy.is_some() {
        let changes: Vec<_> = verdict.changes.iter().map(|change| format!("{}={}", change.key, change.to)).collect();
        id = format!("{id}/{}/{}", place.model, changes.join(","));
    }
    let fix =
        Fix { id, provider: place.provider.clone(), model: place.model.clone(), changes: verdict.changes.clone() };
    let keep_trying = if active.settings().0.for_route(&place.route()).recover && verdict.can_be_waited_out() {
        Some(KeepTrying { reset_at_ms: verdict.wait_ms.map(|ms| place.at_ms.saturating_add(ms)) })
    } else {
        None
    };
    Some(Card {
        place: place.clone(),
        verdict: verdict.clone(),
        title: verdict.cause.title(),
        tags: tags(attempt, verdict),
        next: attempt.next.clone(),
        fix: fix_view(active, fix),
        timings: timing_bars(attempt, &[]),
        keep_trying,
        rule_text: rule_text(verdict).unwrap_or_default(),
        report: bug_report(active, attempt, verdict, note.as_ref()),
        note,
    })
}

pub(super) fn cards(active: &ActiveConfig, folded: &[Folded]) -> Vec<Card> {
    let with_all_bars = |entry: &Folded| {
        let timings = timing_bars(&entry.attempt, &entry.earlier);
        Some(Card { timings, ..card(active, &entry.attempt, entry.repeats())? })
    };
    folded.iter().filter_map(with_all_bars).collect()
}

/// The cards for what `/why` answered at `at_ms`, from a conversation's failures, newest first.
/// Also gives the number of failed attempts that `keep` left out.
pub fn why_cards(active: &ActiveConfig, mut failures: Vec<Attempt>, at_ms: u64) -> (Vec<Card>, usize) {
    let keep = usize::try_from(active.settings().0.keep).unwrap_or(usize::MAX);
    failures.retain(|attempt| attempt.place.at_ms <= at_ms);
    let total = failures.len();
    let folded = fold(failures, keep);
    (cards(active, &folded), left_out(&folded, total))
}
