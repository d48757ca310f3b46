//! Finds the secrets that we were told of: whole or in part, and as they are, in base64 or in hex.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

/// A shorter secret could occur inside an ordinary word, so we mask it only where it is a whole word.
pub(super) const MIN_SECRET_BYTES: usize = 6;
/// We mask any piece of a key that is this long, because a provider may repeat only the start of a key.
const FRAGMENT_BYTES: usize = 12;

/// Every run of [`FRAGMENT_BYTES`] of some texts, and the whole of those that are shorter.
#[derive(Debug, Clone, Default)]
struct Fragments {
    runs: HashSet<Vec<u8>>,
    lengths: BTreeSet<usize>,
}

impl Fragments {
    fn add(&mut self, text: &str) {
        let length = text.len().min(FRAGMENT_BYTES);
        self.runs.extend(text.as_bytes().windows(length).map(Vec::from));
        self.lengths.insert(length);
    }

    fn find(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        self.lengths.iter().flat_map(move |&length| {
            let found = text.windows(length).enumerate().filter(|(_, run)| self.runs.contains(*run));
            found.map(move |(at, _)| at..at + length)
        })
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct KnownSecrets {
    plain: Fragments,
    encoded: Fragments,
}

impl KnownSecrets {
    pub(super) fn add(&mut self, secret: &str) {
        if secret.is_empty() {
            return;
        }
        self.plain.add(secret);
        for form in encodings(secret.as_bytes()).iter().filter(|form| form.len() >= MIN_SECRET_BYTES) {
            self.encoded.add(form);
        }
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let is_letter = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let is_word =
            |found: &Range<usize>| !is_letter(found.end) && !found.start.checked_sub(1).is_some_and(is_letter);
        let mut found: Vec<_> =
            self.plain.find(text).filter(|it| it.len() >= MIN_SECRET_BYTES || is_word(it)).collect();

        // The characters beside an encoded secret hold some of its bits, so we mask all the base64 around it.
        let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
        let mut run = 0..0;
        for fragment in self.encoded.find(text) {
            if !run.contains(&fragment.start) {
                let before = text[..fragment.start].iter().rev().take_while(is_base64).count();
                run = fragment.start - before..fragment.end + text[fragment.end..].iter().take_while(is_base64).count();
                found.push(run.clone());
            }
        }
        found
    }
}

/// Base64 encodes three bytes at a time, so a secret inside a longer text has three forms in each alphabet.
fn encodings(secret: &[u8]) -> Vec<String> {
    let mut forms = vec![hex::encode(secret), hex::encode_upper(secret)];
    for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        for offset in 0..3 {
            let shifted = [&[0; 2][..offset], secret].concat();
            // Only the characters whose six bits all come from the secret are the same in every text.
            let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
            forms.extend(alphabet.encode(shifted).get(own).map(String::from));
        }
    }
    forms
}
