//! Reads a part of a line of JSON with serde, and leaves the long text in the rest of the line unread.
//!
//! `serde_json` returns an error when a visitor leaves an object unfinished. So each visitor here writes its result
//! to a variable of the caller, and the caller ignores that error.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem::{Finder, FinderRev};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// The members that every event has. dsh writes them before `data`.
pub(super) struct Envelope<'a> {
    pub(super) event_type: Cow<'a, str>,
    pub(super) seq: u64,
    pub(super) at_ms: u64,
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads `type`, `seq` and `time`. `None` when the line is damaged.
pub(super) fn envelope(line: &[u8]) -> Option<Envelope<'_>> {
    let mut found = None;
    let _ = serde_json::Deserializer::from_slice(line).deserialize_map(EnvelopeVisitor(&mut found));
    found
}

struct EnvelopeVisitor<'a, 'de>(&'a mut Option<Envelope<'de>>);

impl<'de> Visitor<'de> for EnvelopeVisitor<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (mut event_type, mut seq, mut at_ms) = (None, None, None);
        while let Some(name) = members.next_key::<&[u8]>()? {
            match name {
                b"type" => event_type = Some(members.next_value()?),
                // Format 0 packs several chunks into one line, and then names these two `seq0` and `time0`.
                b"seq" | b"seq0" => seq = Some(members.next_value()?),
                b"time" | b"time0" => at_ms = Some(members.next_value()?),
                _ if event_type.is_some() && seq.is_some() && at_ms.is_some() => break,
                _ => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        let (seq, at_ms) = (seq.unwrap_or(0), at_ms.unwrap_or(0));
        *self.0 = event_type.map(|Borrowed(event_type)| Envelope { event_type, seq, at_ms });
        Ok(())
    }
}

/// Reads the value at a path of member names, such as `["data", "turn"]`. In an array, `"0"` names the first item.
/// `None` when the value is missing or damaged.
pub(super) fn value_at<'de, T: Deserialize<'de>>(line: &'de [u8], path: &[&str]) -> Option<T> {
    let mut found = None;
    let _ = PathVisitor { path, found: &mut found }.deserialize(&mut serde_json::Deserializer::from_slice(line));
    found
}

struct PathVisitor<'a, T> {
    /// The names that are still to be followed.
    path: &'a [&'a str],
    found: &'a mut Option<T>,
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for PathVisitor<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if !self.path.is_empty() {
            return deserializer.deserialize_any(self);
        }
        *self.found = Some(T::deserialize(deserializer)?);
        Ok(())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for PathVisitor<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if self.path[0] == "0" {
            items.next_element_seed(Self { path: &self.path[1..], found: self.found })?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<&[u8]>()? {
            if name == self.path[0].as_bytes() {
                return members.next_value_seed(Self { path: &self.path[1..], found: self.found });
            }
            members.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

/// Reads the first member, at any depth, that has this name and holds an object or an array. `name` has its quotes.
///
/// This is quicker than [`value_at`], but is right only for a name that no other object in the line uses.
/// Text from a prompt or a reply never matches, because JSON escapes every quote inside a string.
pub(super) fn first_member<'de, T: Deserialize<'de>>(line: &'de [u8], name: &Finder<'_>) -> Option<T> {
    read_one(name.find_iter(line).map(|at| &line[at + name.needle().len()..]))
}

/// Like [`first_member`], but searches from the end of the line.
pub(super) fn last_member<'de, T: Deserialize<'de>>(line: &'de [u8], name: &FinderRev<'_>) -> Option<T> {
    read_one(name.rfind_iter(line).map(|at| &line[at + name.needle().len()..]))
}

/// We parse only one match, because trying every match could take quadratic time on a hostile line.
fn read_one<'de, T: Deserialize<'de>>(text_after_matches: impl Iterator<Item = &'de [u8]>) -> Option<T> {
    let mut values = text_after_matches.filter_map(|text| text.trim_ascii_start().strip_prefix(b":"));
    let value = values.find(|value| matches!(value.trim_ascii_start(), [b'{' | b'[', ..]))?;
    T::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_the_value_is_not_read() {
        let line = br#"{"type":"a\/b","seq":1,"time":2,"data":{"skipped":{"turn":9},"turn":3,"text":"cut he"#;
        let Envelope { event_type, seq, at_ms } = envelope(line).unwrap();
        assert_eq!((&*event_type, seq, at_ms), ("a/b", 1, 2));
        assert_eq!(value_at(line, &["data", "turn"]), Some(3));
        assert_eq!(value_at::<String>(line, &["data", "text"]), None);
    }

    #[test]
    fn a_name_inside_text_is_no_member() {
        let line = br#"{"a":[{"n":[1]},{"n" : [2]}],"n":4,"texts":["n","\"n\":[3]"]}"#;
        assert_eq!(value_at(line, &["a", "0", "n"]), Some([1]));
        assert_eq!(first_member(line, &Finder::new(r#""n""#)), Some([1]));
        assert_eq!(last_member(line, &FinderRev::new(r#""n""#)), Some([2]));
    }

    #[test]
    fn a_line_that_is_cut_inside_its_time_is_no_event() {
        assert!(envelope(br#"{"type":"a","seq":1,"time":17"#).is_none());
    }
}
