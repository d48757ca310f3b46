//! Undoes what terminals, editors and chat programs do to text.

/// Removes colour codes, carriage returns, indents, quote marks (`>`) and code fences.
pub(super) fn tidy(text: &str) -> String {
    let plain =
        anstream::adapter::strip_str(text).to_string().replace(['\u{a0}', '\u{3000}'], " ").replace('\u{feff}', "");
    // curl's progress meter ends its lines with a lone carriage return.
    let lines = || plain.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')).map(str::trim);
    // curl -v marks its request with `>` too, but never a response.
    let is_quoted = lines().any(|line| line.starts_with('>')) && !lines().any(|line| line.starts_with(['*', '<']));
    let mut tidied = String::with_capacity(plain.len());
    for mut line in lines() {
        if is_quoted && let Some(unquoted) = line.strip_prefix('>') {
            line = unquoted.trim_start();
        }
        if !line.starts_with("```") {
            tidied.push_str(line);
        }
        tidied.push('\n');
    }
    tidied
}
