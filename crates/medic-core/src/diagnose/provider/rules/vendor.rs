//! Rules for codes, headers and sentences that only one provider uses.

use super::rule::Condition::{Code, Header, Says, Status, Via};
use super::rule::Rule;
use super::sources::KIMI_ERRORS;
use crate::cause::Cause::{Auth, BalanceExhausted, ContentFilter, Overloaded, Permission, RateLimit, ServerError};
use crate::cause::Cause::{ModelNotFound, UpstreamUnavailable, UsageWindow};
use crate::cause::Retry;
use crate::diagnose::provider::advice;

const ZHIPU: &str = "zhipu*|bigmodel|zai|z ai";
const MINIMAX: &str = "minimax*";
const ZHIPU_CODES: &str = "docs.z.ai/api-reference/api-code";
const MINIMAX_CODES: &str = "platform.minimax.io/docs/api-reference/errorcode";
const CLOUDFLARE_CHALLENGE: &str = "\
    developers.cloudflare.com/cloudflare-challenges/challenge-types/challenge-pages/detect-response";

pub(super) const RULES: &[Rule] = &[
    Rule::new(UsageWindow, &[Header("x-ratelimit-exceeded", "quota_exceeded")], "case:copilot-429-quota-exceeded"),
    Rule::new(
        UsageWindow,
        &[Status(&[429]), Header("anthropic-ratelimit-unified-status", "rejected")],
        "case:anthropic-subscription-window",
    ),
    Rule::new(Permission, &[Header("cf-mitigated", "challenge")], CLOUDFLARE_CHALLENGE).advise(advice::pass_challenge),
    // Google's quota errors ask for a short wait even when it can't help.
    Rule::new(Permission, &[Says("quota exceeded for metric"), Says("limit 0")], "case:gemini-no-free-tier")
        .or(UsageWindow)
        .always(Retry::No)
        .advise(advice::plan_lacks_model),
    Rule::new(UsageWindow, &[Says("per day per project")], "case:gemini-daily").always(Retry::Later),
    // DashScope's links end in `#token-limit` or `#rate-limit`.
    Rule::new(
        RateLimit,
        &[Via("error code token limit|error code rate limit")],
        "case:dashscope-429-insufficient-quota",
    ),
    Rule::new(UpstreamUnavailable, &[Says("degraded function")], "case:nvidia-degraded"),
    Rule::new(ModelNotFound, &[Says("function .. not found for account")], "case:nvidia-function-gone").or(Permission),
    // At Volcengine an endpoint is the id that is sent as the model.
    Rule::new(
        ModelNotFound,
        &[Says("invalid endpoint not found|invalid endpoint or model not found")],
        "github.com/lobehub/lobehub/issues/5744",
    ),
    Rule::new(
        ModelNotFound,
        &[Via("volc*|doubao"), Says("endpoint .. not exist|接入点 .. 不存在")],
        "github.com/lobehub/lobehub/issues/5744",
    ),
    Rule::new(ServerError, &[Says("unable to verify your membership")], KIMI_ERRORS).or(BalanceExhausted),
    // This is iFlytek's name for a limit that ends after a wait.
    Rule::new(RateLimit, &[Says("not enough cv error")], "case:iflytek-token-rate").or(UsageWindow),
    Rule::new(BalanceExhausted, &[Code("SetLimitExceeded")], "case:volcengine-set-limit"),
    Rule::new(Auth, &[Code("1000|1001|1002|1003|1004"), Via(ZHIPU), Status(&[200, 401])], ZHIPU_CODES),
    Rule::new(Permission, &[Code("1110|1112|1121|1220|1311|1315"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(BalanceExhausted, &[Code("1113"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(ContentFilter, &[Code("1301"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(RateLimit, &[Code("1302"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(Overloaded, &[Code("1305"), Via(ZHIPU)], "case:zai-overloaded"),
    Rule::new(UsageWindow, &[Code("1308|1310"), Via(ZHIPU)], "case:zhipu-429-1308-zh"),
    Rule::new(RateLimit, &[Code("1002|1039|1041|2045|2062"), Via(MINIMAX)], MINIMAX_CODES),
    Rule::new(Auth, &[Code("1004"), Via(MINIMAX)], MINIMAX_CODES),
    Rule::new(BalanceExhausted, &[Code("1008"), Via(MINIMAX)], MINIMAX_CODES),
    Rule::new(ContentFilter, &[Code("1026"), Via(MINIMAX)], "case:minimax-422-1026-sensitive"),
    Rule::new(UsageWindow, &[Code("2056"), Via(MINIMAX)], "case:minimax-window-reset"),
    Rule::new(Permission, &[Code("2061"), Via(MINIMAX)], "MiniMax-AI/cli:src/errors/api.ts"),
];
