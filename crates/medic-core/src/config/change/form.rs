//! Checks that apply only to the page's forms. They refuse input that would not have the effect that the form shows.

use serde_json::Value;

use crate::config::codes::code_meant;
use crate::config::policy::Policy;
use crate::config::settings::{Problem, parse_policy};
use crate::config::words::span;
use crate::redact::printable;
use crate::text;

/// The fields that a policy's form disables under `always`.
pub(super) const UNUSED_UNDER_ALWAYS: [&str; 2] = ["maxRetries", "retryableCodes"];

/// Refuses the codes that no failure has, and names those that were meant.
pub(super) fn check_codes(key: &str, codes: &[String]) -> Option<Problem> {
    let correction = |code: &String| {
        let (typed, meant) = (printable(code), code_meant(code)?);
        Some(text!("Use {meant} for {typed}.", "请把 {typed} 改为 {meant}。"))
    };
    let corrections = codes.iter().filter_map(correction).reduce(|all, next| all.then(&next))?;
    let problem = text!("{key} lists a code that no failure has.", "{key} 中有不会出现的错误码。");
    Some(Problem { key: key.into(), message: problem.then(&corrections) })
}

/// Refuses a longest delay that is shorter than the first delay that the form shows.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a delay is a positive timer")]
pub(super) fn check_longest_delay(key: &str, policy: &Policy, shown_first_ms: f64) -> Option<Problem> {
    if policy.max_delay_ms >= shown_first_ms {
        return None;
    }
    let message = text!(
        "{key} must be at least the first delay ({first}). Lower that too.",
        "{key} 不能小于首次间隔（{first}），请同时调小首次间隔。",
        first = span(shown_first_ms as u64)
    );
    Some(Problem { key: key.into(), message })
}

/// Validates a policy's form. Disabled fields are ignored, because the user can't correct them.
pub fn read_form(typed: &Value, base: &Policy) -> Result<Policy, Vec<Problem>> {
    let mut typed = typed.clone();
    if typed["mode"] == "always"
        && let Some(fields) = typed.as_object_mut()
    {
        fields.retain(|key, _| !UNUSED_UNDER_ALWAYS.contains(&key.as_str()));
    }
    let policy = parse_policy(&typed, base)?;
    let mut problems = Vec::new();
    if !typed["retryableCodes"].is_null() {
        problems.extend(check_codes("retryableCodes", &policy.retryable_codes));
    }
    if typed["initialDelayMs"].is_null() {
        problems.extend(check_longest_delay("maxDelayMs", &policy, base.initial_delay_ms));
    }
    if problems.is_empty() { Ok(policy) } else { Err(problems) }
}
