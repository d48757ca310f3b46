//! The list of failures that `/why` shows.

use medic_core::text;
use medic_core::text::Lang;

use crate::block::repeated_block;
pub use crate::fold::{Folded, fold};

/// The answer to `/why`.
pub fn render(folded: &[Folded], lang: Lang) -> String {
    if folded.is_empty() {
        return text!("No failures are on record for this conversation.", "这个对话没有失败记录。").get(lang).into();
    }
    let entries = folded.iter().filter_map(|entry| repeated_block(&entry.attempt, entry.repeats().as_ref(), lang));
    entries.collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use medic_core::record::Purpose;
    use medic_core::text::Text;
    use medic_core::verdict::Snippet;

    use super::*;
    use crate::block::tests::failed;

    #[test]
    fn nothing_follows_the_yaml_to_paste() {
        let mut attempt = failed(1, 1, "EMPTY_RESPONSE", Purpose::Step);
        let snippet = Snippet {
            file: "a.yml".into(),
            under: Vec::new(),
            how: Text::same("Add this."),
            yaml: "maxTokens: 1".into(),
        };
        attempt.verdict.as_mut().unwrap().snippets = vec![snippet];
        let shown = render(&fold(vec![attempt.clone(), attempt], 10), Lang::En);
        assert!(shown.ends_with("(2 attempts failed this way)\n  paste: Add this.\nmaxTokens: 1"), "{shown}");
    }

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
