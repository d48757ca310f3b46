//! The edits that might get a refused request accepted.

use super::edit::Edit;

/// A request that was refused.
#[derive(Debug, Clone, Copy)]
pub struct Refused<'a> {
    /// Where it went, which gives its wire format.
    pub url: &'a str,
    /// Its body as it was sent, with any edits already made.
    pub body: &'a str,
    /// The error's whole body, or dsh's message.
    pub error: &'a str,
    /// The body of the last request that the route served, as it was sent.
    pub served_body: Option<&'a str>,
}

/// An edit that would change the refused request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    /// The edit.
    pub edit: Edit,
    /// The route has served a request that this edit would change too, so it is probably not the cure.
    pub is_doubtful: bool,
}

/// What to try.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Suggestions {
    /// What the error points at, to be made together.
    pub pointed: Vec<Suggestion>,
    /// The error states numbers that this request is shown to break, so it was not random.
    pub is_proven_by_numbers: bool,
    /// All other edits that apply, the likeliest first.
    pub experiments: Vec<Suggestion>,
}

/// Reads a refusal against the request that got it.
pub fn suggest(_refused: &Refused<'_>) -> Suggestions {
    Suggestions::default()
}

/// The output token limit that a request states.
pub fn output_limit(_body: &str) -> Option<u64> {
    None
}
