//! Rules that read only the status or a vague error type. We try them last.

use super::checks::{is_html, is_marked_retryable, is_refusal};
use super::rule::Condition::{Code, Is, Lacks, Says, Status, Via};
use super::rule::Rule;
use super::sources::{HTTP, TENCENT_CODES};
use crate::cause::Cause::{Auth, BalanceExhausted, ContentFilter, ContextOverflow, GatewayTimeout, InvalidRequest};
use crate::cause::Cause::{ModelNotFound, UpstreamUnavailable, WrongEndpoint};
use crate::cause::Cause::{Overloaded, Permission, RateLimit, RequestTooLarge, ServerError};
use crate::diagnose::provider::facts::Facts;

const TEMPORARY_FAULT: &str = "internal server error|internal error|internal service|server error|server had an error|\
    temporar*|try again later|retry later|try again shortly|network error|backend error|unexpected error|\
    unknown error occurred|something went wrong|transient|retry shortly|try again in a|engine error|inference failed|\
    prediction error|prediction stream|generation failed|failed during generation|runtime error|cannot read properties|\
    traceback|crashed|unhandled|内部错误|内部异常|服务异常|系统异常|系统错误|网络错误|稍后重试|稍后再试|网络异常|\
    服务器错误|服务器异常|推理失败|暂时不可用|暂不可用";
const NOT_LOGGED_IN: &str = "authentication|unauthenticated|invalid token|authorization failed|use api key|\
    not authenticated|failed to auth*|未登录";
const INVALID: &str = "invalid request|invalid argument|invalid param*|bad request|validation|unprocessable";

pub(super) const RULES: &[Rule] = &[
    Rule::new(RateLimit, &[Status(&[429])], HTTP),
    // The server failed before it could check the key.
    Rule::new(
        ServerError,
        &[Status(&[401]), Says("temporarily|internal error|service unavailable|内部错误")],
        "case:relay-key-check-down",
    )
    .or(Auth),
    Rule::new(ModelNotFound, &[Status(&[401]), Code("ModelError")], "case:opencode-model-withdrawn").or(Permission),
    Rule::new(
        Permission,
        &[Status(&[401]), Says("plan|subscription|ip|套餐|订阅"), Lacks("key|token|credential*|密钥|令牌")],
        "case:relay-401-about-plan",
    )
    .or(Auth),
    Rule::new(Auth, &[Status(&[401])], HTTP),
    Rule::new(BalanceExhausted, &[Status(&[402])], HTTP),
    Rule::new(RequestTooLarge, &[Status(&[413, 431])], HTTP),
    // Relays pass an upstream's refusal on under a status of their own.
    Rule::new(
        InvalidRequest,
        &[
            Status(&[500, 502]),
            Says("invalid request|request as invalid|invalid param*"),
            Lacks(TEMPORARY_FAULT),
            Lacks("retry|again"),
        ],
        "case:relay-refusal-as-500",
    )
    .or(ServerError)
    .guess(),
    Rule::new(UpstreamUnavailable, &[Status(&[502])], HTTP),
    Rule::new(UpstreamUnavailable, &[Status(&[503]), Says("temporarily unavailable")], "case:relay-moderation-down")
        .or(Overloaded),
    Rule::new(Overloaded, &[Status(&[503])], HTTP).or(UpstreamUnavailable),
    Rule::new(Overloaded, &[Status(&[529])], "github.com/anthropics/claude-code/issues/4147"),
    Rule::new(GatewayTimeout, &[Status(&[408, 499])], HTTP),
    Rule::new(ServerError, &[Is(is_server_status)], HTTP),
    Rule::new(Overloaded, &[Says("service unavailable")], HTTP).or(UpstreamUnavailable),
    Rule::new(
        UpstreamUnavailable,
        &[Status(&[400]), Code("upstream_error"), Lacks(INVALID)],
        "case:relay-upstream-400",
    )
    .or(InvalidRequest)
    .guess(),
    Rule::new(ServerError, &[Says(TEMPORARY_FAULT)], "case:anthropic-stream-api-error").likely(),
    Rule::new(ServerError, &[Is(is_marked_retryable)], "case:anthropic-should-retry").guess(),
    Rule::new(RateLimit, &[Status(&[403]), Is(states_a_wait)], "case:relay-403-with-wait").or(Permission),
    Rule::new(Auth, &[Is(is_refusal), Says(NOT_LOGGED_IN)], "case:newapi-401-invalid-token").likely(),
    Rule::new(Permission, &[Status(&[403])], HTTP),
    Rule::new(ContentFilter, &[Status(&[451])], TENCENT_CODES).or(Permission),
    Rule::new(
        ModelNotFound,
        &[Status(&[404, 410]), Says("model*|requested entity|provider returned error|模型")],
        "case:anthropic-model-404",
    )
    .or(WrongEndpoint),
    Rule::new(WrongEndpoint, &[Status(&[404, 410])], HTTP).or(ModelNotFound),
    Rule::new(WrongEndpoint, &[Status(&[301, 302, 303, 307, 308, 405])], HTTP),
    // Cerebras answers an overflow with an empty 400.
    Rule::new(
        InvalidRequest,
        &[Status(&[400]), Is(has_no_message), Via("cerebras")],
        "badlogic/pi-mono:packages/ai/src/utils/overflow.ts",
    )
    .or(ContextOverflow),
    // A server that refuses a request says why. Gateways send an empty 400 when one upstream fails.
    Rule::new(UpstreamUnavailable, &[Status(&[400]), Is(has_no_message)], "github.com/earendil-works/pi/issues/8682")
        .or(ContextOverflow)
        .guess(),
    Rule::new(InvalidRequest, &[Status(&[400, 406, 415, 422])], HTTP),
    Rule::new(BalanceExhausted, &[Says("payment required")], HTTP).likely(),
    Rule::new(Auth, &[Says("unauthorized")], HTTP).likely(),
    Rule::new(Permission, &[Says("permission|forbidden|access denied")], HTTP).likely(),
    Rule::new(InvalidRequest, &[Says(INVALID)], HTTP).likely(),
    Rule::new(WrongEndpoint, &[Is(is_html)], HTTP).guess(),
    Rule::new(ServerError, &[Is(is_failure_after_success)], "case:minimax-unknown").guess(),
];

fn is_server_status(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(500..))
}

fn states_a_wait(facts: &Facts<'_>) -> bool {
    facts.headers.contains_key("retry-after")
}

fn has_no_message(facts: &Facts<'_>) -> bool {
    facts.body.message.is_empty() && facts.body.codes().next().is_none()
}

/// The request was accepted, so what went wrong afterwards is most likely the server's doing.
fn is_failure_after_success(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(200..300 | 424))
}
