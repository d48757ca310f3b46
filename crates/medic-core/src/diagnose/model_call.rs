//! The verdict on a model call.

use super::call::EndedCall;
use super::context::Context;
use super::proof::{self, VerdictWithProof};
use super::provider::RuleMatch;
use super::{classify, evidence_line, fix, verdict_line};
use crate::cause::{Cause, Certainty};
use crate::evidence::Evidence;
use crate::verdict::Verdict;

/// Diagnoses one call. A call that succeeded or was cancelled has no verdict.
pub fn diagnose(evidence: &Evidence, context: &Context<'_>) -> Option<VerdictWithProof> {
    let call = EndedCall::new(evidence, context);
    let rule_match = classify::classify(&call)?;
    Some(VerdictWithProof {
        verdict: write_verdict(&call, &rule_match),
        window_ms: rule_match.window_ms,
        counts_refusals: rule_match.counts_refusals,
        reported_message: call.failure().map(|failure| call.redactor.quote(&failure.message)).unwrap_or_default(),
        tokens: rule_match.tokens,
        proof: proof::proof(&call, &rule_match),
        was_accepted: proof::was_accepted(&call, &rule_match),
    })
}

/// What a cause means and how it is usually fixed, with no evidence at hand.
pub fn explain(cause: Cause) -> Verdict {
    write_verdict(
        &EndedCall::new(&Evidence::default(), &Context::default()),
        &RuleMatch::new(cause, Certainty::Certain),
    )
}

fn write_verdict(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Verdict {
    let quote = call.redactor.quote(&rule_match.message);
    let quote = if quote.is_empty() { None } else { Some(quote) };
    let advice = fix::choose(call, rule_match);
    Verdict {
        cause: rule_match.cause,
        also: rule_match.also,
        retry: rule_match.retry,
        wait_ms: rule_match.wait_ms,
        certainty: rule_match.certainty,
        verdict: verdict_line::write(call, rule_match),
        evidence: evidence_line::write(call, rule_match, quote.as_deref()),
        snippets: advice.snippets(call.context),
        fix: advice.words,
        changes: advice.changes,
        quote,
        phases: Vec::new(),
        remedy: None,
    }
}
