//! One request's search for the edits that get it accepted. Refusals are free, and a success is paid for, so small sets
//! are tried before large ones.

use super::edit::Edit;
use super::suggest::{Suggestion, Suggestions};

/// Edits to add for the next attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trial {
    /// The edits.
    pub edits: Vec<Edit>,
    /// The error points at them. Otherwise this is an experiment.
    pub is_pointed: bool,
}

/// Which trials the decision permits now.
#[derive(Debug, Clone, Copy)]
pub struct Allowed {
    /// Edits that the error doesn't point at.
    pub experiments: bool,
    /// Edits that give the model less.
    pub lossy: bool,
    /// Edits to something that the route has served before.
    pub doubtful: bool,
    /// How many more requests may be made.
    pub requests: usize,
}

/// An edit that was in force when a request succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    /// The edit.
    pub edit: Edit,
    /// An error pointed at it, and went away. Otherwise the success may have been luck, or another edit's doing.
    pub is_proven: bool,
}

/// What an error was, for telling whether an edit changed it.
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
    /// Edits that stay for all later attempts.
    kept: Vec<Found>,
    /// The trial of the attempt under way.
    current: Option<Trial>,
    tried: Vec<Trial>,
    /// The refusal of the request with only the kept edits, and what to try for it.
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

    /// Whether the last refusal may be an experiment's own doing.
    pub fn last_was_experiment(&self) -> bool {
        self.last_was_experiment
    }

    /// Whether the attempt under way tries new edits.
    pub fn is_trying(&self) -> bool {
        self.current.is_some()
    }

    /// Whether the last refusal was shown by its numbers not to be random.
    pub fn is_proven_by_numbers(&self) -> bool {
        self.suggestions.is_proven_by_numbers
    }

    /// The edits that would be learned if the attempt under way succeeded.
    pub fn in_force(&self) -> Vec<Found> {
        let mut found = self.kept.clone();
        if let Some(trial) = &self.current {
            add(&mut found, &trial.edits, trial.is_pointed && self.error.blames_request);
        }
        found
    }

    /// Begins a trial.
    pub fn start(&mut self, trial: Trial) {
        self.trials += 1;
        self.tried.push(trial.clone());
        self.current = Some(trial);
    }

    /// Takes the refusal of the attempt under way.
    pub fn note_refusal(&mut self, error: ErrorSignature, suggestions: Suggestions) {
        self.last_was_experiment = false;
        if let Some(trial) = self.current.take() {
            let has_changed = error != self.error;
            let asks_for_other_edit = |it: &Suggestion| trial.edits.iter().all(|edit| !edit.conflicts_with(&it.edit));
            let got_further = error.is_overflow || suggestions.indicated.iter().any(asks_for_other_edit);
            // An experiment stays only if it got the request past one check, and on to another.
            if !(trial.is_pointed || has_changed && got_further) {
                self.last_was_experiment = true;
                return;
            }
            add(&mut self.kept, &trial.edits, trial.is_pointed && has_changed && self.error.blames_request);
            // Experiments that failed before may work now, on top of what was kept.
            self.tried.retain(|tried| tried.is_pointed || !has_changed);
        }
        (self.error, self.suggestions) = (error, suggestions);
    }

    /// What to try next, if anything is left.
    pub fn next_trial(&self, allowed: Allowed) -> Option<Trial> {
        let permitted = |suggestions: &[Suggestion]| -> Vec<Edit> {
            let is_permitted =
                |it: &&Suggestion| (allowed.doubtful || !it.is_doubtful) && (allowed.lossy || !it.edit.is_lossy());
            suggestions.iter().filter(is_permitted).map(|it| it.edit.clone()).collect()
        };
        if allowed.requests == 0 {
            return None;
        }
        let indicated = Trial { edits: permitted(&self.suggestions.indicated), is_pointed: true };
        if !indicated.edits.is_empty() && !self.tried.contains(&indicated) {
            return Some(indicated);
        }
        if !allowed.experiments {
            return None;
        }
        let sets = experiments(&permitted(&self.suggestions.experiments));
        let mut untried: Vec<_> = sets.into_iter().map(|edits| Trial { edits, is_pointed: false }).collect();
        untried.retain(|trial| !self.tried.contains(trial));
        // With too few requests left, the least likely single edits go first. The larger sets still hold them.
        while untried.len() > allowed.requests {
            let least_useful = untried.iter().rposition(|trial| trial.edits.len() == 1).unwrap_or(0);
            untried.remove(least_useful);
        }
        untried.into_iter().next()
    }
}

fn add(found: &mut Vec<Found>, edits: &[Edit], is_proven: bool) {
    found.retain(|old| edits.iter().all(|edit| !edit.conflicts_with(&old.edit)));
    found.extend(edits.iter().map(|edit| Found { edit: edit.clone(), is_proven }));
}

/// A strict server may refuse such an edit itself, and so hide that the others in its set had worked.
fn adds_something_unusual(edit: &Edit) -> bool {
    matches!(edit, Edit::SupplyReasoning | Edit::ThinkAtEffort(_) | Edit::RenameOutputLimit("max_completion_tokens"))
}

/// Each harmless edit alone and then all of them, and the same with the lossy ones added.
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
