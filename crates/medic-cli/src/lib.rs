//! The `dsh-medic` command.

mod args;
mod check;
mod error;
mod explain;
mod home;
mod logged;
mod output;
mod paste;
mod report;
mod scan;
mod since;
mod tasks;
mod why;

use std::ffi::OsString;

use args::Request;
use error::Error;
use home::{Home, Preferences};
use medic_core::config::settings::{Route, Settings};
use medic_core::diagnose::Context;
use medic_core::redact::Redactor;
use medic_core::text::Lang;
use output::Output;

/// What every subcommand works with.
struct App {
    home: Home,
    settings: Settings,
    /// A log or a paste doesn't say what the key was, so this knows the keys in the environment.
    redactor: Redactor,
    out: Output,
}

impl App {
    /// dsh's settings may have changed since a failure, so a verdict claims no current values.
    fn context<'a>(&'a self, provider: &'a str, model: &'a str) -> Context<'a> {
        Context {
            provider,
            model,
            settings: self.settings.for_route(&Route { provider: provider.into(), model: model.into() }),
            ..Context::default()
        }
    }

    fn answer(&self, request: Request) -> Result<(), Error> {
        match request {
            Request::Why { target, keep } => scan::with_threads(|| why::run(self, target.as_deref(), keep)),
            Request::Explain { input, provider } => explain::run(self, &input, &provider),
            Request::Report { since, markdown } => scan::with_threads(|| report::run(self, &since, markdown)),
            Request::Tasks { since } => scan::with_threads(|| tasks::run(self, &since)),
            Request::Check => check::run(self),
            Request::Print(text) => self.out.print(&text),
        }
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
    let outcome = args::parse(args, out.lang).and_then(|(request, json)| {
        if !matches!(request, Request::Check | Request::Print(_)) {
            for line in &unreadable {
                out.warn(line);
            }
        }
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        App { home, settings, redactor: Redactor::for_environment(variables), out: Output { json, ..out } }
            .answer(request)
    });
    outcome.map_or_else(|error| error.report(out), |()| 0)
}
