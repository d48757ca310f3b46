//! Codes and headers that mean something only at one provider.

use super::Rule;
use super::Test::{Code, Header, Is, Says, Via};
use crate::cause::{Cause, Retry};
use crate::provider::advice;
use crate::provider::facts::Facts;

const ZHIPU: &str = "zhipu*|bigmodel|zai|z ai";
const MINIMAX: &str = "minimax*";
const ZHIPU_CODES: &str = "TODO";
const MINIMAX_CODES: &str = "TODO";

pub(super) const RULES: &[Rule] = &[
    Rule::new(
        Cause::UsageWindow,
        &[Header("x-ratelimit-exceeded", "quota_exceeded")],
        "case:copilot-429-quota-exceeded",
    ),
    Rule::new(
        Cause::UsageWindow,
        &[Is(is_throttled), Header("anthropic-ratelimit-unified-status", "rejected")],
        "TODO",
    ),
    Rule::new(Cause::Permission, &[Header("cf-mitigated", "challenge")], "TODO").advise(advice::pass_challenge),
    // Google's quota errors all open with OpenAI's billing sentence, and ask for a short wait even when it can't help.
    Rule::new(Cause::Permission, &[Says("quota exceeded for metric"), Says("limit 0")], "TODO")
        .or(Cause::UsageWindow)
        .advise(advice::plan_lacks_model),
    Rule::new(Cause::UsageWindow, &[Says("per day per project|per day per user|per project per day")], "TODO")
        .always(Retry::Later),
    Rule::new(
        Cause::RateLimit,
        &[Via("error code token limit|error code rate limit")],
        "case:dashscope-429-insufficient-quota",
    ),
    Rule::new(Cause::BalanceExhausted, &[Code("1113"), Via(ZHIPU)], "case:zhipu-429-1113-zh"),
    Rule::new(Cause::ContextOverflow, &[Code("1261"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(Cause::ContentFilter, &[Code("1301"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(Cause::RateLimit, &[Code("1302|1303"), Via(ZHIPU)], "case:zhipu-429-1302-zh"),
    Rule::new(Cause::UsageWindow, &[Code("1304|1308|1310"), Via(ZHIPU)], "case:zhipu-429-1308-zh"),
    Rule::new(Cause::BalanceExhausted, &[Code("1309"), Via(ZHIPU)], ZHIPU_CODES),
    Rule::new(Cause::Permission, &[Code("1220|1311"), Via(ZHIPU)], "case:zhipu-429-1311-plan-lacks-model-zh"),
    Rule::new(Cause::RateLimit, &[Code("1002|1041|2045|2062"), Via(MINIMAX)], "case:minimax-429-2062-zh"),
    Rule::new(Cause::Auth, &[Code("1004|2049"), Via(MINIMAX)], MINIMAX_CODES),
    Rule::new(Cause::BalanceExhausted, &[Code("1008"), Via(MINIMAX)], MINIMAX_CODES),
    Rule::new(Cause::ContentFilter, &[Code("1026|1027"), Via(MINIMAX)], "case:minimax-422-1026-sensitive"),
    Rule::new(Cause::UsageWindow, &[Code("2056"), Via(MINIMAX)], "case:minimax-429-2056-zh"),
];

fn is_throttled(facts: &Facts<'_>) -> bool {
    facts.status == Some(429)
}
