//! Chooses the card for a turn that failed.

use medic_core::config::ActiveConfig;
use medic_core::config::change::dsh_settings_before_fix;
use medic_core::config::settings::Route;
use medic_core::diagnose::{Context, diagnose};
use medic_core::evidence::{Ending, Evidence, Failure};
use medic_core::record::{Attempt, Place};
use medic_core::redact::Redactor;
use medic_core::text;
use serde::Deserialize;
use ts_rs::TS;

use super::failure::{Card, card, cards, fix_id};
use crate::fold::fold;

/// The end of a failed turn, as its session's log has it.
#[derive(Debug, Clone, Default, Deserialize, TS)]
pub struct TurnEnd {
    /// When and where. The provider and the model are empty if the browser has not loaded that part of the log.
    #[serde(flatten)]
    pub place: Place,
    /// The logged error; absent when the turn ended at the output cap.
    pub failure: Option<Failure>,
    /// The user stopped the turn while it waited to retry.
    #[serde(default, rename = "wasStopped")]
    pub was_stopped: bool,
}

/// The card for a failure that history doesn't have, from the error in dsh's log.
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
    let ending = match &end.failure {
        Some(failure) => {
            Ending::Failed { failure: Failure { message: redactor.mask(&failure.message), ..failure.clone() } }
        }
        None => Ending::MaxTokens,
    };
    // The user may have applied the fix since the failure.
    // We find that fix by the cause, and diagnose again with the settings from before it.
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
    let last = failures.first()?;
    let cause = last.verdict.as_ref()?.cause;
    if last.place.route() == *chosen || cause.is_unfinished_reply() {
        return None;
    }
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
