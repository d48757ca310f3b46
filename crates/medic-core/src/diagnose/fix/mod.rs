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
use crate::config::host::{Host, Interface};
use crate::diagnose::provider::Finding;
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

pub(super) fn fix<'a>(case: &Case<'a>, finding: &Finding) -> Advice<'a> {
    let words = || finding.advice.clone().unwrap_or_else(|| usual::usual(case, finding));
    match finding.cause {
        Cause::IdleWatchdog | Cause::SdkTimeout | Cause::NodeHeadersTimeout | Cause::NodeBodyTimeout => {
            let (words, changes) = timers::timer_fix(case, finding.cause);
            Advice { changes, ..words.into() }
        }
        Cause::ContextOverflow => tokens::overflow(case, finding),
        Cause::OutputCap => tokens::output_cap(case),
        Cause::RateLimit if finding.retry != Retry::No => own_settings::with_less_concurrency(case.context, words()),
        Cause::CompactionFailed => rows::raise_summary_cap(case.context.host, None),
        Cause::ToolTimeout => rows::raise_tool_limit(case.context.host, "", None),
        _ => words().into(),
    }
}

/// The changes as YAML to paste.
pub fn snippets_for(context: &Context<'_>, changes: &[Change]) -> Vec<Snippet> {
    snippet::snippets(assignments(context, changes))
}

fn assignments<'a>(context: &Context<'a>, changes: &[Change]) -> Vec<Assignment<'a>> {
    let Context { host, provider, model, .. } = *context;
    let assign = |Change { scope, key, to, .. }: &Change| match scope {
        Scope::Route => snippet::in_provider(host, provider, &snippet::keys([key]), to.clone()),
        Scope::Model => snippet::in_model(host, provider, model, key, to.clone()),
        Scope::Medic => own_settings::assign(context, key, to.clone()),
    };
    changes.iter().flat_map(assign).collect()
}

/// A headless run has neither commands nor a settings page.
fn is_headless(host: &Host) -> bool {
    host.interface == Some(Interface::Headless)
}

/// How to get a shorter conversation.
pub(super) fn shorten(host: &Host) -> Text {
    if is_headless(host) {
        return text!("Start a new conversation, with a smaller part of the task.", "请新建对话，并缩小任务范围。");
    }
    text!("Run /compact, or start a new conversation.", "请运行 /compact，或新建对话。")
}
