//! Handles one failure: gathers the input of the decision, carries the decision out, and reports it.

mod acting;
mod deciding;
mod parts;
mod reporting;

pub(super) use parts::RecoveryParts;
pub(super) use reporting::{record_unsettled, report_pending};

use crate::cause::Cause;
use crate::decide::{Action, Decision};
use crate::engine::protocol::{Id, Recovery};
use crate::engine::session::FailedCall;
use crate::record::Purpose;

/// Decides on a step's or a compaction's failure. Returns the decision, and the wait if we repeat the call.
///
/// We carry out a step's decision only when dsh asks for it, because another plugin may handle the failure first.
pub(super) fn take_failure(
    parts: &mut RecoveryParts<'_>,
    failed: FailedCall,
    was_trial: bool,
    dsh_will_ask: bool,
) -> (Decision, Option<Id>) {
    let (purpose, cause) = (failed.record.purpose, failed.attempt.diagnosed.verdict.cause);
    let policy = parts.policy(&failed.route);
    if let Some(state) = parts.session.retry_state(purpose) {
        state.note_failure(&failed.route, &policy, &failed.attempt, was_trial, parts.time);
    }
    if purpose == Purpose::Step {
        parts.session.note_failed_step(&failed.route, cause);
    }
    parts.waits.note_refusal(&failed.route, cause, parts.time.elapsed_ms);
    let decision = deciding::decide_on(parts, &failed);
    let reply_is_kept =
        matches!(decision.action, Action::KeepReply { .. }) || decision.action == Action::LeaveToDsh && !dsh_will_ask;
    if purpose == Purpose::Compaction || reply_is_kept {
        let wait = acting::carry_out(parts, failed, &decision);
        return (decision, wait);
    }
    parts.session.pending = Some((failed, decision.clone()));
    (decision, None)
}

/// Answers dsh's question about the pending failure. dsh asks again if no listener handles a failure that we offer.
pub(super) fn answer(parts: &mut RecoveryParts<'_>) -> Recovery {
    let Some((mut failed, mut decision)) = parts.session.pending.take() else { return Recovery::Abstain };
    parts.session.is_explained = true;
    // dsh is asking again, so it couldn't compact. We need a new decision.
    if failed.went_to_compaction {
        decision = deciding::decide_on(parts, &failed);
    }
    // dsh's other listeners see the failure first. One of them is its compaction.
    if let Some(code) = decision.offer_code.take() {
        if decision.action == Action::Compact {
            let next = reporting::next_line(parts, &failed, &decision);
            reporting::add_refusal_count(parts, &mut failed);
            parts.reporter.report(failed.record.clone(), Some(next));
            failed.went_to_compaction = true;
            if let Some(state) = parts.session.retry_state(Purpose::Step) {
                state.has_compacted_for_reply |= failed.attempt.diagnosed.verdict.cause == Cause::OutputCap;
            }
        }
        parts.session.pending = Some((failed, decision));
        return Recovery::Offer { code };
    }
    match acting::carry_out(parts, failed, &decision) {
        Some(wait) => Recovery::Retry { wait },
        None if decision.action == Action::LeaveToDsh => Recovery::Abstain,
        None => Recovery::Stop,
    }
}
