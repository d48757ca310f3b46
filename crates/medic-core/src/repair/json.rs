//! A JSON tree that borrows its text and decodes nothing, so that what we don't edit goes out byte for byte.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::value::RawValue;

const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone)]
pub(super) struct Json<'a> {
    /// Its name in the object that holds it, still escaped.
    pub key: &'a str,
    source: Cow<'a, str>,
    children: Vec<Self>,
    is_edited: bool,
}

impl<'a> Json<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        // `RawValue` checks the syntax without decoding strings, so it lets a lone surrogate through.
        let valid: &RawValue = serde_json::from_str(text).ok()?;
        read_value(valid.get(), &mut 0, 0)
    }

    /// A new value from JSON text. It is not parsed, so later edits can't look inside it.
    pub(super) fn raw(text: impl Into<Cow<'a, str>>) -> Self {
        Self { key: "", source: text.into(), children: Vec::new(), is_edited: false }
    }

    /// A new value that later edits can look into.
    pub(super) fn literal(text: &'a str) -> Self {
        Self::parse(text).unwrap_or_else(|| Self::raw("null"))
    }

    /// The text that it was read from, without edits to its children.
    pub(super) fn source(&self) -> &str {
        &self.source
    }

    pub(super) fn is_object(&self) -> bool {
        self.source.starts_with('{')
    }

    pub(super) fn is_array(&self) -> bool {
        self.source.starts_with('[')
    }

    /// A string's contents, still escaped.
    pub(super) fn as_str(&self) -> Option<&str> {
        self.source.strip_prefix('"')?.strip_suffix('"')
    }

    pub(super) fn children(&self) -> &[Self] {
        &self.children
    }

    pub(super) fn children_mut(&mut self) -> &mut [Self] {
        &mut self.children
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.key == key)
    }

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.children.iter_mut().find(|child| child.key == key)
    }

    /// A string field, still escaped. Empty if there is none.
    pub(super) fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Self::as_str).unwrap_or_default()
    }

    pub(super) fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.source.parse().ok()
    }

    /// The items of an array field.
    pub(super) fn items(&self, key: &str) -> &[Self] {
        self.get(key).filter(|list| list.is_array()).map_or(&[], Self::children)
    }

    pub(super) fn array_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.get_mut(key).filter(|list| list.is_array())
    }

    pub(super) fn items_mut(&mut self, key: &str) -> &mut [Self] {
        self.array_mut(key).map_or(&mut [], Self::children_mut)
    }

    pub(super) fn replace(&mut self, value: Self) {
        *self = Self { key: self.key, is_edited: true, ..value };
    }

    pub(super) fn set(&mut self, key: &'a str, value: Self) {
        if let Some(child) = self.get_mut(key) {
            child.replace(value);
        } else if self.is_object() {
            self.insert(self.children.len(), Self { key, ..value });
        }
    }

    pub(super) fn rename(&mut self, from: &str, to: &'a str) {
        if let Some(child) = self.get_mut(from) {
            child.key = to;
            self.is_edited = true;
        }
    }

    pub(super) fn insert(&mut self, index: usize, value: Self) {
        self.children.insert(index, value);
        self.is_edited = true;
    }

    /// Inserts items before the given indexes, which must be in order, in one pass.
    pub(super) fn insert_all(&mut self, additions: Vec<(usize, Self)>) {
        if additions.is_empty() {
            return;
        }
        let mut additions = additions.into_iter().peekable();
        for (index, child) in std::mem::take(&mut self.children).into_iter().enumerate() {
            while let Some((_, value)) = additions.next_if(|(before, _)| *before <= index) {
                self.children.push(value);
            }
            self.children.push(child);
        }
        self.children.extend(additions.map(|(_, value)| value));
        self.is_edited = true;
    }

    /// Returns whether it removed any child.
    pub(super) fn remove_if(&mut self, mut is_unwanted: impl FnMut(&mut Self) -> bool) -> bool {
        let count = self.children.len();
        self.children.retain_mut(|child| !is_unwanted(child));
        self.is_edited |= self.children.len() < count;
        self.children.len() < count
    }

    pub(super) fn remove(&mut self, key: &str) -> bool {
        self.remove_if(|child| child.key == key)
    }

    pub(super) fn is_changed(&self) -> bool {
        self.is_edited || self.children.iter().any(Self::is_changed)
    }

    /// Tells long values apart by their length and a sample of their bytes.
    pub(super) fn fingerprint(&self) -> u64 {
        let bytes = self.source.as_bytes();
        let mut hasher = DefaultHasher::new();
        bytes[bytes.len().saturating_sub(64)..].hash(&mut hasher);
        hasher.write_usize(bytes.len());
        bytes.iter().step_by(bytes.len() / 512 + 1).for_each(|byte| hasher.write_u8(*byte));
        hasher.finish()
    }

    pub(super) fn write(&self, out: &mut String) {
        let is_object = self.is_object();
        if !(is_object || self.is_array()) || !self.is_changed() {
            return out.push_str(&self.source);
        }
        out.push(if is_object { '{' } else { '[' });
        for (index, child) in self.children.iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            if is_object {
                out.extend(["\"", child.key, "\":"]);
            }
            child.write(out);
        }
        out.push(if is_object { '}' } else { ']' });
    }
}

/// Reads valid JSON in one pass. Nested `RawValue`s would scan a long message again at every level.
fn read_value<'a>(text: &'a str, at: &mut usize, depth: usize) -> Option<Json<'a>> {
    let bytes = text.as_bytes();
    let first = skip_separators(bytes, at)?;
    let start = *at;
    let mut children = Vec::new();
    match first {
        b'"' => *at = string_end(bytes, start)?,
        b'{' | b'[' if depth >= MAX_DEPTH => return None,
        b'{' | b'[' => {
            *at += 1;
            while !matches!(skip_separators(bytes, at)?, b'}' | b']') {
                let mut key = "";
                if first == b'{' {
                    let end = string_end(bytes, *at)?;
                    key = text.get(*at + 1..end - 1)?;
                    *at = end;
                }
                children.push(Json { key, ..read_value(text, at, depth + 1)? });
            }
            *at += 1;
        }
        _ => *at += bytes[start..].iter().take_while(|byte| !b",]} \t\r\n".contains(byte)).count(),
    }
    Some(Json { children, ..Json::raw(text.get(start..*at)?) })
}

fn skip_separators(bytes: &[u8], at: &mut usize) -> Option<u8> {
    while matches!(bytes.get(*at)?, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n') {
        *at += 1;
    }
    Some(bytes[*at])
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = bytes.get(start + 1..)?;
    let is_escaped = |quote: usize| rest[..quote].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(b'"', rest).find(|quote| !is_escaped(*quote)).map(|quote| start + quote + 2)
}
