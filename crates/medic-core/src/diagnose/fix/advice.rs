//! A fix, in words and as settings.

use super::own_row;
use super::snippet::{self, Assignment};
use crate::diagnose::context::Context;
use crate::text::Text;
use crate::verdict::{Change, Scope, Snippet};

/// What to do, in words and as settings.
#[derive(Debug)]
pub(in crate::diagnose) struct Advice<'a> {
    pub(in crate::diagnose) words: Text,
    /// The settings that our Web page can change for the user.
    pub(in crate::diagnose) changes: Vec<Change>,
    /// The settings that the user must paste into a file.
    pub(super) assignments: Vec<Assignment<'a>>,
}

impl From<Text> for Advice<'_> {
    fn from(words: Text) -> Self {
        Self { words, changes: Vec::new(), assignments: Vec::new() }
    }
}

impl<'a> Advice<'a> {
    pub(super) fn then(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        self.changes.extend(next.changes);
        self.assignments.extend(next.assignments);
        Self { words: self.words.then(&next.words), ..self }
    }

    pub(in crate::diagnose) fn snippets(&self, context: &Context<'a>) -> Vec<Snippet> {
        snippet::snippets([assignments(context, &self.changes), self.assignments.clone()].concat())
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
        Scope::Medic => own_row::assign(context, key, to.clone()),
    };
    changes.iter().flat_map(assign).collect()
}
