//! A failure as the chat and the settings page show it.

use medic_core::cause::{Cause, Certainty};
use medic_core::config::change::dsh_settings_before_fix;
use medic_core::config::settings::Route;
use medic_core::config::{ActiveConfig, Fix};
use medic_core::diagnose::{Context, diagnose};
use medic_core::evidence::{Ending, Evidence, Failure};
use medic_core::record::{Attempt, Place, Purpose};
use medic_core::redact::Redactor;
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::Verdict;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::fix::{FixView, fix_view};
use crate::report::report;
use crate::rule_text::rule_text;
use crate::timing::{TimingBar, timing_bars};
use crate::why::{Folded, fold, left_out};

/// The end of a failed turn, as its session's log has it.
#[derive(Debug, Clone, Default, Deserialize, TS)]
pub struct TurnEnd {
    /// When and where. The provider and the model are empty if the log in the browser doesn't reach back to them.
    #[serde(flatten)]
    pub place: Place,
    /// The logged error; absent when the turn ended at the output cap.
    pub failure: Option<Failure>,
    /// The user stopped the turn while it waited to retry.
    #[serde(default, rename = "wasStopped")]
    pub was_stopped: bool,
}

/// The offer to wait a failure out.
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
    /// The diagnosis.
    pub verdict: Verdict,
    /// The cause's heading.
    pub title: Text,
    /// How sure we are, and what the call was for.
    pub tags: Vec<Text>,
    /// What was done about it.
    pub next: Option<Text>,
    /// How often it happened, or that the evidence is thin.
    pub note: Option<Text>,
    /// The fix as settings, where it is any.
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

fn fix_id(place: &Place, cause: Cause) -> String {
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
    Some(Card {
        place: place.clone(),
        verdict: verdict.clone(),
        title: verdict.cause.title(),
        tags: tags(attempt, verdict),
        next: attempt.next.clone(),
        fix: fix_view(active, fix),
        timings: timing_bars(attempt, &[]),
        keep_trying: (active.settings().0.for_route(&place.route()).recover && verdict.can_be_waited_out())
            .then(|| KeepTrying { reset_at_ms: verdict.wait_ms.map(|ms| place.at_ms.saturating_add(ms)) }),
        rule_text: rule_text(verdict).unwrap_or_default(),
        report: report(active, attempt, verdict, note.as_ref()),
        note,
    })
}

pub(crate) fn cards(active: &ActiveConfig, folded: &[Folded]) -> Vec<Card> {
    let with_all_bars = |entry: &Folded| {
        let timings = timing_bars(&entry.attempt, &entry.earlier);
        Some(Card { timings, ..card(active, &entry.attempt, entry.repeats())? })
    };
    folded.iter().filter_map(with_all_bars).collect()
}

fn logged_card(active: &ActiveConfig, end: &TurnEnd) -> Option<Card> {
    let ((settings, _), place) = (active.settings(), &end.place);
    let verdict_of = |ending: &Ending, dsh| {
        let context = Context {
            provider: &place.provider,
            model: &place.model,
            dsh,
            settings: settings.for_route(&place.route()),
            at_ms: Some(place.at_ms),
            ..Context::default()
        };
        diagnose(&Evidence { ending: ending.clone(), ..Evidence::default() }, &context).map(|found| found.verdict)
    };
    let redactor = active.dsh.provider(&place.provider).map(|it| Redactor::for_provider(&it.value)).unwrap_or_default();
    let masked =
        end.failure.as_ref().map(|failure| Failure { message: redactor.mask(&failure.message), ..failure.clone() });
    let ending = masked.map_or(Ending::MaxTokens, |failure| Ending::Failed { failure });
    let cause = verdict_of(&ending, &active.dsh)?.cause;
    let dsh = dsh_settings_before_fix(active, &fix_id(place, cause));
    let verdict = verdict_of(&ending, &dsh);
    let note = text!(
        "dsh-medic has no record of this request, so this rests on the logged error alone and the evidence is thinner.",
        "dsh-medic 没有这次请求的记录，以上结论仅依据日志中的错误，证据较少。"
    );
    card(active, &Attempt { place: place.clone(), verdict, ..Attempt::default() }, Some(note))
}

/// The card of the user's own route, if the turn ended on a fallback that failed too.
fn own_route_card(active: &ActiveConfig, chosen: &Route, failures: &[Attempt]) -> Option<Card> {
    let last = failures.first().filter(|last| last.place.route() != *chosen)?;
    let cause = last.verdict.as_ref().map(|verdict| verdict.cause).filter(|cause| !cause.is_unfinished_reply())?;
    let mut own = failures.iter().find(|attempt| attempt.place.route() == *chosen)?.clone();
    own.next.clone_from(&last.next);
    own.verdict.as_mut()?.remedy = None;
    let route = last.place.route();
    let note =
        text!("The fallback {route} failed too. {why}", "备用路由 {route} 也失败了。{why}", why = cause.meaning());
    card(active, &own, Some(note))
}

/// The card for a failed turn, from the failures that ended it (newest first) or else from the log.
pub fn turn_card(active: &ActiveConfig, end: &TurnEnd, failures: Vec<Attempt>) -> Option<Card> {
    let mut card = own_route_card(active, &end.place.route(), &failures)
        .or_else(|| cards(active, &fold(failures, 1)).pop())
        .or_else(|| logged_card(active, end))?;
    if end.was_stopped {
        card.next = Some(text!("you stopped the turn while it waited to retry", "你在等待重试期间停止了本轮"));
    }
    Some(card)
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
