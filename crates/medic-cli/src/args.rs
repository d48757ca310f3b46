//! Turns the command line into a [`Request`].

use std::ffi::OsString;

use clap::ArgMatches;
use clap::builder::StyledStr;
use clap::error::ContextValue;
use clap_complete::Shell;
use medic_core::text::Lang;

use crate::command::{NAME, command};
use crate::display::safe_argument;
use crate::error::Error;

pub(crate) enum Request {
    Why {
        target: Option<OsString>,
        keep: Option<usize>,
    },
    Tasks {
        since: String,
    },
    Explain {
        input: Vec<OsString>,
        provider: String,
    },
    Report {
        since: String,
        markdown: bool,
    },
    Check,
    /// Help, the version or completions.
    Print(String),
}

/// The value of `--lang`, which we need before clap runs, to build the help in that language.
pub(crate) fn language_in(args: &[OsString]) -> Option<String> {
    let args: Vec<_> = args.iter().filter_map(|arg| arg.to_str()).take_while(|arg| *arg != "--").collect();
    let value_at = |(index, arg): (usize, &&str)| match *arg {
        "--lang" => args.get(index + 1).map(|value| (*value).into()),
        _ => arg.strip_prefix("--lang=").map(String::from),
    };
    args.iter().enumerate().rev().find_map(value_at)
}

/// The request, and whether it asks for JSON.
pub(crate) fn parse(args: Vec<OsString>, lang: Lang) -> Result<(Request, bool), Error> {
    let mut command = command(lang);
    let matches = match command.try_get_matches_from_mut(args) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => return Err(Error::Usage(with_safe_arguments(error))),
        Err(help) => return Ok((Request::Print(help.render().ansi().to_string()), false)),
    };
    let string = |matches: &ArgMatches, id| matches.get_one::<String>(id).cloned().unwrap_or_default();
    let json = matches.get_flag("json");
    let request = match matches.subcommand() {
        Some(("why", it)) => Request::Why { target: it.get_one("target").cloned(), keep: it.get_one("keep").copied() },
        Some(("tasks", it)) => Request::Tasks { since: string(it, "since") },
        Some(("explain", it)) => Request::Explain {
            input: it.get_many("input").into_iter().flatten().cloned().collect(),
            provider: string(it, "provider"),
        },
        Some(("report", it)) if json && it.get_flag("markdown") => return Err(Error::JsonAndMarkdown),
        Some(("report", it)) => Request::Report { since: string(it, "since"), markdown: it.get_flag("markdown") },
        Some(("check", _)) => Request::Check,
        Some((_, it)) => {
            let (shell, mut script) = (it.get_one("shell").copied().unwrap_or(Shell::Bash), Vec::new());
            clap_complete::generate(shell, &mut command, NAME, &mut script);
            Request::Print(String::from_utf8_lossy(&script).into())
        }
        None => Request::Print(command.render_help().ansi().to_string()),
    };
    Ok((request, json))
}

/// clap's error repeats what the user typed. This removes keys and terminal codes from those parts.
fn with_safe_arguments(mut error: clap::Error) -> clap::Error {
    let safe_tip = |tip: &StyledStr| safe_argument(&tip.to_string()).into();
    let parts: Vec<_> = error.context().map(|(kind, value)| (kind, value.clone())).collect();
    for (kind, value) in parts {
        match value {
            ContextValue::String(typed) => error.insert(kind, ContextValue::String(safe_argument(&typed))),
            ContextValue::StyledStrs(tips) => {
                error.insert(kind, ContextValue::StyledStrs(tips.iter().map(safe_tip).collect()))
            }
            _ => continue,
        };
    }
    error
}
