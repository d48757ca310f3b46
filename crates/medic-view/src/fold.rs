//! Folds attempts that failed in the same way into one entry, so that a list shows them once.

use medic_core::record::{Attempt, Purpose};
use medic_core::text;
use medic_core::text::Text;

const MAX_EARLIER: usize = 3;

/// The latest of several attempts that failed in the same way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folded {
    /// The latest attempt.
    pub attempt: Attempt,
    /// How many there were.
    pub count: u32,
    /// A few of those before the latest, newest first.
    pub earlier: Vec<Attempt>,
}

impl Folded {
    /// Says how often it happened, if more than once.
    pub fn repeats(&self) -> Option<Text> {
        let count = self.count;
        (count > 1).then(|| text!("{count} attempts failed this way", "共有 {count} 次尝试以同样方式失败"))
    }
}

fn remedy(attempt: &Attempt) -> Option<&Text> {
    attempt.verdict.as_ref()?.remedy.as_ref()
}

fn failed_the_same_way(a: &Attempt, b: &Attempt) -> bool {
    let kind = |attempt: &Attempt| attempt.verdict.as_ref().map(|verdict| (verdict.cause, verdict.also));
    let (here, there) = (&a.place, &b.place);
    if (&here.session, here.turn, &here.provider) != (&there.session, there.turn, &there.provider) {
        return false;
    }
    // An attempt with a remedy folds only with the same remedy, so that none is hidden.
    if remedy(a).is_some() || remedy(b).is_some() {
        return remedy(a) == remedy(b) && here.model == there.model;
    }
    // Timeouts of different tools need different fixes.
    kind(a) == kind(b) && (a.purpose != Purpose::Tool || a.verdict == b.verdict)
}

/// Folds the failures of one turn and provider that share a cause or a remedy, and keeps the first `keep`.
/// Both lists are newest first.
pub fn fold(failures: impl IntoIterator<Item = Attempt>, keep: usize) -> Vec<Folded> {
    let mut folded: Vec<Folded> = Vec::new();
    for attempt in failures {
        if let Some(same) = folded.iter_mut().find(|seen| failed_the_same_way(&seen.attempt, &attempt)) {
            same.count += 1;
            // A title request may fail together with a step. We show the step, because it matters more.
            if same.attempt.purpose == Purpose::Title && attempt.purpose != Purpose::Title {
                same.attempt = attempt;
            } else if same.earlier.len() < MAX_EARLIER && same.attempt.purpose == attempt.purpose {
                same.earlier.push(attempt);
            }
        } else if folded.len() < keep {
            folded.push(Folded { attempt, count: 1, earlier: Vec::new() });
        }
    }
    folded
}

/// How many of the `total` failed attempts are in none of the entries.
pub(crate) fn left_out(folded: &[Folded], total: usize) -> usize {
    total - folded.iter().map(|entry| entry.count as usize).sum::<usize>()
}
