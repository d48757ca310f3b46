//! Answers go to standard output, and all else to standard error.

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use medic_core::redact::printable;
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

    /// Says why there is nothing to show.
    /// With `--json` it goes to standard error, so that standard output is only JSON.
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

    /// Tells the user why the command failed, and returns the exit code.
    pub(crate) fn fail(self, error: &Error) -> u8 {
        match error {
            // The reader closed the pipe, as `head` does, and wants no more.
            Error::Write(error) if error.kind() == ErrorKind::BrokenPipe => return 0,
            Error::Usage(error) => _ = error.print(),
            _ => self.warn(&error.advice()),
        }
        error.exit_code()
    }
}

/// Adds colour to the headings and labels of verdict blocks.
pub(crate) fn styled(blocks: &str) -> String {
    let lines = blocks.lines().map(|line| match line.split_once(':') {
        Some(("medic", _)) => format!("{HEADING}{line}{HEADING:#}"),
        Some((label @ "  fix", rest)) => format!("{FIX_LABEL}{label}:{FIX_LABEL:#}{rest}"),
        Some((label, rest)) => format!("{LABEL}{label}:{LABEL:#}{rest}"),
        None => line.into(),
    });
    lines.collect::<Vec<_>>().join("\n")
}
