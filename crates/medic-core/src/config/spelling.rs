//! Finds the known name that a user has misspelt.

/// A name of this length or more may have two typos. A shorter one may have one.
const LONG_NAME: usize = 8;

/// A name without its case and punctuation.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The known name that differs from `typed` by a typo or two. Letter case and punctuation are ignored.
pub(crate) fn misspelling_of<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = letters(typed);
    let typos = |name: &&'a str| {
        let wanted = letters(name);
        let allowed = if wanted.len() >= LONG_NAME { 2 } else { 1 };
        let count = strsim::osa_distance(&typed, &wanted);
        if count <= allowed { Some((count, *name)) } else { None }
    };
    known.iter().filter_map(typos).min().map(|(_, name)| name)
}
