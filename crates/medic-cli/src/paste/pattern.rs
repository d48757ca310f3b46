//! Compiles the regular expressions of this folder.

use regex_lite::Regex;

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants, and tests compile them")
}
