//! The `medic:` block of lines that the terminal shows for a failed attempt.

use medic_core::cause::Certainty;
use medic_core::record::Attempt;
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::{Lang, Text};
use medic_core::verdict::Verdict;

/// The block for a failed attempt, without a final newline. A successful attempt has none.
pub fn block(attempt: &Attempt, lang: Lang) -> Option<String> {
    repeated_block(attempt, None, lang)
}

/// The same, with a line that says how many attempts failed in this way.
pub(crate) fn repeated_block(attempt: &Attempt, repeats: Option<&Text>, lang: Lang) -> Option<String> {
    let verdict = attempt.verdict.as_ref()?;
    // We print the whole id, because dsh needs all of it to resume a session.
    let (session, turn) = (printable(&attempt.place.session), attempt.place.turn);
    let heading = format!("medic: session={session} turn {turn} attempt {} [{}]", attempt.attempt, verdict.cause);
    Some(format!("{heading}\n{}", indented(verdict, attempt.next.as_ref(), repeats, lang)))
}

/// The lines under a block's heading. We mark a likely verdict here. A guess already says that it is one.
pub fn indented(verdict: &Verdict, next: Option<&Text>, repeats: Option<&Text>, lang: Lang) -> String {
    let mut verdict = verdict.clone();
    if verdict.certainty == Certainty::Likely {
        verdict.verdict = verdict.verdict.then(&text!("(likely)", "（很可能）"));
    }
    let extras = [("next", next), ("remedy", verdict.remedy.as_ref())];
    let extras = extras.into_iter().filter_map(|(label, text)| Some((label, text?.get(lang))));
    let lines = verdict.lines(lang).into_iter().chain(extras);
    let written =
        lines.filter(|(_, line)| !line.is_empty()).map(|(label, line)| format!("  {label}: {}", printable(line)));
    let repeats = repeats.map(|repeats| format!("  ({})", repeats.get(lang)));
    // The YAML comes last and isn't indented, so that it can be copied as it stands.
    let snippets = verdict.snippets.iter().map(|it| format!("  paste: {}\n{}", printable(it.how.get(lang)), it.yaml));
    written.chain(repeats).chain(snippets).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use medic_core::diagnose::{Context, diagnose};
    use medic_core::evidence::{Evidence, Failure};
    use medic_core::record::{Place, Purpose};

    pub(crate) fn failed(turn: u32, attempt: u32, code: &str, purpose: Purpose) -> Attempt {
        let evidence = Evidence::logged(Failure { code: code.into(), message: "failed".into(), ..Failure::default() });
        Attempt {
            place: Place { session: "session-ccc41e50-1111".into(), turn, ..Place::default() },
            attempt,
            purpose,
            verdict: diagnose(&evidence, &Context::default()).map(|diagnosed| diagnosed.verdict),
            next: Some(Text::same("stop")),
            ..Attempt::default()
        }
    }

    #[test]
    fn the_heading_and_labels_are_the_same_in_both_languages() {
        for lang in [Lang::En, Lang::Zh] {
            let block = block(&failed(1, 2, "EMPTY_RESPONSE", Purpose::Step), lang).unwrap();
            let lines: Vec<_> = block.lines().collect();
            assert_eq!(lines[0], "medic: session=session-ccc41e50-1111 turn 1 attempt 2 [empty-response]");
            let labels: Vec<_> = lines[1..].iter().map(|line| line.split(':').next().unwrap()).collect();
            assert_eq!(labels, ["  verdict", "  evidence", "  fix", "  next"]);
        }
    }
}
