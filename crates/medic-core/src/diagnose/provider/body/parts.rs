//! Takes an error body apart into its message, codes, status and other fields.

use serde_json::Value;

use super::find::{self, Opening};
use super::{embedded, html, json, stream};
use crate::diagnose::provider::bounds::{MAX_BODY_BYTES, MAX_MESSAGE_BYTES, first_bytes};
use crate::diagnose::provider::words::Words;

/// How many layers of JSON inside a string we read. Each gateway on the way may add one layer.
const MAX_WRAPPINGS: usize = 4;
/// We keep at most this many messages, this many codes and this many fields.
const MAX_PARTS: usize = 64;
const MAX_FIELD_BYTES: usize = 160;

// We compare keys in lower case, without `_` and `-`. We look inside an object only if its key is in this list, so we
// never read a copy of the request.
const WRAPPER_KEYS: &str = "error errors response baseresp metadata detail details innererror violations headers \
    header data choices message cause lasterror incompletedetails promptfeedback";
const MESSAGE_KEYS: &str = "message msg error errors detail details raw title statusmsg errormsg errmsg errormessage \
    errordescription";
/// The keys that hold an error code, the most specific first.
const CODE_KEYS: &str = "reason blockreason errorname code errorcode errcode errortype type status statuscode httpcode";
/// Codes that say no more than a status does.
const VAGUE_CODES: &str = "error none null unknown unknown_error failed invalid_request_error response.failed";
/// The text after one of these marks repeats the request or the model's output, so we drop it.
const ECHO_MARKS: [&str; 9] = [
    "input_value=",
    "'input':",
    "\"input\":",
    "'content':",
    "\"content\":",
    "last read:",
    "raw='",
    "\nMessages:",
    " at pos ",
];
/// Gateways write these words before the status that they got from the model's server.
const STATUS_LEADS: &str = "status|status code|error code|http|http error|api error|returned|responded with|状态码";

/// The parts of an error, whatever its shape.
#[derive(Debug, Default)]
pub(in crate::diagnose::provider) struct Body {
    /// The provider's explanation.
    pub(in crate::diagnose::provider) message: String,
    /// The innermost error status that the body itself states.
    pub(in crate::diagnose::provider) status: Option<u16>,
    pub(in crate::diagnose::provider) is_html: bool,
    pub(in crate::diagnose::provider) has_firewall_markup: bool,
    /// Each code, with the position of its key in [`CODE_KEYS`].
    codes: Vec<(usize, String)>,
    fields: Vec<(String, String)>,
}

impl Body {
    pub(in crate::diagnose::provider) fn read(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let error = if stream::has_events(text) { embedded::stream_error(text).unwrap_or(text) } else { text };
        let error = stream::event_data(first_bytes(error, MAX_BODY_BYTES));
        let mut body = Self::default();
        let message = body.read_text(&error, 0);
        first_bytes(&message, MAX_MESSAGE_BYTES).clone_into(&mut body.message);
        body.read_bracketed_code();
        body.status = body.status.or_else(|| quoted_status(&body.message));
        body
    }

    /// The message. If only `loc` or `param` names the refused field, we add that name.
    pub(in crate::diagnose::provider) fn message_with_field(&self) -> String {
        let is_name =
            |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-[]".contains(letter));
        match self.values("loc param").filter(is_name).find(|name| !self.message.contains(name)) {
            Some(name) if !self.message.is_empty() => format!("{} ({name})", self.message),
            _ => self.message.clone(),
        }
    }

    pub(in crate::diagnose::provider) fn codes(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|(_, code)| code.as_str())
    }

    pub(in crate::diagnose::provider) fn best_code(&self) -> Option<&str> {
        let named_codes = self.codes.iter().rev().filter(|(_, code)| error_status(code).is_none());
        let is_vague = |code: &str| rank(VAGUE_CODES, &code.to_ascii_lowercase()).is_some();
        let best = named_codes.min_by_key(|(rank, code)| (is_vague(code), *rank));
        let (_, code) = best?;
        // A vague code of one word, such as `error`, is not worth showing.
        if is_vague(code) && !code.contains('_') { None } else { Some(code) }
    }

    /// The values of the fields with these space-separated keys.
    pub(in crate::diagnose::provider) fn values<'a>(&'a self, keys: &'a str) -> impl Iterator<Item = &'a str> {
        self.fields().filter(move |(key, _)| rank(keys, key).is_some()).map(|(_, value)| value)
    }

    pub(in crate::diagnose::provider) fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Returns the message in `text`. Any JSON or HTML in the text is replaced by the message that it holds.
    fn read_text(&mut self, text: &str, wrappings: usize) -> String {
        let text = self.strip_status(text.trim());
        if wrappings >= MAX_WRAPPINGS {
            return without_echo(text).to_owned();
        }
        // We can't parse escaped JSON, so its words are read as plain text.
        let Some((start, opening)) = find::openings(text).find(|(_, opening)| *opening != Opening::EscapedJson) else {
            return without_echo(text).to_owned();
        };
        let (lead, payload) = text.split_at(start);
        if without_echo(lead).len() < lead.trim_end().len() {
            return without_echo(lead).to_owned();
        }
        if opening != Opening::Json {
            self.is_html = true;
            self.has_firewall_markup |= html::has_firewall_markup(payload);
            return format!("{lead}{}", html::visible_text(payload));
        }
        let Some((value, rest)) = json::leading_value(payload) else { return without_echo(text).to_owned() };
        let mut messages = Vec::new();
        self.read_value("error", &value, wrappings + 1, &mut messages);
        let parts = [lead.trim(), &messages.join(": "), &self.read_text(rest, wrappings + 1)];
        parts.into_iter().filter(|part| part.contains(char::is_alphanumeric)).collect::<Vec<_>>().join(" ")
    }

    fn read_value(&mut self, key: &str, value: &Value, wrappings: usize, messages: &mut Vec<String>) {
        match value {
            // An object with a `role` is a chat message, so it holds the model's output or the user's prompt.
            Value::Object(members) if rank(WRAPPER_KEYS, key).is_some() && !members.contains_key("role") => {
                for (key, value) in members {
                    self.read_value(&normalize_key(key), value, wrappings, messages);
                }
            }
            // Pydantic names the refused field as a path.
            Value::Array(steps) if key == "loc" => {
                let steps = steps.iter().take(MAX_PARTS).skip_while(|step| *step == "body");
                let names: Vec<_> =
                    steps.map(|step| step.as_str().map_or_else(|| step.to_string(), String::from)).collect();
                self.keep_field(key, &names.join("."));
            }
            Value::Array(items) if rank(WRAPPER_KEYS, key).is_some() => {
                for item in items.iter().take(MAX_PARTS) {
                    self.read_value(key, item, wrappings, messages);
                }
            }
            Value::String(text) if rank(MESSAGE_KEYS, key).is_some() && messages.len() < MAX_PARTS => {
                let message = self.read_text(&stream::event_data(text), wrappings);
                if !message.is_empty() && !messages.contains(&message) {
                    messages.push(message);
                }
            }
            // Xiaomi's message is always "Param Incorrect", and its `param` is the explanation.
            Value::String(text) if key == "param" && text.split(' ').count() > 2 && messages.len() < MAX_PARTS => {
                messages.push(without_echo(text).to_owned());
            }
            Value::String(text) => self.keep_field(key, text),
            Value::Number(_) | Value::Bool(_) => self.keep_field(key, &value.to_string()),
            _ => {}
        }
    }

    fn keep_field(&mut self, key: &str, value: &str) {
        if value.is_empty() || value.len() > MAX_FIELD_BYTES {
            return;
        }
        match rank(CODE_KEYS, key) {
            Some(rank) if self.codes.len() < MAX_PARTS && !value.contains('/') => {
                // Huawei ends a dotted code with the status that it stands for.
                self.status = value.rsplit('.').next().and_then(error_status).or(self.status);
                self.codes.push((rank, value.to_owned()));
            }
            None if self.fields.len() < MAX_PARTS => self.fields.push((key.to_owned(), value.to_owned())),
            _ => {}
        }
    }

    /// SDKs put the status first: `429 {…}`, `429: message`, `Error code: 429 - {…}`.
    fn strip_status<'a>(&mut self, text: &'a str) -> &'a str {
        let leads = ["Error: ", "API Error: ", "Error code: ", "HTTP "];
        let bare = leads.iter().fold(text, |text, lead| text.strip_prefix(lead).unwrap_or(text));
        let Some((digits, rest)) = bare.split_at_checked(3) else { return text };
        match error_status(digits) {
            Some(status) if rest.is_empty() || rest.starts_with([' ', ':']) => {
                self.status = Some(status);
                rest.trim_start_matches([' ', ':', '-']).trim_start_matches("status code (no body)")
            }
            _ => text,
        }
    }

    /// MiniMax ends its message with `(1026)`, and Zhipu begins with `[1302]`.
    fn read_bracketed_code(&mut self) {
        let last = self.message.strip_suffix(')').and_then(|text| text.rsplit_once('(')).map(|(_, code)| code);
        let first = self.message.strip_prefix('[').and_then(|text| text.split_once(']')).map(|(code, _)| code);
        let is_code = |code: &&str| code.len() == 4 && code.bytes().all(|byte| byte.is_ascii_digit());
        self.codes.extend(first.into_iter().chain(last).find(is_code).map(|code| (0, code.to_owned())));
    }
}

/// The name of a header or a JSON field in lower case, with only its letters and digits.
pub(in crate::diagnose::provider) fn normalize_key(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn rank(list: &str, key: &str) -> Option<usize> {
    list.split_ascii_whitespace().position(|listed| listed == key)
}

fn error_status(digits: &str) -> Option<u16> {
    digits.parse().ok().filter(|status| (400..600).contains(status))
}

fn without_echo(text: &str) -> &str {
    let end = ECHO_MARKS.iter().filter_map(|mark| text.find(mark)).min();
    text[..end.unwrap_or(text.len())].trim_end()
}

/// A status inside a sentence, such as `upstream returned 503` or DashScope's `<503>`.
fn quoted_status(message: &str) -> Option<u16> {
    let mut bracketed = message.split('<').skip(1).filter_map(|rest| error_status(rest.split_once('>')?.0));
    if let Some(status) = bracketed.next() {
        return Some(status);
    }
    let words = Words::without_links(message);
    let text = words.as_str();
    text.match_indices(' ').find_map(|(at, _)| {
        let status = error_status(text[at + 1..].split(' ').next()?)?;
        STATUS_LEADS.split('|').any(|lead| text[..at].ends_with(lead)).then_some(status)
    })
}
