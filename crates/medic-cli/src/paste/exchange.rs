//! Reads an HTTP exchange from the output of `curl -i` or `curl -v`.

use std::sync::LazyLock;

use medic_core::diagnose::provider::{find_body, is_event_line};
use medic_core::evidence::{SocketError, Wire};
use regex_lite::Regex;

use super::command::{MAX_CURL_LINE_BYTES, is_command, without_commands};
use super::pattern::pattern;

/// No more headers than this are kept, of the request or of the response.
const MAX_HEADERS: usize = 200;
/// Masking a long value takes much time and memory, so values longer than this share `MAX_LONG_VALUE_BYTES`.
const USUAL_KEY_BYTES: usize = 256;
const MAX_LONG_VALUE_BYTES: usize = 32 << 10;
const ONE_WORD_HEADERS: [&str; 6] = ["connection", "date", "location", "server", "vary", "via"];
/// `curl -v` never prints a URL's scheme, but its notes show a handshake.
const TLS_WORDS: [&str; 4] = ["TLS", "SSL", "ALPN", "schannel"];
/// curl's exit code for `--fail`, which says no more than the status does.
const HTTP_FAILURE: &str = "curl: (22)";
/// The notes that `curl -v` writes straight after a body that has no final newline.
const TRAILING_NOTES: [&str; 3] = ["* Connection #", "* Closing connection", "* shutting down connection"];

#[derive(Default)]
pub(super) struct Exchange {
    /// The last response, with what is known of its request.
    pub(super) wire: Wire,
    /// curl's error message, if the transfer failed.
    pub(super) error: Option<String>,
}

#[derive(Default, PartialEq, Eq)]
enum Part {
    Headers,
    /// A blank line, which usually ends the headers.
    BlankLine,
    #[default]
    Other,
}

#[derive(Default)]
struct Reader {
    exchange: Exchange,
    part: Part,
    /// The last request was a proxy's `CONNECT`.
    tunnelling: bool,
    uses_tls: bool,
    /// The status that `curl --fail` complained of.
    failed_with: Option<u16>,
    /// The sum of the long values that were kept of the request.
    long_value_bytes: usize,
    body: String,
}

pub(super) fn read(text: &str) -> Exchange {
    let mut reader = Reader::default();
    for line in text.lines() {
        reader.add(line);
    }
    reader.finish()
}

/// The progress meter can leave its figures at the start of any line.
fn after_meter(line: &str) -> &str {
    static METER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\d+ +[\d.kMG ]+(?:[-\d ]+:[-\d]{2}:[-\d]{2} +){3}[\d.]+[kMG]?"));
    if line.starts_with("% Total") || line.starts_with("Dload  Upload") {
        return "";
    }
    let may_be_meter =
        line.len() <= MAX_CURL_LINE_BYTES && line.starts_with(|c: char| c.is_ascii_digit()) && line.contains(':');
    if may_be_meter && let Some(meter) = METER.find(line) {
        return &line[meter.end()..];
    }
    line
}

/// The status and reason of a line such as `HTTP/2 429`, which may follow a few words and a colon.
fn status_line(line: &str) -> Option<(u16, &str)> {
    let at = line.as_bytes().windows(5).take(80).position(|five| five.eq_ignore_ascii_case(b"HTTP/"))?;
    let (before, mut words) = (line[..at].trim_end(), line[at + 5..].split_whitespace());
    let is_lead_in = before.ends_with([':', '：']) && !before.contains(['"', '<']) && !before.starts_with("dsh: ");
    let has_version = words.next()?.chars().all(|c| c.is_ascii_digit() || c == '.');
    let status = words.next()?.parse().ok().filter(|status| (100..600).contains(status))?;
    if has_version && (before.is_empty() || is_lead_in) { Some((status, &line[at..])) } else { None }
}

fn header(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once(':')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    let is_header = is_name && line.len() <= MAX_CURL_LINE_BYTES && !is_event_line(line);
    if is_header { Some((name.to_ascii_lowercase(), value.trim().into())) } else { None }
}

impl Reader {
    fn add(&mut self, whole: &str) {
        let line = after_meter(whole);
        let is_trace = line.starts_with("* ") || line == "*" || line.ends_with(" bytes data]");
        if line.is_empty() && !whole.is_empty() {
            return;
        }
        let received = line.strip_prefix('<').filter(|rest| rest.is_empty() || rest.starts_with(' ')).map(str::trim);
        if is_trace {
            self.trace(line);
        } else if let Some(sent) = line.strip_prefix('>') {
            self.request_line(sent.trim());
        } else if let Some((status, reason)) = status_line(received.unwrap_or(line)) {
            self.begin_response(status, reason);
        } else {
            let was_in_headers = self.part != Part::Other && self.response_header(received.unwrap_or(line));
            if !was_in_headers && received.is_none() {
                self.other_line(line);
            }
        }
    }

    /// Reads one of the notes of `curl -v`. With `-s`, only these notes say that the transfer failed.
    fn trace(&mut self, line: &str) {
        const FAILURES: [&str; 6] = [
            "* Failed to connect",
            "* Could not resolve",
            "* SSL certificate problem",
            "* Recv failure",
            "* Empty reply",
            "* transfer closed",
        ];
        self.uses_tls |= TLS_WORDS.iter().any(|word| line.contains(word));
        if FAILURES.iter().any(|start| line.starts_with(start)) {
            self.exchange.error = Some(line["* ".len()..].into());
        }
    }

    fn request_line(&mut self, line: &str) {
        if line.contains(" HTTP/") && header(line).is_none_or(|(name, _)| name.contains(' ')) {
            self.tunnelling = line.starts_with("CONNECT ");
            // The path and the query may hold a key.
            if let Some(target) = line.split(' ').nth(1)
                && target.starts_with('/')
            {
                self.keep_sent([(":path", target.split('?').next().unwrap_or_default())]);
                self.keep_sent(target.split(['?', '&']).filter_map(|pair| pair.split_once('=')));
            }
        } else if let Some((name, value)) = header(line) {
            if name == "host" && self.exchange.wire.url.is_empty() && !self.tunnelling {
                self.exchange.wire.url = format!("{}://{value}", if self.uses_tls { "https" } else { "http" });
            }
            self.keep_sent([(&*name, &*value)]);
        }
    }

    /// Keeps what was sent, for the keys to redact.
    fn keep_sent<'a>(&mut self, sent: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let headers = &mut self.exchange.wire.request_headers;
        let room = MAX_HEADERS.saturating_sub(headers.len());
        for (name, value) in sent.into_iter().take(room) {
            let cost = if value.len() > USUAL_KEY_BYTES { value.len() } else { 0 };
            if self.long_value_bytes + cost <= MAX_LONG_VALUE_BYTES {
                self.long_value_bytes += cost;
                headers.push((name.into(), value.into()));
            }
        }
    }

    /// A later response replaces an earlier one: a `100 Continue`, a proxy's greeting or a redirect.
    fn begin_response(&mut self, status: u16, line: &str) {
        let from_proxy =
            self.tunnelling || status == 407 || line.to_ascii_lowercase().contains("connection established");
        let wire = &mut self.exchange.wire;
        wire.status = if !from_proxy && status >= 200 { Some(status) } else { None };
        wire.proxy_status = if from_proxy && status >= 300 { Some(status) } else { None };
        wire.headers.clear();
        self.exchange.error = None;
        self.part = Part::Headers;
        self.body = find_body(line).map(|body| body.text.into()).unwrap_or_default();
    }

    /// Reads a line that may be a response header, and returns whether the headers go on. Copying can put blank lines
    /// between headers, so a blank line doesn't always end them.
    fn response_header(&mut self, line: &str) -> bool {
        let is_certain = |name: &str| name.contains('-') || ONE_WORD_HEADERS.contains(&name);
        let fits = |(name, _): &(String, String)| name != "curl" && (self.part == Part::Headers || is_certain(name));
        let headers = &mut self.exchange.wire.headers;
        self.part = match header(line).filter(fits) {
            Some((name, value)) => {
                if headers.len() < MAX_HEADERS {
                    headers.insert(name, value);
                }
                Part::Headers
            }
            None if line.is_empty() => Part::BlankLine,
            None => Part::Other,
        };
        self.part != Part::Other
    }

    fn other_line(&mut self, line: &str) {
        static SENT_HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:-H|--header) *["']([\w-]+): *([^"']+)"#));
        static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"https?://[^\s"']+"#));
        if line.len() <= MAX_CURL_LINE_BYTES && (line.contains("-H") || line.contains("--header")) {
            self.keep_sent(SENT_HEADER.captures_iter(line).map(|found| found.extract().1.into()));
        }
        if is_command(line)
            && let Some(url) = URL.find_iter(line).last()
        {
            self.exchange.wire.url = url.as_str().into();
        }
        let (content, curl_error) = line.split_at(line.find("curl: (").unwrap_or(line.len()));
        if !curl_error.is_empty() {
            self.curl_error(curl_error);
        }
        let end = TRAILING_NOTES.iter().find_map(|note| content.find(note)).unwrap_or(content.len());
        self.body.extend([&content[..end], "\n"]);
    }

    fn curl_error(&mut self, line: &str) {
        let wire = &mut self.exchange.wire;
        let status = line.split(' ').skip(2).filter_map(|word| word.parse().ok()).find(|it| (300..600).contains(it));
        if line.starts_with(HTTP_FAILURE) {
            self.failed_with = status;
        } else if line.contains("CONNECT") && status.is_some() {
            (wire.status, wire.proxy_status) = (None, status);
        } else {
            self.exchange.error = Some(line.into());
        }
    }

    fn finish(self) -> Exchange {
        let Exchange { mut wire, error } = self.exchange;
        if wire.status.is_some() {
            let length = wire.headers.get("content-length").and_then(|length| length.parse().ok());
            wire.body = trim_body(self.body.trim_start(), length).into();
        } else if self.failed_with.is_some() {
            // No headers show where the body starts. So we take only JSON, HTML or a stream, and not the user's own
            // words.
            wire.status = self.failed_with;
            wire.body = find_body(&without_commands(&self.body)).map(|body| body.text.into()).unwrap_or_default();
        }
        // We use curl's message as the code too, so that the evidence line quotes curl and not dsh.
        wire.error = error.clone().map(|message| SocketError { code: message.clone(), message });
        Exchange { wire, error }
    }
}

/// A body without the shell's prompt or the user's words that follow it.
fn trim_body(text: &str, content_length: Option<usize>) -> &str {
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    match find_body(text) {
        _ if content_length == Some(0) => "",
        Some(body) if body.start == 0 || body.is_stream || text.starts_with(['[', '<']) => body.text,
        Some(body) if body.start > paragraph.len() && content_length.is_none_or(|it| it > paragraph.len() + 2) => {
            body.text
        }
        _ => content_length.and_then(|length| text.get(..length)).unwrap_or(paragraph).trim_end(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_still_learned_after_long_values_have_used_their_budget() {
        let cookies = format!("> cookie: {}\n", "c".repeat(8000)).repeat(10);
        let sent = read(&format!("{cookies}> x-api-key: open-sesame\n< HTTP/1.1 401\n")).wire.request_headers;
        let names: Vec<_> = sent.iter().map(|(name, _)| name.as_str()).collect();
        assert_eq!(names, ["cookie", "cookie", "cookie", "cookie", "x-api-key"]);
    }
}
