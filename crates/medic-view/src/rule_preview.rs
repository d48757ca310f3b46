//! How a new rule would have changed the verdicts of recent failures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use medic_core::cause::{Cause, Retry};
use medic_core::config::settings::{Problem, parse_rule};
use medic_core::record::Attempt;
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::rule_text::error_text;

/// The verdicts that a rule would change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct RulePreview {
    /// How many it matches, and how many of those it changes.
    pub summary: Text,
    /// One line for each cause that it would replace, the commonest first.
    pub changes: Vec<Text>,
}

/// Says whether a failure is retried when a rule gives it this cause.
pub(crate) fn handling(cause: Cause) -> Text {
    match cause.usual_retry() {
        _ if cause == Cause::ContextOverflow => text!("retried after compacting", "压缩后重试"),
        Retry::Yes => text!("retried", "会重试"),
        Retry::Later => text!("retried much later", "较久之后重试"),
        Retry::No => text!("not retried", "不重试"),
    }
}

/// Tries a rule on the latest failures.
/// History keeps only an error's message, so we miss a match elsewhere in its body.
pub fn rule_preview(typed: &Value, failures: &[Attempt]) -> Result<RulePreview, Vec<Problem>> {
    let rule = parse_rule(typed)?;
    let rule_text = printable(&rule.text).to_lowercase();
    let rule_applies =
        |it: &&Attempt| rule.provider.as_ref().is_none_or(|id| id.eq_ignore_ascii_case(&it.place.provider));
    let verdicts: Vec<_> = failures.iter().filter(rule_applies).filter_map(|it| it.verdict.as_ref()).collect();

    let mut errors_by_cause: BTreeMap<Cause, Vec<&str>> = BTreeMap::new();
    for verdict in &verdicts {
        if let Some(error) = error_text(verdict).filter(|error| error.to_lowercase().contains(&rule_text)) {
            errors_by_cause.entry(verdict.cause).or_default().push(error);
        }
    }
    let count_all = |errors: &BTreeMap<Cause, Vec<&str>>| errors.values().map(Vec::len).sum::<usize>();
    let matched = count_all(&errors_by_cause);
    errors_by_cause.remove(&rule.cause);
    let (total, changed) = (verdicts.len(), count_all(&errors_by_cause));

    let mut groups: Vec<_> = errors_by_cause.into_iter().collect();
    tiny_sort::stable::sort_by_key(&mut groups, |(_, errors)| Reverse(errors.len()));
    let line = |(cause, errors): (Cause, Vec<&str>)| {
        let (count, latest) = (errors.len(), errors[0]);
        text!(
            "{from} → {to} ({count}): “{latest}”",
            "{from} → {to}（{count} 次）：“{latest}”",
            from = cause.title(),
            to = rule.cause.title()
        )
    };
    Ok(RulePreview {
        summary: text!(
            "Of {total} recent failures, this rule matches {matched} and would change {changed}.",
            "在最近的 {total} 次失败中，此规则匹配 {matched} 次，会改变其中 {changed} 次的结论。"
        ),
        changes: groups.into_iter().map(line).collect(),
    })
}
