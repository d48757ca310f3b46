//! The rule table. The first rule whose tests all pass names the cause.
//!
//! Order is strength of evidence: faults that only one thing causes, vendors' numeric codes, then meaning (size,
//! money, windows, access, load), then vague error types, and the status last. Wording alone doesn't stop a turn when
//! both the status and the message say that the trouble will pass.

use super::checks::is_refusal;
use super::rule::Rule;
use super::{access, gateway, last_resort, limits, local, moderation, request, size, vendor};
use crate::cause::Cause;
use crate::diagnose::provider::facts::Facts;

const TABLE: [&[Rule]; 14] = [
    gateway::RELAY_DATABASE,
    local::RULES,
    vendor::RULES,
    access::CLIENT_CHECKS,
    gateway::NO_BACKEND,
    size::RULES,
    moderation::RULES,
    limits::MONEY_AND_WINDOWS,
    access::RULES,
    limits::LOAD,
    size::LOOSE,
    request::RULES,
    gateway::FAULTS,
    last_resort::RULES,
];
const NO_MATCH: Rule = Rule::new(Cause::Unknown, &[], "").guess();

const TRY_LATER: &str = "again later|retry later|again shortly|retry shortly|again in a|retry in a|稍后|稍候";
const TOO_FAST_OR_FULL: &str = "too many requests|too quickly|too frequent*|slow down|throttled|at a time|\
    request limit exceeded|overload*|in .. queue|request rate|rate too high|rate is too high|too fast|\
    raise your limit*|raise your rate limit*|higher rate limit*|频繁|过快|繁忙";

pub(in crate::diagnose::provider) fn first_match(facts: &Facts<'_>) -> &'static Rule {
    for rule in all().filter(|rule| rule.matches(facts)) {
        // Words alone don't stop a turn when the reply also says that the failure is temporary.
        if rule.stops_on_wording(facts) && looks_temporary(facts) {
            continue;
        }
        return rule;
    }
    &NO_MATCH
}

/// Throttles and outages come with upsells and asides that read like refusals: "top up", "restricted to".
fn looks_temporary(facts: &Facts<'_>) -> bool {
    // "Too Many Requests" may be only the status's name, in front of a plain "no money".
    let is_throttled = || facts.message.has(TOO_FAST_OR_FULL) && !facts.message.has(limits::NO_MONEY);
    !is_refusal(facts) && (facts.message.has(TRY_LATER) || is_throttled())
}

fn all() -> impl Iterator<Item = &'static Rule> {
    TABLE.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::provider::rules::rule::Condition;
    use crate::diagnose::provider::words::Words;

    #[test]
    fn every_rule_has_a_source() {
        let cases = include_str!("../../../../tests/provider/cases.jsonl");
        for rule in all() {
            if let Some(id) = rule.source.strip_prefix("case:") {
                assert!(cases.contains(&format!("\"{id}\"")), "there is no case {id}");
            }
            assert!(rule.source.contains([':', '/']), "a {} rule has no source", rule.cause);
        }
    }

    #[test]
    fn every_phrase_is_written_so_that_it_can_match() {
        for condition in all().flat_map(|rule| rule.conditions) {
            let (lists, allows_gaps) = match *condition {
                Condition::Says(phrases) | Condition::Lacks(phrases) | Condition::Via(phrases) => (vec![phrases], true),
                Condition::Then(lists) => (lists.to_vec(), false),
                Condition::Near(one, other) => (vec![one, other], false),
                _ => continue,
            };
            for phrase in lists.iter().flat_map(|phrases| phrases.split('|')) {
                assert!(allows_gaps || !phrase.contains(".."), "`{phrase}` is in a class, so it can't have a gap");
                assert!(Words::new(phrase).has(phrase), "write `{phrase}` as `{}`", Words::new(phrase).as_str());
            }
        }
    }
}
