//! The search for the edits with which a provider accepts one request.
//!
//! A refused request costs nothing, and the first one that succeeds ends the search. So we try small sets of edits
//! before large ones. A *trial* is one set of edits. An *experiment* is a trial that the error doesn't indicate.

use super::edit::Edit;
use super::suggest::{Suggestion, Suggestions};

/// Edits to add for the next call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trial {
    /// The edits.
    pub edits: Vec<Edit>,
    /// The error indicates these edits. Otherwise this is an experiment.
    pub is_indicated: bool,
}

/// Which trials the decision permits now.
#[derive(Debug, Clone, Copy)]
pub struct AllowedTrials {
    /// Edits that the error doesn't indicate.
    pub experiments: bool,
    /// Edits that give the model less.
    pub lossy: bool,
    /// Edits to a part of the request that the route has accepted before.
    pub doubtful: bool,
    /// How many more requests may be made.
    pub requests: usize,
}

/// An edit that was in force when a request succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AppliedEdit {
    /// The edit.
    pub edit: Edit,
    /// An error indicated this edit, and the edit ended that error. Otherwise luck or another edit may explain the
    /// success.
    pub is_proven: bool,
}

/// A summary of an error. We compare two of them to see whether an edit changed the error.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ErrorSignature {
    /// Its words, without the digits that differ in each answer.
    words: String,
    /// It says that the request is at fault, and not that the server is in trouble.
    blames_request: bool,
    is_overflow: bool,
}

impl ErrorSignature {
    /// The signature of an error with this message.
    pub fn new(message: &str, blames_request: bool, is_overflow: bool) -> Self {
        let words = message.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect();
        Self { words, blames_request, is_overflow }
    }
}

/// The state of the search.
#[derive(Debug, Clone, Default)]
pub struct Search {
    /// Edits that stay for all later calls.
    kept: Vec<AppliedEdit>,
    /// The trial of the call under way.
    current: Option<Trial>,
    tried: Vec<Trial>,
    /// The error that the request gets with only the kept edits. `suggestions` are for this error.
    error: ErrorSignature,
    suggestions: Suggestions,
    last_was_experiment: bool,
    trials: u32,
}

impl Search {
    /// How many trials have been made.
    pub fn trials(&self) -> u32 {
        self.trials
    }

    /// Whether an experiment may itself have caused the last refusal.
    pub fn last_was_experiment(&self) -> bool {
        self.last_was_experiment
    }

    /// Whether the call under way tries new edits.
    pub fn is_trying(&self) -> bool {
        self.current.is_some()
    }

    /// Whether the numbers in the last refusal prove that the request breaks a limit.
    pub fn is_proven_by_numbers(&self) -> bool {
        self.suggestions.is_proven_by_numbers
    }

    /// The edits that we would remember if the call under way succeeded.
    pub fn in_force(&self) -> Vec<AppliedEdit> {
        let mut found = self.kept.clone();
        if let Some(trial) = &self.current {
            add(&mut found, &trial.edits, trial.is_indicated && self.error.blames_request);
        }
        found
    }

    /// Begins a trial.
    pub fn start(&mut self, trial: Trial) {
        self.trials += 1;
        self.tried.push(trial.clone());
        self.current = Some(trial);
    }

    /// Records that the provider refused the call under way.
    pub fn note_refusal(&mut self, error: ErrorSignature, suggestions: Suggestions) {
        self.last_was_experiment = false;
        if let Some(trial) = self.current.take() {
            let has_changed = error != self.error;
            let asks_for_other_edit = |it: &Suggestion| trial.edits.iter().all(|edit| !edit.conflicts_with(&it.edit));
            let got_further = error.is_overflow || suggestions.indicated.iter().any(asks_for_other_edit);
            // We keep an experiment only if the server now complains about something else, which shows that it helped.
            let made_progress = has_changed && got_further;
            if !trial.is_indicated && !made_progress {
                self.last_was_experiment = true;
                return;
            }
            add(&mut self.kept, &trial.edits, trial.is_indicated && has_changed && self.error.blames_request);
            // Experiments that failed before may work now, on top of what was kept.
            self.tried.retain(|tried| tried.is_indicated || !has_changed);
        }
        (self.error, self.suggestions) = (error, suggestions);
    }

    /// What to try next, if anything is left.
    pub fn next_trial(&self, allowed: AllowedTrials) -> Option<Trial> {
        let permitted = |suggestions: &[Suggestion]| -> Vec<Edit> {
            let is_permitted =
                |it: &&Suggestion| (allowed.doubtful || !it.is_doubtful) && (allowed.lossy || !it.edit.is_lossy());
            suggestions.iter().filter(is_permitted).map(|it| it.edit.clone()).collect()
        };
        if allowed.requests == 0 {
            return None;
        }
        let indicated = Trial { edits: permitted(&self.suggestions.indicated), is_indicated: true };
        if !indicated.edits.is_empty() && !self.tried.contains(&indicated) {
            return Some(indicated);
        }
        if !allowed.experiments {
            return None;
        }
        let sets = experiments(&permitted(&self.suggestions.experiments));
        let mut untried: Vec<_> = sets.into_iter().map(|edits| Trial { edits, is_indicated: false }).collect();
        untried.retain(|trial| !self.tried.contains(trial));
        // If too few requests are left, we skip the least likely single edits. The larger sets still include them.
        while untried.len() > allowed.requests {
            let least_useful = untried.iter().rposition(|trial| trial.edits.len() == 1).unwrap_or(0);
            untried.remove(least_useful);
        }
        untried.into_iter().next()
    }
}

fn add(found: &mut Vec<AppliedEdit>, edits: &[Edit], is_proven: bool) {
    found.retain(|old| edits.iter().all(|edit| !edit.conflicts_with(&old.edit)));
    found.extend(edits.iter().map(|edit| AppliedEdit { edit: edit.clone(), is_proven }));
}

/// A strict server may refuse such an edit. In a set, that would hide that the other edits had worked.
fn adds_something_unusual(edit: &Edit) -> bool {
    matches!(edit, Edit::SupplyReasoning | Edit::ThinkAtEffort(_) | Edit::RenameOutputLimit("max_completion_tokens"))
}

/// The sets to try, in order: each harmless edit alone, all harmless edits, each lossy edit alone, and then all edits.
fn experiments(edits: &[Edit]) -> Vec<Vec<Edit>> {
    let (lossy, harmless): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.is_lossy());
    let mut sets = Vec::new();
    let mut together: Vec<Edit> = Vec::new();
    for group in [harmless, lossy] {
        let size_before = together.len();
        for edit in group {
            sets.push(vec![edit.clone()]);
            if !adds_something_unusual(edit) && together.iter().all(|other| !other.conflicts_with(edit)) {
                together.push(edit.clone());
            }
        }
        if together.len() > size_before.max(1) {
            sets.push(together.clone());
        }
    }
    sets
}
