//! The result of the page's test of a route.

use medic_core::config::ActiveConfig;
use medic_core::record::Attempt;
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

use crate::card::{Card, card};

/// The result of one very small request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    /// The model answered, with a repair or without.
    pub has_passed: bool,
    /// The result in one sentence.
    pub summary: Text,
    /// The failure, or the refusal that was repaired.
    pub card: Option<Card>,
}

fn has_answered(attempt: &Attempt) -> bool {
    attempt.verdict.as_ref().is_none_or(|verdict| verdict.cause.is_unfinished_reply())
}

/// The result, from the test's attempts, oldest first.
pub fn test_result(active: &ActiveConfig, attempts: &[Attempt]) -> TestResult {
    let result = |has_passed, summary, attempt: Option<&Attempt>| TestResult {
        has_passed,
        summary,
        card: attempt.and_then(|attempt| card(active, attempt, None)),
    };
    let Some(last) = attempts.last() else {
        return result(false, text!("The route gave no answer in time.", "该路由没有及时响应。"), None);
    };
    if !has_answered(last) {
        // We show the first attempt, which is the request that dsh would send. The later ones tried our repairs.
        let first = Attempt { next: last.next.clone(), ..attempts[0].clone() };
        return result(false, text!("The route doesn't work.", "该路由无法使用。"), Some(&first));
    }
    let time = Text::duration(last.timings.total_ms.unwrap_or(0));
    let repaired = attempts.iter().find(|it| it.verdict.as_ref().is_some_and(|verdict| verdict.remedy.is_some()));
    let summary = if repaired.is_some() {
        text!(
            "The route works with a repair, and answered in {time}.",
            "该路由在修正请求后可用，响应用时 {time}。",
            time = time
        )
    } else {
        text!("The route works, and answered in {time}.", "该路由可用，响应用时 {time}。", time = time)
    };
    result(true, summary, repaired)
}
