//! A failure as Markdown for a public bug report.
//!
//! A verdict holds no keys. A report also drops what would identify its author: session ids, hosts, addresses and paths.

use std::sync::LazyLock;

use medic_core::config::ActiveConfig;
use medic_core::record::Attempt;
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::{Lang, Text};
use medic_core::verdict::Verdict;
use regex_lite::{Captures, Regex};
use url::Url;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?<scheme>\w+://)(?:\[redacted\]@)?(?<host>\[[0-9a-fA-F:]+\]|[\w.-]+)",
        r"|(?<address>\b\d{1,3}(?:\.\d{1,3}){3}\b)",
        r"|(?<email>[\w.+-]+@[\w-]+\.[\w.-]+)",
        r"|(?<account>\borg[-_][A-Za-z0-9]{8,})",
        r"|(?:/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\\s]+",
    ))
    .expect("the pattern is a constant, and tests compile it")
});

fn mask(found: &Captures<'_>) -> String {
    match found.name("host").or(found.name("address")) {
        Some(host) if LOOPBACK.contains(&host.as_str()) => found[0].into(),
        Some(_) => format!("{}[host]", found.name("scheme").map_or("", |scheme| scheme.as_str())),
        None if found.name("email").or(found.name("account")).is_some() => "[redacted]".into(),
        None => "~".into(),
    }
}

fn anonymous(text: &str, active: &ActiveConfig, attempt: &Attempt) -> String {
    let mut text = printable(text);
    for file in [&active.host.files.settings, &active.host.files.patch].into_iter().flatten() {
        text = text.replace(file, file.rsplit(['/', '\\']).next().unwrap_or_default());
    }
    text = PERSONAL.replace_all(&text, mask).into_owned();
    // Socket errors name the host with no scheme before it.
    let base_url = active.host.provider(&attempt.place.provider).and_then(|route| route.value["baseURL"].as_str());
    for url in [attempt.origin.as_deref(), base_url].into_iter().flatten().filter_map(|url| Url::parse(url).ok()) {
        if let Some(host) = url.host_str().filter(|host| !LOOPBACK.contains(host)) {
            text = text.replace(host, "[host]");
        }
    }
    text
}

pub(crate) fn report(active: &ActiveConfig, attempt: &Attempt, verdict: &Verdict, note: Option<&Text>) -> Text {
    let ((settings, _), place) = (active.settings(), &attempt.place);
    let plan = active.host_for_engine().plan(&place.provider, &settings);
    let api = active.host.provider(&place.provider).and_then(|route| route.value["api"].as_str());
    let also = verdict.also.map(|also| format!(", also {also}")).unwrap_or_default();
    let facts = [
        ("cause", Some(format!("{} ({}{also})", verdict.cause, verdict.certainty))),
        ("route", (!place.provider.is_empty()).then(|| format!("{}/{}", place.provider, place.model))),
        ("api", api.map(String::from)),
        ("status", attempt.status.map(|status| status.to_string())),
        ("attempt", (attempt.attempt > 0).then(|| attempt.attempt.to_string())),
        ("policy", Some(format!("{} ({})", plan.policy, plan.source))),
        ("dsh-medic", Some(env!("CARGO_PKG_VERSION").into())),
    ];
    let in_lang = |lang: Lang| {
        let extras = [("next", attempt.next.as_ref()), ("note", note)];
        let lines = (verdict.lines(lang).into_iter())
            .chain(extras.into_iter().filter_map(|(label, text)| Some((label, text?.get(lang)))))
            .chain(facts.iter().filter_map(|(label, fact)| Some((*label, fact.as_deref()?))));
        // Each line begins with our label, so nothing that a provider wrote can close the fence.
        let body: Vec<_> =
            lines.map(|(label, line)| format!("{label}: {}", anonymous(line, active, attempt))).collect();
        let heading = text!("dsh-medic report: {title}", "dsh-medic 报告：{title}", title = verdict.cause.title());
        format!("### {}\n\n```text\n{}\n```\n", heading.get(lang), body.join("\n"))
    };
    Text { en: in_lang(Lang::En), zh: in_lang(Lang::Zh) }
}
