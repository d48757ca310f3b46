//! Gathers the input of a decision from the engine's parts.

use super::parts::RecoveryParts;
use crate::config::settings::Route;
use crate::decide::{Decision, NextRoute, RouteFacts, Situation, StepFacts, UNATTENDED_MS, decide};
use crate::engine::session::FailedCall;
use crate::repair::Search;

pub(super) fn decide_on(parts: &mut RecoveryParts<'_>, failed: &FailedCall) -> Decision {
    let (provider, settings) = (&failed.route.provider, parts.settings.for_route(&failed.route));
    let step = StepFacts {
        requester: parts.session.requester(failed.record.purpose),
        compaction_was_declined: failed.went_to_compaction,
        early_retry_failed: parts.session.shortened_wait == Some(failed.attempt.diagnosed.verdict.cause),
        lacked_a_repair: failed.lacked_a_repair,
        is_on_fallback: failed.route != failed.chosen,
        is_retesting_chosen_route: parts.session.fallback(&failed.chosen).is_retesting_chosen_route(),
        unattended_ms: unattended_ms(parts, &failed.chosen),
        next_route: next_route(parts, failed),
        ..parts.step_facts(failed)
    };
    let route = RouteFacts {
        never_answered: failed.never_answered,
        has_other_waiters: parts.waits.has_any_on(&failed.route),
        ..parts.health.facts(&failed.route, parts.time)
    };
    let no_search = Search::default();
    decide(&Situation {
        settings,
        plan: &parts.dsh.plan(provider, settings),
        dsh_policy: &parts.dsh.dsh_policy(provider),
        attempt: &failed.attempt,
        step,
        search: parts
            .session
            .retry_state(failed.record.purpose)
            .map_or(&no_search, |state| &state.on(&failed.route).search),
        route,
        random: parts.random,
    })
}

/// How long the step may go on failing, if it is unattended. The chosen route's settings apply, even on a fallback.
fn unattended_ms(parts: &RecoveryParts<'_>, chosen: &Route) -> Option<u64> {
    let settings = parts.settings.for_route(chosen);
    let least_ms = match parts.keep_trying_ms {
        Some(ms) => ms,
        None if settings.unattended => UNATTENDED_MS,
        None => return None,
    };
    Some(least_ms.max(settings.max_wait_ms))
}

fn next_route(parts: &mut RecoveryParts<'_>, failed: &FailedCall) -> Option<NextRoute> {
    if parts.session.is_test() {
        return None;
    }
    let listed = parts.settings.fallback_for(&failed.chosen);
    let fitting = listed.iter().filter(|route| parts.health.has_room_for(route, failed.attempt.request_tokens));
    let others = std::iter::once(&failed.chosen).chain(fitting).filter(|route| **route != failed.route);
    parts.session.fallback(&failed.chosen).soonest(others, parts.time.elapsed_ms)
}
