//! Failed attempts as text: the terminal's block, and the list that `/why` shows.

use serde::Serialize;
use ts_rs::TS;

use crate::cause::Certainty;
use crate::record::{Attempt, Purpose};
use crate::redact::printable;
use crate::text;
use crate::text::{Lang, Text};
use crate::verdict::Verdict;

const SHORT_ID_CHARS: usize = 8;

/// A session id cut after the first characters of its random part, as in `session-ccc41e50`.
pub fn short_id(session: &str) -> String {
    let prefix = if session.starts_with("session-") { "session-".len() } else { 0 };
    printable(session).chars().take(prefix + SHORT_ID_CHARS).collect()
}

/// The block for a failed attempt, without a final newline. A successful attempt has none.
pub fn block(attempt: &Attempt, lang: Lang) -> Option<String> {
    let verdict = attempt.verdict.as_ref()?;
    let (session, turn) = (short_id(&attempt.place.session), attempt.place.turn);
    let heading = format!("medic: session={session} turn {turn} attempt {} [{}]", attempt.attempt, verdict.cause);
    Some(format!("{heading}\n{}", indented(verdict, attempt.next.as_ref(), lang)))
}

/// The lines under a block's heading. A verdict says so itself when it is a guess, and is marked when it is likely.
pub fn indented(verdict: &Verdict, next: Option<&Text>, lang: Lang) -> String {
    let mut verdict = verdict.clone();
    if verdict.certainty == Certainty::Likely {
        verdict.verdict = verdict.verdict.then(&text!("(likely)", "（很可能）"));
    }
    let lines = verdict.lines(lang).into_iter().chain(next.map(|next| ("next", next.get(lang))));
    let written =
        lines.filter(|(_, line)| !line.is_empty()).map(|(label, line)| format!("  {label}: {}", printable(line)));
    written.collect::<Vec<_>>().join("\n")
}

/// The latest of several attempts that failed alike.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Folded {
    /// The latest attempt.
    pub attempt: Attempt,
    /// How many there were.
    pub count: u32,
}

impl Folded {
    /// Says how often it happened, if more than once.
    pub fn repeats(&self) -> Option<Text> {
        let count = self.count;
        (count > 1).then(|| text!("{count} attempts failed this way", "共有 {count} 次尝试以同样方式失败"))
    }
}

fn repeats(a: &Attempt, b: &Attempt) -> bool {
    let kind = |attempt: &Attempt| attempt.verdict.as_ref().map(|verdict| (verdict.cause, verdict.also));
    let (here, there) = (&a.place, &b.place);
    // Timeouts of different tools need different fixes.
    let same_tool = a.purpose != Purpose::Tool || a.verdict == b.verdict;
    (&here.session, here.turn, &here.provider, kind(a)) == (&there.session, there.turn, &there.provider, kind(b))
        && same_tool
}

/// Folds the failures of one turn that share a cause and a route, and keeps the first `keep`. Both lists are newest first.
pub fn fold(failures: impl IntoIterator<Item = Attempt>, keep: usize) -> Vec<Folded> {
    let mut folded: Vec<Folded> = Vec::new();
    for attempt in failures {
        if let Some(same) = folded.iter_mut().find(|seen| repeats(&seen.attempt, &attempt)) {
            same.count += 1;
            // A title that fails beside a step must not hide what became of the step.
            if same.attempt.purpose == Purpose::Title && attempt.purpose != Purpose::Title {
                same.attempt = attempt;
            }
        } else if folded.len() < keep {
            folded.push(Folded { attempt, count: 1 });
        }
    }
    folded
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
    use crate::diagnose::{Context, diagnose};
    use crate::evidence::{Evidence, Failure};
    use crate::record::Place;

    fn failed(turn: u32, attempt: u32, code: &str, purpose: Purpose) -> Attempt {
        let evidence = Evidence::logged(Failure { code: code.into(), message: "failed".into(), ..Failure::default() });
        Attempt {
            place: Place { session: "session-ccc41e50-1111".into(), turn, ..Place::default() },
            attempt,
            purpose,
            verdict: diagnose(&evidence, &Context::default()).map(|diagnosis| diagnosis.verdict),
            next: Some(Text::same("stop")),
            ..Attempt::default()
        }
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

    #[test]
    fn the_heading_and_labels_are_the_same_in_both_languages() {
        for lang in [Lang::En, Lang::Zh] {
            let block = block(&failed(1, 2, "EMPTY_RESPONSE", Purpose::Step), lang).unwrap();
            let lines: Vec<_> = block.lines().collect();
            assert_eq!(lines[0], "medic: session=session-ccc41e50 turn 1 attempt 2 [empty-response]");
            let labels: Vec<_> = lines[1..].iter().map(|line| line.split(':').next().unwrap()).collect();
            assert_eq!(labels, ["  verdict", "  evidence", "  fix", "  next"]);
        }
    }
}
