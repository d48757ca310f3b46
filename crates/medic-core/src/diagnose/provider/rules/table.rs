//! The order of the rules. The first rule whose conditions all hold names the cause.
//!
//! The strongest evidence comes first: errors that have only one possible cause, then providers' numeric codes, then
//! the message's subject (size, money, windows, access, load), then vague error types, and last the status.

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

/// Whether both the status and the message say that the failure is temporary.
///
/// A message about a rate limit or an outage often has words that read like a refusal, such as "top up".
fn looks_temporary(facts: &Facts<'_>) -> bool {
    // "Too Many Requests" may be only the name of the status, before a message that says there is no money left.
    let is_throttled = || facts.message.has(TOO_FAST_OR_FULL) && !facts.message.has(limits::NO_MONEY);
    !is_refusal(facts) && (facts.message.has(TRY_LATER) || is_throttled())
}

fn all() -> impl Iterator<Item = &'static Rule> {
    TABLE.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;
    use serde_json::Value;

    use super::*;
    use crate::diagnose::provider::rules::rule::Condition;
    use crate::diagnose::provider::words::Words;

    #[test]
    fn every_source_is_a_known_case_or_an_address() {
        let cases = include_str!("../../../../tests/provider/cases.jsonl").lines();
        let cases: Vec<Value> = cases.map(|line| serde_json::from_str(line).unwrap()).collect();
        let web_address = Regex::new(r"^([a-z0-9-]+\.)+[a-z]+/\S+$").unwrap();
        let file_in_repository = Regex::new(r"^[\w.-]+/[\w.-]+:\S+\.\w+$").unwrap();
        for Rule { source, cause, .. } in all() {
            let is_valid = match source.strip_prefix("case:") {
                Some(id) => cases.iter().any(|case| case["id"] == id),
                None => web_address.is_match(source) || file_in_repository.is_match(source),
            };
            assert!(is_valid, "the source `{source}` of a {cause} rule is neither a case nor an address");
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
