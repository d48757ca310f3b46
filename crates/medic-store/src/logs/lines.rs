//! Splits a log into lines, and limits the length of each line and of the whole log.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Take};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use zstd::zstd_safe::{DCtx, MAGICNUMBER, ResetDirective};

use super::error::Error;
use super::header::Header;
use super::limits::{MAX_LINE_BYTES, MAX_LOG_BYTES};

/// The size of the buffer for reading only the header.
pub(super) const PEEK_BYTES: usize = 1 << 10;
/// The size of the buffer for reading a whole log.
pub(super) const SCAN_BYTES: usize = 64 << 10;
/// 32 MiB. zstd allocates the window that a frame asks for, so we limit it. dsh's frames ask for 2 MiB.
const MAX_WINDOW_LOG: u32 = 25;

/// A short line counts as this long against [`MAX_LOG_BYTES`], which bounds the number of lines too.
const MIN_LINE_COST: usize = 256;

pub(super) struct Lines<'a> {
    text: Take<BufReader<Box<dyn Read + 'a>>>,
    line: &'a mut Vec<u8>,
}

impl<'a> Lines<'a> {
    pub(super) fn open(
        path: &Path,
        zstd: &'a mut DCtx<'static>,
        line: &'a mut Vec<u8>,
        buffer_bytes: usize,
    ) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(buffer_bytes, File::open(path)?);
        let start = file.fill_buf()?;
        let text: Box<dyn Read> = if start.iter().zip(MAGICNUMBER.to_le_bytes()).all(|(byte, magic)| *byte == magic) {
            // The previous log may have ended inside a frame.
            zstd.reset(ResetDirective::SessionOnly).map_err(|_| ErrorKind::InvalidData)?;
            let mut frames = zstd::Decoder::with_context(file, zstd);
            frames.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(frames)
        } else {
            Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
        };
        Ok(Self { text: BufReader::with_capacity(buffer_bytes, text).take(MAX_LOG_BYTES), line })
    }

    pub(super) fn header(&mut self) -> Result<Header, Error> {
        Header::parse(self.next()?.ok_or(Error::Empty)?)
    }

    /// The next line that isn't blank, with its newline. A line past the limit is cut there.
    pub(super) fn next(&mut self) -> Result<Option<&[u8]>, Error> {
        loop {
            match self.read_line() {
                // dsh is still writing the last frame, or was killed while it did.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                Err(error) => return Err(error.into()),
                Ok(()) if self.text.limit() == 0 => return Err(Error::TooLarge),
                Ok(()) if self.line.is_empty() => return Ok(None),
                Ok(()) if self.line.trim_ascii_start().is_empty() => self.skip_blanks(),
                Ok(()) => return Ok(Some(self.line)),
            }
        }
    }

    fn read_line(&mut self) -> io::Result<()> {
        self.line.clear();
        let buffered = self.text.fill_buf()?;
        // Most lines are whole in the buffer, and `memchr` finds their end much faster than `read_until` does.
        if let Some(end) = memchr::memchr(b'\n', buffered) {
            self.line.extend_from_slice(&buffered[..=end]);
            self.text.consume(end + 1);
        } else {
            (&mut self.text).take(MAX_LINE_BYTES as u64).read_until(b'\n', self.line)?;
        }
        let length = self.line.len();
        if length == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.text.skip_until(b'\n')?;
        }
        self.text.set_limit(self.text.limit().saturating_sub(MIN_LINE_COST.saturating_sub(length) as u64));
        Ok(())
    }

    /// Skips many blank lines at once, because a few kilobytes of zstd can hold billions.
    fn skip_blanks(&mut self) {
        let buffered = self.text.get_ref().buffer();
        let blanks = buffered.len() - buffered.trim_ascii_start().len();
        self.text.consume(blanks);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_lines_use_up_the_limit_sooner_than_their_bytes_would() {
        let source: Box<dyn Read> = Box::new(io::Cursor::new("x\n".repeat(100)));
        let mut lines = Lines { text: BufReader::new(source).take(10 * MIN_LINE_COST as u64), line: &mut Vec::new() };
        for _ in 0..9 {
            assert_eq!(lines.next().unwrap(), Some(&b"x\n"[..]));
        }
        assert!(matches!(lines.next(), Err(Error::TooLarge)));
    }
}
