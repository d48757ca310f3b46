//! Vague error types and the status, for when nothing says more.

use super::Test::{Is, Says, Status};
use super::{Rule, is_page, is_refusal};
use crate::cause::Cause;
use crate::provider::facts::Facts;

const HTTP: &str = "TODO";
const PASSING_FAULT: &str = "internal server error|internal error|internal service|server error|server had an error|\
    temporar*|try again later|retry later|try again shortly|network error|tool use failed|failed to call a function|\
    内部错误|内部异常|服务异常|系统异常|系统错误|网络错误|稍后重试|稍后再试";
const INVALID: &str = "invalid request|invalid argument|invalid param*|bad request|validation|unprocessable";

pub(super) const RULES: &[Rule] = &[
    Rule::new(Cause::RateLimit, &[Status(&[429])], HTTP),
    Rule::new(Cause::Auth, &[Status(&[401])], HTTP),
    Rule::new(Cause::BalanceExhausted, &[Status(&[402])], HTTP),
    Rule::new(Cause::RequestTooLarge, &[Status(&[413])], HTTP),
    Rule::new(Cause::UpstreamUnavailable, &[Status(&[502])], "case:nginx-502"),
    Rule::new(Cause::UpstreamUnavailable, &[Status(&[503]), Is(is_page)], HTTP).or(Cause::Overloaded),
    Rule::new(Cause::Overloaded, &[Status(&[503])], HTTP).or(Cause::UpstreamUnavailable),
    Rule::new(Cause::Overloaded, &[Status(&[498, 529])], "TODO"),
    Rule::new(Cause::GatewayTimeout, &[Status(&[408, 499])], HTTP),
    Rule::new(Cause::ServerError, &[Is(is_server_status)], HTTP),
    Rule::new(Cause::Overloaded, &[Says("service unavailable")], "case:deepseek-503-too-busy")
        .or(Cause::UpstreamUnavailable),
    Rule::new(Cause::ServerError, &[Says(PASSING_FAULT)], "case:anthropic-sse-api-error").likely(),
    Rule::new(
        Cause::Auth,
        &[Is(is_refusal), Says("authentication|unauthenticated|invalid token|authorization failed")],
        "case:newapi-401-invalid-token",
    )
    .likely(),
    Rule::new(Cause::Permission, &[Status(&[403, 451])], HTTP),
    Rule::new(Cause::ModelNotFound, &[Status(&[404, 410]), Says("model*|模型")], "case:azure-404-deployment-not-found")
        .or(Cause::WrongEndpoint),
    Rule::new(Cause::WrongEndpoint, &[Status(&[404, 410])], HTTP).or(Cause::ModelNotFound),
    Rule::new(Cause::WrongEndpoint, &[Status(&[301, 302, 303, 307, 308, 405])], HTTP),
    Rule::new(Cause::InvalidRequest, &[Status(&[400, 406, 415, 422])], HTTP),
    Rule::new(Cause::Auth, &[Says("unauthorized")], HTTP).likely(),
    Rule::new(Cause::Permission, &[Says("permission|forbidden|access denied")], HTTP).likely(),
    Rule::new(Cause::InvalidRequest, &[Says(INVALID)], HTTP).likely(),
    Rule::new(Cause::WrongEndpoint, &[Is(is_page)], HTTP).guess(),
    Rule::new(Cause::ServerError, &[Is(is_failure_after_success)], "case:anthropic-sse-api-error").guess(),
];

fn is_server_status(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(500..))
}

/// The request was accepted, so what went wrong afterwards is most likely the server's doing.
fn is_failure_after_success(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(200..300 | 424))
}
