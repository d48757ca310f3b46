//! Money, allowances, throttles and load, which providers all word as "quota" and "limit".

use super::Rule;
use super::Test::{Is, Lacks, Says, Status, Via};
use crate::cause::Cause;
use crate::provider::advice;
use crate::provider::facts::Facts;
use crate::provider::window::LONGEST_SHORT_MS;

const NO_MONEY: &str = "insufficient .. balance|insufficient credit*|insufficient funds|balance .. insufficient|\
    balance .. too low|balance .. not enough|balance .. exhausted|balance .. depleted|not enough balance|\
    not enough credit*|negative balance|positive balance|no credits|out of credits|all available credits|\
    credits are depleted|any credits|arrear*|overdue|unpaid|past due|余额不足|余额已用|余额已耗尽|欠费|预扣费";
/// Says "no money" only when no window is named.
const SPENT: &str = "credit* .. exhausted|credit* .. depleted|credit limit|more credits|credits error|budget .. exceeded|\
    exceeded .. budget|exceeded budget|spend limit|spending limit|spend cap|spending cap|hard limit|key limit exceeded|billing not active|\
    billing .. not enabled|billing to be enabled|billing disabled|payment required|payment method is required|\
    free tier .. exhausted|free .. quota .. exhausted|free allocated quota|trial .. exhausted|trial .. expired|\
    trial .. ended|subscription .. expired|plan .. expired|user quota|token quota is not enough|\
    token quota .. exhausted|token status exhausted|pre consume|recharge|top up|额度不足|额度已用尽|额度已用完|\
    额度已耗尽|额度用尽|请充值|套餐已到期|套餐已过期|订阅已过期|资源包";
const LIMIT: &str = "rate limit*|ratelimit*|quota*|usage|allowance|allocation|too many|throttl*|limit* .. reached|\
    limit* .. exceeded|limit* .. exhausted|reached .. limit*|exceed* .. limit*|hit .. limit*|limited to|included credits|\
    spend cap|spending cap|上限|限额|额度|配额|限制|限流|次数";
const ALLOWANCE: &str = "usage limit*|usage quota|usage cap|session limit|hit your limit|plan limit|out of extra usage|\
    quota will reset|limit will reset|premium request*|使用上限|用量上限|使用限额|用量已达";
const THROTTLE: &str = "rate limit*|ratelimit*|too many requests|too many tokens|throttl*|rate exceeded|request rate|\
    too frequent*|too quickly|too fast|request limit|limit requests|burst|限流|速率|频率|频繁|请求过多|请求过快|请求数";
const CONCURRENCY: &str = "concurren*|in flight|parallel requests|simultaneous|too many connections|并发";
const OVERLOAD: &str = "overload*|busy|high demand|high load|heavy load|high traffic|at capacity|over capacity|\
    no capacity|out of capacity|insufficient capacity|capacity exceeded|capacity limit|capacity exhausted|\
    capacity .. exceeded|capacity constraints|queue is full|queue full|queue exceeded|pending requests|saturated|\
    no slot*|insufficient system resource|resource unavailable|繁忙|过载|负载|访问量过大|拥挤|排队|算力不足|资源不足";

pub(super) const MONEY_AND_WINDOWS: &[Rule] = &[
    Rule::new(Cause::RateLimit, &[Says("in flight")], "case:openrouter-402-in-flight-budget")
        .advise(advice::lower_concurrency),
    Rule::new(
        Cause::BalanceExhausted,
        &[Says("can only afford|fewer max tokens")],
        "case:openrouter-402-can-only-afford",
    )
    .advise(advice::lower_max_tokens_or_pay),
    Rule::new(Cause::BalanceExhausted, &[Says(NO_MONEY)], "case:deepseek-402-insufficient-balance"),
    Rule::new(Cause::UsageWindow, &[Is(names_long_window), Is(is_about_a_limit)], "case:groq-429-tpd-minutes"),
    Rule::new(
        Cause::RateLimit,
        &[Is(names_short_window), Is(is_about_a_limit), Lacks(OVERLOAD)],
        "case:cerebras-429-tpm",
    ),
    Rule::new(Cause::UsageWindow, &[Says(ALLOWANCE), Lacks(CONCURRENCY)], "case:minimax-429-2056-zh"),
    Rule::new(Cause::UsageWindow, &[Is(states_long_wait), Says(LIMIT)], "case:cerebras-429-tpd").or(Cause::RateLimit),
    Rule::new(
        Cause::BalanceExhausted,
        &[Says(SPENT), Is(states_no_wait), Lacks("rate limit exceeded|rate limited|rate limit reached|速率|频率|并发")],
        "case:tencent-402-401008-trial-used",
    ),
    // `insufficient_quota` and its sentence are OpenAI's "no credit", but others borrow both for a throttle.
    Rule::new(
        Cause::RateLimit,
        &[Says("allocated quota exceeded|allocation quota")],
        "case:sensenova-429-insufficient-quota",
    )
    .likely(),
    Rule::new(
        Cause::RateLimit,
        &[
            Status(&[429]),
            Says(CURRENT_QUOTA),
            Via("dashscope|aliyun*|alibaba*|bailian|modelscope|sensenova|gemini|google*|vertex*"),
        ],
        "case:dashscope-429-insufficient-quota",
    )
    .or(Cause::UsageWindow),
    Rule::new(
        Cause::BalanceExhausted,
        &[Says(CURRENT_QUOTA), Is(states_no_wait), Via("openai|open ai")],
        "case:openai-429-insufficient-quota",
    ),
    Rule::new(
        Cause::BalanceExhausted,
        &[Says(CURRENT_QUOTA), Is(states_no_wait)],
        "case:openai-429-insufficient-quota",
    )
    .or(Cause::RateLimit),
];
const CURRENT_QUOTA: &str = "insufficient quota|exceeded your current quota|exceeded current quota";

pub(super) const LOAD: &[Rule] = &[
    Rule::new(Cause::Overloaded, &[Says(OVERLOAD)], "case:tencent-429-429006-capacity"),
    Rule::new(Cause::RateLimit, &[Says(CONCURRENCY), Says(LIMIT)], "TODO").advise(advice::lower_concurrency),
    Rule::new(Cause::RateLimit, &[Says(THROTTLE)], "case:zhipu-429-1302-zh"),
    Rule::new(Cause::RateLimit, &[Says("resource exhausted|resource has been exhausted")], "TODO")
        .or(Cause::Overloaded),
    Rule::new(
        Cause::RateLimit,
        &[Says("quota .. exceeded|exceeded .. quota|quota .. exhausted|配额")],
        "case:copilot-429-quota-exceeded",
    )
    .or(Cause::UsageWindow),
];

fn is_about_a_limit(facts: &Facts<'_>) -> bool {
    facts.status == Some(429) || (facts.words.has(LIMIT) && !facts.words.has("timeout|timed out|time limit|超时"))
}

fn names_long_window(facts: &Facts<'_>) -> bool {
    facts.window_ms.is_some_and(|ms| ms > LONGEST_SHORT_MS)
}

fn names_short_window(facts: &Facts<'_>) -> bool {
    facts.window_ms.is_some_and(|ms| ms <= LONGEST_SHORT_MS)
}

fn states_long_wait(facts: &Facts<'_>) -> bool {
    facts.wait_ms.or(facts.reset_ms.filter(|_| facts.status == Some(429))).is_some_and(|ms| ms > LONGEST_SHORT_MS)
}

fn states_no_wait(facts: &Facts<'_>) -> bool {
    facts.wait_ms.is_none()
}
