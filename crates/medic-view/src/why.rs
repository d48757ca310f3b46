//! The list of failures that `/why` shows.

use medic_core::record::{Attempt, Purpose};
use medic_core::text;
use medic_core::text::{Lang, Text};

use crate::block::block;

const MAX_EARLIER: usize = 3;

/// The latest of several attempts that failed alike.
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

fn repeats(a: &Attempt, b: &Attempt) -> bool {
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
        if let Some(same) = folded.iter_mut().find(|seen| repeats(&seen.attempt, &attempt)) {
            same.count += 1;
            // A title that fails beside a step must not hide what became of the step.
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

/// How many of `total` failed attempts no entry stands for.
pub fn left_out(folded: &[Folded], total: usize) -> usize {
    total - folded.iter().map(|entry| entry.count as usize).sum::<usize>()
}

/// The answer to `/why`.
pub fn render(folded: &[Folded], lang: Lang) -> String {
    if folded.is_empty() {
        return text!("No failures are on record for this conversation.", "这个对话没有失败记录。").get(lang).into();
    }
    let entries = folded.iter().filter_map(|entry| {
        let repeats = entry.repeats().map(|repeats| format!("\n  ({})", repeats.get(lang)));
        Some(block(&entry.attempt, lang)? + &repeats.unwrap_or_default())
    });
    entries.collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::tests::failed;

    #[test]
    fn a_remedy_is_never_folded_away_and_gets_one_note() {
        let remedied = |attempt, remedy: Option<&str>| {
            let mut attempt = failed(1, attempt, "EMPTY_RESPONSE", Purpose::Step);
            attempt.verdict.as_mut().unwrap().remedy = remedy.map(Text::same);
            attempt
        };
        let newest_first = vec![
            remedied(5, None),
            remedied(4, Some("B")),
            remedied(3, Some("A")),
            remedied(2, Some("A")),
            remedied(1, None),
        ];
        let folded = fold(newest_first.clone(), 10);
        assert_eq!(
            folded.iter().map(|it| (it.attempt.attempt, it.count)).collect::<Vec<_>>(),
            [(5, 2), (4, 1), (3, 2)]
        );
        assert!(render(&folded, Lang::En).ends_with("  next: stop\n  remedy: A\n  (2 attempts failed this way)"));

        let notes = crate::notes::turn_notes(&medic_core::config::ActiveConfig::default(), newest_first);
        let lines: Vec<_> = notes.into_iter().map(|note| (note.text.en, note.repeats.map(|it| it.en))).collect();
        assert_eq!(lines, [("A".into(), Some("2 times".into())), ("B".into(), None)]);
    }

    #[test]
    fn folds_repeats_within_a_turn_and_keeps_the_newest() {
        let newest_first = [
            failed(2, 1, "EMPTY_RESPONSE", Purpose::Title),
            failed(2, 3, "EMPTY_RESPONSE", Purpose::Step),
            failed(2, 2, "QUEUE_FULL", Purpose::Step),
            failed(2, 1, "EMPTY_RESPONSE", Purpose::Step),
            failed(1, 1, "EMPTY_RESPONSE", Purpose::Step),
        ];
        let summary = |keep| -> Vec<_> {
            fold(newest_first.clone(), keep)
                .iter()
                .map(|it| (it.attempt.place.turn, it.attempt.attempt, it.count))
                .collect()
        };
        assert_eq!(summary(10), [(2, 3, 3), (2, 2, 1), (1, 1, 1)]);
        assert_eq!(summary(1), [(2, 3, 3)]);
    }
}
