//! A failure as Markdown for a public bug report.

use medic_core::anonymizer::Anonymizer;
use medic_core::config::ActiveConfig;
use medic_core::config::settings::Settings;
use medic_core::record::Attempt;
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::{Lang, Text};
use medic_core::verdict::Verdict;

fn anonymizer(active: &ActiveConfig, attempt: &Attempt, settings: &Settings) -> Anonymizer {
    // A verdict may be older than the settings, and `next` may name a fallback that is no longer active.
    let fallbacks = settings.fallback_for(&attempt.place.route());
    let providers = fallbacks.iter().map(|route| route.provider.as_str()).chain([attempt.place.provider.as_str()]);
    let mut anonymizer = Anonymizer::new(&active.dsh, providers);
    anonymizer.hide_hostname_of(attempt.origin.as_deref().unwrap_or_default());
    for model in fallbacks.iter().map(|route| &route.model).chain([&attempt.place.model]) {
        anonymizer.hide_folder_of(model);
    }
    anonymizer
}

pub(super) fn bug_report(active: &ActiveConfig, attempt: &Attempt, verdict: &Verdict, note: Option<&Text>) -> Text {
    let ((settings, _), place) = (active.settings(), &attempt.place);
    let plan = active.dsh_settings_for_engine().plan(&place.provider, settings.for_route(&place.route()));
    let api = active.dsh.provider(&place.provider).and_then(|provider| provider.value["api"].as_str());
    let anonymizer = anonymizer(active, attempt, &settings);
    let also = verdict.also.map(|also| format!(", also {also}")).unwrap_or_default();
    let facts = [
        ("cause", Some(format!("{} ({}{also})", verdict.cause, verdict.certainty))),
        ("route", (!place.provider.is_empty()).then(|| anonymizer.route(&place.provider, &place.model))),
        ("api", api.map(String::from)),
        ("status", attempt.status.map(|status| status.to_string())),
        ("attempt", (attempt.attempt > 0).then(|| attempt.attempt.to_string())),
        ("policy", Some(format!("{} ({})", plan.policy, plan.source))),
        ("dsh-medic", Some(env!("CARGO_PKG_VERSION").into())),
    ];
    let in_lang = |lang: Lang| {
        let extras = [("next", attempt.next.as_ref()), ("remedy", verdict.remedy.as_ref()), ("note", note)];
        let lines = (verdict.lines(lang).into_iter())
            .chain(extras.into_iter().filter_map(|(label, text)| Some((label, text?.get(lang)))))
            .map(|(label, line)| (label, anonymizer.line(line)))
            .chain(facts.iter().filter_map(|(label, fact)| Some((*label, printable(fact.as_deref()?)))));
        // Each line begins with our label, so a provider's text can't end the Markdown code block.
        let body: Vec<_> = lines.map(|(label, line)| format!("{label}: {line}")).collect();
        let heading = text!("dsh-medic report: {title}", "dsh-medic 报告：{title}", title = verdict.cause.title());
        format!("### {}\n\n```text\n{}\n```\n", heading.get(lang), body.join("\n"))
    };
    Text { en: in_lang(Lang::En), zh: in_lang(Lang::Zh) }
}
