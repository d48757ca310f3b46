//! `dsh-medic explain`: a verdict for pasted text, or the meaning of a cause.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use medic_core::cause::Cause;
use medic_core::diagnose::explain;
use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::Verdict;
use medic_store::logs;

use crate::app::App;
use crate::error::Error;
use crate::output::styled;
use crate::paste;

/// Only this much of the input is read.
const MAX_INPUT_BYTES: usize = 4 << 20;
const FILE_EXTENSIONS: [&str; 7] = ["txt", "json", "jsonl", "log", "html", "md", "out"];
const MAX_ID_CHARS: usize = 30;
/// How alike a mistyped id and the real one must be, from 0 to 1.
const MIN_LIKENESS: f64 = 0.8;

pub(crate) fn run(app: &App, input: &[OsString], provider: &str) -> Result<(), Error> {
    let text = read_input(app, input)?;
    if text.trim().is_empty() {
        return Err(Error::NoInput);
    }
    let id = text.trim().trim_matches(['[', ']', '`']);
    if let Some(cause) = id.replace('_', "-").parse().ok().or_else(|| cause_in_block(&text)) {
        return print(app, &explain(cause));
    }
    let provider = printable(provider);
    match paste::diagnose(&text, &app.context(&provider, ""), &app.redactor) {
        Some(verdict) if verdict.cause == Cause::Unknown && looks_like_id(id) => {
            Err(Error::NoSuchCause { id: app.redactor.mask(id), nearest: nearest_id(id) })
        }
        Some(verdict) => print(app, &verdict),
        None => app.out.print_nothing(&text!("This reply shows no failure.", "这个响应中没有失败。")),
    }
}

/// The cause in a pasted `medic:` block. The plugin saw the whole response, so we prefer its cause to the other text.
fn cause_in_block(text: &str) -> Option<Cause> {
    let mut headings = text.lines().filter(|line| line.contains("medic: session="));
    headings.next_back()?.trim_end().strip_suffix(']')?.rsplit('[').next()?.parse().ok()
}

fn looks_like_id(text: &str) -> bool {
    text.len() <= MAX_ID_CHARS && text.contains('-') && text.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

fn nearest_id(typed: &str) -> Option<&'static str> {
    let scored = Cause::ALL.iter().map(|cause| (strsim::jaro(typed, cause.id()), cause.id()));
    scored.filter(|(likeness, _)| *likeness >= MIN_LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
}

fn read_input(app: &App, input: &[OsString]) -> Result<String, Error> {
    if input.is_empty() || input == ["-"] {
        if io::stdin().is_terminal() {
            let keys = if cfg!(windows) { "Ctrl+Z, Enter" } else { "Ctrl+D" };
            app.out.warn(&text!(
                "Paste the error, then press {keys} on a new line.",
                "请粘贴错误信息，然后另起一行按 {keys}。"
            ));
        }
        return read_text(app, io::stdin(), "-".into());
    }
    let path = app.home.typed_path(input[0].as_ref());
    // The user doesn't mean a folder that has the name of a cause, such as `auth`.
    let is_file = path.exists() && !path.is_dir() || looks_like_file(input[0].as_ref());
    if input.len() > 1 || !is_file {
        return Ok(input.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "));
    }
    // We check only a regular file, because a pipe can't be read twice.
    if path.is_file() && logs::is_log(&path) {
        return Err(Error::IsALog(path));
    }
    read_text(app, File::open(&path).map_err(|error| Error::Read(path.clone(), error))?, path)
}

/// A mistyped file name must not be explained as if it were an error.
fn looks_like_file(path: &Path) -> bool {
    let has_extension =
        path.extension().is_some_and(|it| FILE_EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)));
    let is_rooted = path.is_absolute() || path.starts_with(".") || path.starts_with("..");
    (has_extension || is_rooted) && !path.to_string_lossy().contains(char::is_whitespace)
}

fn read_text(app: &App, source: impl Read, path: PathBuf) -> Result<String, Error> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut bytes = Vec::new();
    decoded.take(MAX_INPUT_BYTES as u64).read_to_end(&mut bytes).map_err(|error| Error::Read(path, error))?;
    if bytes.len() == MAX_INPUT_BYTES {
        let size = MAX_INPUT_BYTES >> 20;
        app.out.warn(&text!("Only the first {size} MiB of the input were read.", "只读取了输入的前 {size} MiB。"));
    }
    // We can still use the status line and the headers when the body isn't text.
    if bytes.contains(&0) && !bytes.starts_with(b"HTTP/") {
        return Err(Error::NotText);
    }
    if std::str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_some()) {
        app.out.warn(&text!(
            "Some of the input is not UTF-8, so the verdict may miss its words. Save it as UTF-8.",
            "部分输入不是 UTF-8 编码，结论可能遗漏其中的文字。请另存为 UTF-8。"
        ));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn print(app: &App, verdict: &Verdict) -> Result<(), Error> {
    let lang = app.out.lang;
    if app.out.json {
        return app.out.print_json(&verdict.in_lang(lang));
    }
    let lines = medic_view::block::indented(verdict, Some(&retry_advice(verdict)), None, lang);
    app.out.print(&styled(&format!("medic: [{}]\n{lines}", verdict.cause)))
}

fn retry_advice(verdict: &Verdict) -> Text {
    use medic_core::cause::Retry::{Later, No, Yes};
    match (verdict.retry, verdict.wait_ms.map(Text::duration)) {
        (No, _) => text!("retrying won't help until something changes", "在做出改动之前，重试没有用"),
        (_, Some(wait)) => text!("retry after {wait}", "请在 {wait}后重试", wait = wait),
        (Later, None) => text!("retrying can help after a long wait", "等待较长时间后重试可能成功"),
        (Yes, None) => text!("retrying can help", "重试可能成功"),
    }
}
