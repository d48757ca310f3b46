//! Chooses the fix for a cause.

use super::advice::Advice;
use super::{compaction, own_settings, timers, tokens, tools, usual};
use crate::cause::{Cause, Retry};
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;

pub(in crate::diagnose) fn choose<'a>(call: &EndedCall<'a>, rule_match: &RuleMatch) -> Advice<'a> {
    let words = || rule_match.advice.clone().unwrap_or_else(|| usual::usual(call, rule_match));
    match rule_match.cause {
        Cause::IdleWatchdog | Cause::SdkTimeout | Cause::NodeHeadersTimeout | Cause::NodeBodyTimeout => {
            let (words, changes) = timers::timer_fix(call, rule_match.cause);
            Advice { changes, ..words.into() }
        }
        Cause::ContextOverflow => tokens::overflow(call, rule_match),
        Cause::OutputCap => tokens::output_cap(call),
        Cause::RateLimit if rule_match.retry != Retry::No => own_settings::with_less_concurrency(call.context, words()),
        Cause::CompactionFailed => compaction::raise_summary_cap(call.context.dsh, None),
        Cause::ToolTimeout => tools::raise_tool_limit(call.context.dsh, "", None),
        _ => words().into(),
    }
}
