//! dsh's failure codes, and the one that fits each cause.

use crate::cause::Cause;

pub(super) const OVERFLOW: &str = "CONTEXT_WINDOW_EXCEEDED";
pub(super) const UNKNOWN: &str = "UNKNOWN";

/// Whether dsh answers this code by shrinking the conversation: with a summary, or by offloading images.
pub fn makes_dsh_compact(code: &str) -> bool {
    code == OVERFLOW || code == "IMAGE_OFFLOAD_REQUIRED"
}

/// The code that fits a cause.
pub(super) fn code_of(cause: Cause) -> &'static str {
    codes_for(cause).0
}

/// Whether a code is acceptable for a cause.
pub(super) fn fits(code: &str, cause: Cause) -> bool {
    let (fitting, acceptable) = codes_for(cause);
    code == fitting || acceptable.contains(&code)
}

/// Whether dsh guesses this code from a status or a message. Any other code was raised on purpose, so we keep it.
pub(super) fn is_guessed(code: &str) -> bool {
    let vague =
        ["PI_AI_ERROR", "UNKNOWN", "STREAM_CLOSED", "MALFORMED_RESPONSE", "EMPTY_RESPONSE", "TRANSPORT", "TIMEOUT"];
    let specific = ["AUTH", "QUOTA", "RATE_LIMIT", "INVALID_REQUEST", "SERVER", OVERFLOW];
    code.starts_with("HTTP_") || vague.contains(&code) || specific.contains(&code)
}

/// dsh's best code for a cause, and the other codes that are acceptable for it.
fn codes_for(cause: Cause) -> (&'static str, &'static [&'static str]) {
    use Cause as C;
    match cause {
        C::IdleWatchdog | C::SdkTimeout | C::NodeHeadersTimeout | C::NodeBodyTimeout | C::ConnectTimeout => {
            ("TIMEOUT", &["TRANSPORT"])
        }
        C::ServerUnreachable
        | C::Dns
        | C::Tls
        | C::Proxy
        | C::ServerClosed
        | C::MachineSlept
        | C::Stalled
        | C::BrokenToolCall
        | C::StreamTruncated
        | C::MalformedStream => ("TRANSPORT", &["STREAM_CLOSED", "MALFORMED_RESPONSE"]),
        C::RateLimit | C::GateQueue => ("RATE_LIMIT", &[]),
        C::UsageWindow | C::BalanceExhausted => ("QUOTA", &[]),
        C::Auth => ("AUTH", &[]),
        // For AUTH, dsh's Web UI says "API key is invalid", which would mislead here.
        C::Permission | C::ModelNotFound | C::WrongEndpoint | C::InvalidRequest | C::ContentFilter | C::RouteConfig => {
            ("INVALID_REQUEST", &["HTTP_404"])
        }
        // Compaction shrinks such a request too.
        C::RequestTooLarge => ("INVALID_REQUEST", &[OVERFLOW, "HTTP_413"]),
        C::ContextOverflow => (OVERFLOW, &[]),
        C::Overloaded => ("SERVER", &["RATE_LIMIT"]),
        C::GatewayTimeout => ("SERVER", &["TIMEOUT"]),
        C::ServerError | C::UpstreamUnavailable | C::ModelLoading | C::GpuFault | C::OutOfMemory | C::RouterReload => {
            ("SERVER", &[])
        }
        C::EmptyResponse | C::NoAnswer => ("EMPTY_RESPONSE", &[]),
        C::OutputCap | C::CompactionFailed | C::ToolTimeout | C::Unknown => ("UNKNOWN", &[]),
    }
}

/// Whether dsh refused to send because the key is missing or unusable.
pub(super) fn is_about_the_key(code: &str) -> bool {
    code.ends_with("_CREDENTIAL")
}
