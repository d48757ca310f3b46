//! Errors below HTTP, by the codes of Node, undici and OpenSSL.

use crate::cause::Certainty::{Certain, Likely};
use crate::cause::{Cause, Retry};
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;
use crate::evidence::Failure;
use crate::text;

const UNREACHABLE: [&str; 6] =
    ["ECONNREFUSED", "EHOSTUNREACH", "ENETUNREACH", "ENETDOWN", "EHOSTDOWN", "EADDRNOTAVAIL"];
/// OpenSSL gives these codes when the server answers in plain HTTP.
pub(in crate::diagnose) const NOT_TLS_CODES: [&str; 2] =
    ["ERR_SSL_WRONG_VERSION_NUMBER", "ERR_SSL_PACKET_LENGTH_TOO_LONG"];
const CONNECTION_CUT: [&str; 7] = [
    "ECONNRESET",
    "EPIPE",
    "ECONNABORTED",
    "UND_ERR_SOCKET",
    "UND_ERR_CLOSED",
    "UND_ERR_RES_CONTENT_LENGTH_MISMATCH",
    "UND_ERR_INFO",
];

/// How Node and curl word an error when its code is lost.
const WORDINGS: [(&str, &str); 21] = [
    ("headers timeout error", "UND_ERR_HEADERS_TIMEOUT"),
    ("body timeout error", "UND_ERR_BODY_TIMEOUT"),
    ("connect timeout error", "UND_ERR_CONNECT_TIMEOUT"),
    ("connection timed out", "UND_ERR_CONNECT_TIMEOUT"),
    ("timeout was reached", "UND_ERR_CONNECT_TIMEOUT"),
    ("ssl_connect", "EPROTO"),
    ("tls connect error", "EPROTO"),
    ("could not resolve proxy", "EPROXY"),
    ("was not closed cleanly", "UND_ERR_SOCKET"),
    ("connection refused", "ECONNREFUSED"),
    ("couldn't connect to server", "ECONNREFUSED"),
    ("could not connect to server", "ECONNREFUSED"),
    ("could not resolve host", "ENOTFOUND"),
    ("certificate", "CERT_UNTRUSTED"),
    ("wrong version number", "ERR_SSL_WRONG_VERSION_NUMBER"),
    ("other side closed", "UND_ERR_SOCKET"),
    ("socket hang up", "ECONNRESET"),
    ("connection reset", "ECONNRESET"),
    ("empty reply from server", "UND_ERR_SOCKET"),
    ("transfer closed with", "UND_ERR_SOCKET"),
    ("websocket closed", "UND_ERR_SOCKET"),
];

/// What an error's message adds to its code. It is read once, because a long paste can hold many codes.
#[derive(Clone, Copy)]
struct MessageHints {
    before_tls: bool,
    not_http: bool,
    ended_early: bool,
}

impl MessageHints {
    fn read(message: &str) -> Self {
        Self {
            before_tls: message.contains("before secure TLS connection"),
            not_http: message.contains("does not match the HTTP/1.1 protocol"),
            ended_early: message.contains("Invalid EOF state"),
        }
    }
}

fn by_code(call: &EndedCall<'_>, code: &str, hints: MessageHints) -> Option<RuleMatch> {
    let connected = call.wire().is_some_and(|wire| wire.connected_ms.is_some());
    let in_handshake = !connected && call.wire().is_some_and(|wire| wire.url.starts_with("https:"));
    let temporary = |cause| RuleMatch { retry: Retry::Yes, ..RuleMatch::new(cause, Certain) };
    Some(match code {
        "UND_ERR_HEADERS_TIMEOUT" => RuleMatch::new(Cause::NodeHeadersTimeout, Certain),
        "UND_ERR_BODY_TIMEOUT" => RuleMatch::new(Cause::NodeBodyTimeout, Certain),
        "EPROXY" => RuleMatch::new(Cause::Proxy, Certain),
        "ETIMEDOUT" if connected => RuleMatch::new(Cause::ServerClosed, Certain),
        "UND_ERR_CONNECT_TIMEOUT" | "ETIMEDOUT" => RuleMatch::new(Cause::ConnectTimeout, Certain),
        // A laptop that is offline gets the same error as a mistyped name. So we give up only on a name that has never
        // worked.
        "ENOTFOUND" if call.context.answered_before == Some(false) => {
            RuleMatch { retry: Retry::No, ..RuleMatch::new(Cause::Dns, Certain) }
        }
        "ENOTFOUND" | "EAI_AGAIN" | "EAI_FAIL" | "EAI_NODATA" => temporary(Cause::Dns),
        _ if NOT_TLS_CODES.contains(&code) && call.context.answered_before != Some(true) => {
            let advice = text!(
                "This port doesn't speak TLS. Start baseURL with http:// instead of https://, or use the server's TLS port.",
                "该端口不使用 TLS。请把 baseURL 的 https:// 改为 http://，或改用服务器的 TLS 端口。"
            );
            RuleMatch { advice: Some(advice), ..RuleMatch::new(Cause::Tls, Certain) }
        }
        _ if code.contains("CERT") || code.starts_with("UNABLE_TO_") || code == "INVALID_CA" => {
            RuleMatch::new(Cause::Tls, Certain)
        }
        _ if code.starts_with("ERR_SSL_") || code.starts_with("ERR_TLS_") || code == "EPROTO" => temporary(Cause::Tls),
        _ if hints.before_tls || in_handshake && CONNECTION_CUT.contains(&code) => temporary(Cause::Tls),
        _ if UNREACHABLE.contains(&code) && !connected => RuleMatch::new(Cause::ServerUnreachable, Certain),
        _ if CONNECTION_CUT.contains(&code) || UNREACHABLE.contains(&code) || code.starts_with("ERR_HTTP2_") => {
            RuleMatch::new(Cause::ServerClosed, Certain)
        }
        _ if code.starts_with("HPE_") || hints.not_http => {
            let cut_short = code == "HPE_INVALID_EOF_STATE" || hints.ended_early;
            RuleMatch::new(if cut_short { Cause::ServerClosed } else { Cause::MalformedStream }, Certain)
        }
        _ => return None,
    })
}

pub(super) fn socket_error(call: &EndedCall<'_>, _: &Failure) -> Option<RuleMatch> {
    let wire = call.wire()?;
    if let Some(status) = wire.proxy_status {
        let retry = if matches!(status, 401 | 407) { Retry::No } else { Retry::Yes };
        let also = (status >= 500).then_some(Cause::ServerUnreachable);
        return Some(RuleMatch { also, retry, ..RuleMatch::new(Cause::Proxy, Certain) });
    }
    let error = wire.error.as_ref()?;
    let rule_match = by_code(call, &error.code, MessageHints::read(&error.message))?;
    // Behind a proxy, the only address that we look up and connect to is the proxy's.
    let before_connecting = matches!(rule_match.cause, Cause::ServerUnreachable | Cause::Dns | Cause::ConnectTimeout);
    Some(if wire.proxy.is_some() && before_connecting { RuleMatch::new(Cause::Proxy, Certain) } else { rule_match })
}

/// A socket error named in free text.
pub(super) fn named_in(call: &EndedCall<'_>, message: &str) -> Option<RuleMatch> {
    let lower = message.to_lowercase();
    let is_code =
        |word: &&str| word.len() > 4 && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let codes = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(is_code);
    let worded = WORDINGS.iter().filter(|(words, _)| lower.contains(words)).map(|(_, code)| *code);
    let hints = MessageHints::read(message);
    let rule_match = codes.chain(worded).find_map(|code| by_code(call, code, hints))?;
    Some(RuleMatch { certainty: Likely, ..rule_match })
}
