//! Answers go to standard output, and all else to standard error.

use std::io::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use medic_core::redact::{Redactor, printable};
use medic_core::text::{Lang, Text};
use serde::Serialize;

use crate::error::Error;

pub(crate) const HEADING: Style = Style::new().bold();
const LABEL: Style = AnsiColor::Cyan.on_default();
const FIX_LABEL: Style = AnsiColor::Green.on_default().bold();

#[derive(Debug, Clone, Copy)]
pub(crate) struct Output {
    pub(crate) lang: Lang,
    pub(crate) json: bool,
}

impl Output {
    /// Prints whole lines. Styles are dropped unless the output is a terminal that wants them.
    #[expect(clippy::unused_self, reason = "all output goes through the one value")]
    pub(crate) fn print(self, text: &str) -> Result<(), Error> {
        let mut stdout = anstream::stdout().lock();
        writeln!(stdout, "{}", text.trim_end()).and_then(|()| stdout.flush()).map_err(Error::Write)
    }

    pub(crate) fn print_json(self, value: &impl Serialize) -> Result<(), Error> {
        self.print(&serde_json::to_string(value).map_err(|error| Error::Write(error.into()))?)
    }

    /// Says that there is nothing to show, without putting prose where JSON is expected.
    pub(crate) fn print_nothing(self, reason: &Text) -> Result<(), Error> {
        if self.json {
            self.warn(reason);
            return Ok(());
        }
        self.print(&printable(reason.get(self.lang)))
    }

    pub(crate) fn warn(self, text: &Text) {
        // There is nowhere left to report a failure to write here.
        let _ = writeln!(anstream::stderr(), "dsh-medic: {}", printable(text.get(self.lang)));
    }
}

/// Picks out the headings and labels of verdict blocks.
pub(crate) fn styled(blocks: &str) -> String {
    let lines = blocks.lines().map(|line| match line.split_once(':') {
        Some(("medic", _)) => format!("{HEADING}{line}{HEADING:#}"),
        Some((label @ "  fix", rest)) => format!("{FIX_LABEL}{label}:{FIX_LABEL:#}{rest}"),
        Some((label, rest)) => format!("{LABEL}{label}:{LABEL:#}{rest}"),
        None => line.into(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// An argument as an error repeats it. It may be a paste in the wrong place, keys and all.
pub(crate) fn echoed(argument: &str) -> String {
    Redactor::for_names().quote(argument)
}

pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// A time on the user's clock.
pub(crate) fn local_time(at_ms: u64) -> String {
    let time = at_ms.try_into().ok().and_then(|ms| Timestamp::from_millisecond(ms).ok()).unwrap_or(Timestamp::MAX);
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
