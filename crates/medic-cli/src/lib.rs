//! The `dsh-medic` command.

mod app;
mod args;
mod check;
mod command;
mod display;
mod error;
mod explain;
mod home;
mod in_history;
mod logged;
mod output;
mod paste;
mod report;
mod scan;
mod since;
mod tasks;
mod why;

use std::ffi::OsString;

use app::App;
use args::Request;
use error::Error;
use home::{Home, Preferences};
use medic_core::redact::Redactor;
use medic_core::text::Lang;
use output::Output;

fn answer(app: &App, request: Request) -> Result<(), Error> {
    match request {
        Request::Why { target, keep } => scan::with_threads(|| why::run(app, target.as_deref(), keep)),
        Request::Explain { input, provider } => explain::run(app, &input, &provider),
        Request::Report { since, markdown } => scan::with_threads(|| report::run(app, &since, markdown)),
        Request::Tasks { since } => scan::with_threads(|| tasks::run(app, &since)),
        Request::Check => check::run(app),
        Request::Print(text) => app.out.print(&text),
    }
}

fn lang_of(locale: Option<String>) -> Lang {
    Lang::from_locale(&locale.or_else(sys_locale::get_locale).unwrap_or_default())
}

/// The language that the user picked in any of dsh's profiles, or else the system's.
pub fn preferred_lang() -> Lang {
    lang_of(Home::find().preferences().locale)
}

/// Runs the command on the arguments after its name, and returns its exit code.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let home = Home::find();
    let Preferences { locale, settings, unreadable } = home.preferences();
    let out = Output { lang: lang_of(args::language_in(&args).or(locale)), json: false };
    let (request, json) = match args::parse(args, out.lang) {
        Ok(parsed) => parsed,
        Err(error) => return out.fail(&error),
    };
    // `check` lists unreadable files itself, and help doesn't use the settings.
    if !matches!(request, Request::Check | Request::Print(_)) {
        for line in &unreadable {
            out.warn(line);
        }
    }
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let app = App { home, settings, redactor: Redactor::for_environment(variables), out: Output { json, ..out } };
    match answer(&app, request) {
        Ok(()) => 0,
        Err(error) => out.fail(&error),
    }
}
