//! Splits text into words that keep their positions.

/// Each longest run of the ASCII bytes that `belongs` accepts, with where it starts.
pub(super) fn ascii_runs(text: &[u8], belongs: impl Fn(&u8) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    text.split(move |byte| !byte.is_ascii() || !belongs(byte)).filter_map(move |run| {
        let start = next;
        next += run.len() + 1;
        if run.is_empty() { None } else { Some((start, str::from_utf8(run).ok()?)) }
    })
}
