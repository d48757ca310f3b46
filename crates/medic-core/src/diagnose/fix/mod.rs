//! The `fix` line: the setting or action that ends the failure.

mod own_settings;
mod permanent;
pub(super) mod rows;
mod snippet;
#[cfg(test)]
mod tests;
mod timers;
mod tokens;
mod usual;

use super::{Case, Context};
use crate::cause::{Cause, Retry};
use crate::config::dsh::{DshSettings, Interface};
use crate::diagnose::provider::RuleMatch;
use crate::text;
use crate::text::Text;
use crate::verdict::{Change, Scope, Snippet};
pub use own_settings::suggest_unattended;
pub use permanent::make_permanent;
pub(crate) use rows::suggest_lower_headroom;
use snippet::Assignment;

/// What to do, in words and as settings.
#[derive(Debug)]
pub(super) struct Advice<'a> {
    pub(super) words: Text,
    /// The settings that the page can apply.
    pub(super) changes: Vec<Change>,
    /// The settings that can only be pasted.
    assignments: Vec<Assignment<'a>>,
}

impl From<Text> for Advice<'_> {
    fn from(words: Text) -> Self {
        Self { words, changes: Vec::new(), assignments: Vec::new() }
    }
}

impl<'a> Advice<'a> {
    fn then(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        self.changes.extend(next.changes);
        self.assignments.extend(next.assignments);
        Self { words: self.words.then(&next.words), ..self }
    }

    pub(super) fn snippets(&self, context: &Context<'a>) -> Vec<Snippet> {
        snippet::snippets([assignments(context, &self.changes), self.assignments.clone()].concat())
    }
}

pub(super) fn fix<'a>(case: &Case<'a>, rule_match: &RuleMatch) -> Advice<'a> {
    let words = || rule_match.advice.clone().unwrap_or_else(|| usual::usual(case, rule_match));
    match rule_match.cause {
        Cause::IdleWatchdog | Cause::SdkTimeout | Cause::NodeHeadersTimeout | Cause::NodeBodyTimeout => {
            let (words, changes) = timers::timer_fix(case, rule_match.cause);
            Advice { changes, ..words.into() }
        }
        Cause::ContextOverflow => tokens::overflow(case, rule_match),
        Cause::OutputCap => tokens::output_cap(case),
        Cause::RateLimit if rule_match.retry != Retry::No => own_settings::with_less_concurrency(case.context, words()),
        Cause::CompactionFailed => rows::raise_summary_cap(case.context.dsh, None),
        Cause::ToolTimeout => rows::raise_tool_limit(case.context.dsh, "", None),
        _ => words().into(),
    }
}

/// The changes as YAML to paste.
pub fn snippets_for(context: &Context<'_>, changes: &[Change]) -> Vec<Snippet> {
    snippet::snippets(assignments(context, changes))
}

fn assignments<'a>(context: &Context<'a>, changes: &[Change]) -> Vec<Assignment<'a>> {
    let Context { dsh, provider, model, .. } = *context;
    let assign = |Change { scope, key, to, .. }: &Change| match scope {
        Scope::Provider => snippet::in_provider(dsh, provider, &snippet::keys([key]), to.clone()),
        Scope::Model => snippet::in_model(dsh, provider, model, key, to.clone()),
        Scope::Medic => own_settings::assign(context, key, to.clone()),
    };
    changes.iter().flat_map(assign).collect()
}

/// A headless run has neither commands nor a settings page.
fn is_headless(dsh: &DshSettings) -> bool {
    dsh.interface == Some(Interface::Headless)
}

/// How to get a shorter conversation.
pub(super) fn shorten(dsh: &DshSettings) -> Text {
    if is_headless(dsh) {
        return text!("Start a new conversation, with a smaller part of the task.", "请新建对话，并缩小任务范围。");
    }
    text!("Run /compact, or start a new conversation.", "请运行 /compact，或新建对话。")
}
