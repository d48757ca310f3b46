//! Undoes the escapes of URLs, JSON and HTML, and remembers where each byte came from.

use std::ops::Range;

use percent_encoding::percent_decode;

use crate::html_entities;

/// A URL inside JSON inside HTML is escaped three times.
const MAX_LAYERS: usize = 3;
const UNICODE_ESCAPE_BYTES: usize = r"\u0000".len();

/// A text with some layers of escapes undone.
pub(super) struct Decoded {
    pub(super) bytes: Vec<u8>,
    /// Where each byte begins in the original, and then the original's length. Empty when nothing was undone.
    origins: Vec<usize>,
}

impl Decoded {
    /// The text as it is, and then with one more layer undone each time.
    pub(super) fn layers(text: &str) -> impl Iterator<Item = Self> {
        let original = Self { bytes: text.into(), origins: Vec::new() };
        std::iter::successors(Some(original), Self::unescaped).take(MAX_LAYERS + 1)
    }

    /// The part of the original that these bytes stand for.
    pub(super) fn in_original(&self, range: Range<usize>) -> Range<usize> {
        self.origin(range.start)..self.origin(range.end)
    }

    fn origin(&self, at: usize) -> usize {
        self.origins.get(at).copied().unwrap_or(at)
    }

    /// `None` when there is no escape left.
    fn unescaped(&self) -> Option<Self> {
        let (mut bytes, mut origins, mut copied) = (Vec::new(), Vec::new(), 0);
        for start in memchr::memchr3_iter(b'%', b'\\', b'&', &self.bytes) {
            if start >= copied
                && let Some((decoded, length)) = escape(&self.bytes[start..])
            {
                bytes.extend_from_slice(&self.bytes[copied..start]);
                origins.extend((copied..start).map(|at| self.origin(at)));
                bytes.extend(decoded);
                origins.resize(bytes.len(), self.origin(start));
                copied = start + length;
            }
        }
        if copied == 0 {
            return None;
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        origins.extend((copied..=self.bytes.len()).map(|at| self.origin(at)));
        Some(Self { bytes, origins })
    }
}

/// The decoded bytes and the length of the escape that `text` begins with.
fn escape(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let json = |length| {
        let quoted = [b"\"", text.get(..length)?, b"\""].concat();
        Some((serde_json::from_slice::<String>(&quoted).ok()?.into_bytes(), length))
    };
    let (decoded, length) = match text {
        [b'%', _, _, ..] => (percent_decode(&text[..3]).collect(), 3),
        [b'\\', b'x', high, low, ..] => (hex::decode([*high, *low]).ok()?, 4),
        // A character outside the basic plane takes two escapes.
        [b'\\', b'u', ..] => json(UNICODE_ESCAPE_BYTES).or_else(|| json(2 * UNICODE_ESCAPE_BYTES))?,
        [b'\\', ..] => json(2)?,
        [b'&', ..] => html_entities::at_start(text).map(|(meaning, length)| (meaning.into_bytes(), length))?,
        _ => return None,
    };
    // A real escape gets shorter when it is decoded.
    if decoded.len() < length { Some((decoded, length)) } else { None }
}
