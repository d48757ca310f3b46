//! `dsh-medic check`: mistakes in every profile's settings.

use medic_core::config::profile::Profile;
use medic_core::config::{ActiveConfig, Saved, words};
use medic_core::mistakes::{self, Mistake, MistakeKind};
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::{Lang, Text};
use medic_view::timers::TimersView;
use serde_json::json;

use crate::app::App;
use crate::display::safe_path;
use crate::error::Error;
use crate::output::HEADING;

/// A mistake in a shared file is listed once, with all the profiles that it affects.
struct ListedMistake {
    mistake: Mistake,
    profiles: Vec<String>,
}

fn timer_warnings(profile: &Profile, active: &ActiveConfig) -> Vec<Mistake> {
    let (settings, _) = active.settings();
    let mut warnings = Vec::new();
    for provider in &active.dsh.providers {
        let id = &provider.id;
        for warning in TimersView::from(active.dsh.timers(id, &settings)).warnings {
            let problem = text!("{id}: {warning}", "{id}：{warning}", warning = warning);
            warnings.push(Mistake {
                kind: MistakeKind::PointlessTimer,
                file: profile.file_of(provider).into(),
                problem,
                fix: None,
            });
        }
    }
    warnings
}

fn check(profile: &Profile, saved: Saved) -> Vec<Mistake> {
    let active =
        ActiveConfig { dsh: profile.dsh_settings(), config: profile.config_of("medic").clone(), saved, trouble: None };
    let mut found = mistakes::find(profile, &active, profile.provider_list());
    found.extend(timer_warnings(profile, &active));
    found.extend(mistakes::small_windows(profile, &active.dsh));
    found
}

fn list_mistakes(app: &App, profiles: &[(Option<String>, Profile)]) -> Vec<ListedMistake> {
    let state = app.home.state_file();
    let saved = state.read().map_err(|error| Mistake {
        kind: MistakeKind::UnreadableFile,
        file: safe_path(state.path()),
        problem: state.advice(&error),
        fix: None,
    });
    let mut listed: Vec<ListedMistake> = Vec::new();
    for (name, profile) in profiles {
        let found = check(profile, saved.clone().unwrap_or_default());
        for mistake in found.into_iter().chain(saved.clone().err()) {
            match listed.iter_mut().find(|entry| entry.mistake == mistake) {
                Some(known) if known.profiles.last() == name.as_ref() => {}
                Some(known) => known.profiles.extend(name.clone()),
                None => listed.push(ListedMistake { mistake, profiles: name.iter().cloned().collect() }),
            }
        }
    }
    tiny_sort::stable::sort_by_key(&mut listed, |entry| entry.mistake.kind.is_warning());
    listed
}

fn severity(mistake: &Mistake) -> Text {
    if mistake.kind.is_warning() { text!("warning", "警告") } else { text!("mistake", "错误") }
}

fn block(ListedMistake { mistake, profiles }: &ListedMistake, lang: Lang) -> String {
    let line = |text: &Text| printable(text.get(lang));
    let names = words::names(&profiles.iter().map(String::as_str).collect::<Vec<_>>());
    let file = &mistake.file;
    let place = if profiles.is_empty() {
        Text::same(file)
    } else {
        text!("{file} (profile: {names})", "{file}（profile：{names}）", names = names)
    };
    format!("{HEADING}{}:{HEADING:#} {}\n  {}\n", line(&severity(mistake)), line(&place), line(&mistake.message()))
}

pub(crate) fn run(app: &App) -> Result<(), Error> {
    let (profiles, lang) = (app.home.profiles(), app.out.lang);
    let listed = list_mistakes(app, &profiles);
    if app.out.json {
        for ListedMistake { mistake, profiles } in &listed {
            app.out.print_json(&json!({
                "severity": severity(mistake).en,
                "kind": mistake.kind,
                "file": mistake.file,
                "profiles": profiles,
                "problem": mistake.problem.get(lang),
                "fix": mistake.fix.as_ref().map(|fix| fix.get(lang)),
            }))?;
        }
    } else if !listed.is_empty() {
        app.out.print(&listed.iter().map(|entry| block(entry, lang)).collect::<Vec<_>>().join("\n"))?;
    }
    let mistakes = listed.iter().filter(|entry| !entry.mistake.kind.is_warning()).count();
    if mistakes > 0 {
        return Err(Error::Mistakes(mistakes));
    }
    let (home, count) = (safe_path(app.home.root()), profiles.iter().filter(|(name, _)| name.is_some()).count());
    app.out.print_nothing(&text!(
        "No mistakes found in {home} (profiles: {count}).",
        "{home} 中没有发现错误（profile：{count} 个）。"
    ))
}
