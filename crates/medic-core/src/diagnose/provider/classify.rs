//! Runs the rules on one reply.

use super::facts::Facts;
use super::reply::Reply;
use super::rule_match::RuleMatch;
use super::tokens::Tokens;
use super::{rules, window};
use crate::cause::Cause;

/// Says what an error reply means.
pub fn classify(reply: &Reply<'_>) -> RuleMatch {
    let facts = Facts::read(reply);
    let rule = rules::first_match(&facts);
    let is_limit = matches!(rule.cause, Cause::RateLimit | Cause::UsageWindow);
    // Providers send reset times with every reply, so we count one as a wait only when a limit was hit.
    let wait_ms = if is_limit { facts.wait_ms.or(facts.reset_ms) } else { facts.wait_ms };
    let is_about_size = matches!(rule.cause, Cause::ContextOverflow | Cause::RequestTooLarge);
    RuleMatch {
        cause: rule.cause,
        also: rule.also,
        retry: rule.retry(&facts, wait_ms),
        certainty: rule.certainty(&facts),
        wait_ms,
        code: facts.body.best_code().map(str::to_owned),
        tokens: if is_about_size { facts.tokens } else { Tokens::default() },
        window_ms: facts.window_ms.filter(|&ms| is_limit && ms <= window::LONGEST_SHORT_MS),
        counts_refusals: is_limit && window::counts_refusals(&facts.words),
        advice: rule.advice.map(|advice| advice()),
        message: if rule.cause == Cause::InvalidRequest { facts.body.message_with_field() } else { facts.body.message },
    }
}
