//! Reads a log from its file.

use std::path::Path;

use medic_core::evidence::Failure;
use zstd::zstd_safe::DCtx;

use super::error::Error;
use super::event::{self, Finish, Kind};
use super::header::Header;
use super::limits::{MAX_KEPT_BYTES, MAX_LINE_BYTES};
use super::lines::{self, Lines};
use super::log::Log;
use super::timeline::Timeline;

/// The failure that one line of a log reports.
pub fn failure_in(line: &str) -> Option<Failure> {
    match event::parse(line.as_bytes())?.kind {
        Kind::Finish(_, Finish::Failed(failure)) | Kind::Wait(Some((failure, _))) => Some(failure),
        Kind::TurnEnd(_, failure) => failure,
        _ => None,
    }
}

/// Whether a file begins as a log does.
pub fn is_log(path: &Path) -> bool {
    matches!(Reader::default().header(path), Ok(_) | Err(Error::UnknownFormat(_)))
}

/// Reads logs one after another, reusing its buffers.
#[derive(Default)]
pub struct Reader {
    zstd: DCtx<'static>,
    pub(super) line: Vec<u8>,
}

impl Reader {
    /// Reads only the first line.
    pub fn header(&mut self, path: &Path) -> Result<Header, Error> {
        Lines::open(path, &mut self.zstd, &mut self.line, lines::PEEK_BYTES)?.header()
    }

    /// Reads as much of a log as can be read.
    pub fn read(&mut self, path: &Path) -> Result<Log, Error> {
        let mut lines = Lines::open(path, &mut self.zstd, &mut self.line, lines::SCAN_BYTES)?;
        let mut timeline = Timeline::new(lines.header()?);
        let mut bad_lines = 0;
        let read_error = loop {
            let line = match lines.next() {
                Ok(Some(line)) => line,
                Ok(None) if bad_lines > 0 => break Some(Error::BadLines(bad_lines)),
                Ok(None) => break None,
                Err(error) => break Some(error),
            };
            match event::parse(line) {
                Some(event) => timeline.add(event),
                // A last line without its newline is not damaged: dsh is still writing it.
                None if !line.ends_with(b"\n") && line.len() < MAX_LINE_BYTES => {}
                None => bad_lines += 1,
            }
            if timeline.kept_bytes() > MAX_KEPT_BYTES {
                break Some(Error::TooLarge);
            }
        };
        Ok(timeline.finish(read_error))
    }
}
