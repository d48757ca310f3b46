//! Rules for money, usage allowances, rate limits and overload. Providers say "quota" and "limit" for all four.

use super::checks::is_about_the_caller;
use super::rule::Condition::{Is, Lacks, Near, Says, Status, Via};
use super::rule::Rule;
use super::sources::LOBEHUB_PATTERNS;
use crate::cause::Cause::{BalanceExhausted, Overloaded, Permission, RateLimit, UpstreamUnavailable, UsageWindow};
use crate::diagnose::provider::advice;
use crate::diagnose::provider::facts::Facts;
use crate::diagnose::provider::wait::MINUTE_MS;
use crate::diagnose::provider::window::LONGEST_SHORT_MS;

pub(super) const NO_MONEY: &str = "insufficient .. balance|insufficient credit*|insufficient funds|\
    balance .. insufficient|balance .. too low|balance .. not enough|balance .. exhausted|balance .. depleted|\
    not enough balance|not enough credit*|negative balance|positive balance|no credits|no usable credits|\
    out of credits|out of funds|out of extra usage|all available credits|credits are depleted|any credits|pre deduct|\
    pre consume|arrear*|overdue|unpaid|past due|insufficient .. funds|good standing|余额不足|余额已用|余额已耗尽|欠费|\
    预扣费|计费 .. 冻结|积分不足|点数不足|余额为";
const REFILLS: &str = "reset*|refresh*|replenish*|refill*|重置|刷新";
/// These mean "no money" only when no window, wait or rate is named.
const SPENT: &str = "credit limit|more credits|credits error|over budget|spend limit|spending limit|spend cap|\
    spending cap|hard limit|key limit exceeded|billing not active|billing .. not enabled|billing to be enabled|\
    billing disabled|payment method is required|no payment method|free tier .. exhausted|free .. quota .. exhausted|\
    free allocated quota|free trial quota|user quota|quota is not enough|token quota .. exhausted|key quota exhausted|\
    token status exhausted|recharge|top up|not enough quota|purchase .. credits|spend alert|billing limit|\
    draw from .. extra usage|add .. payment method|add credits|add funds|buy .. credits|credit required|\
    requires .. credit card|add a card|额度不足|额度已用尽|额度已用完|额度已耗尽|额度用尽|请充值|资源包|可用额度|\
    试用 .. 结束|总 .. 上限 .. usd|总费用|总消费|总额度|请续费|免费额度 .. 耗尽|免费额度 .. 用完|体验额度 .. 耗尽";
const MONEY: &str = "balance|credit|credits|funds|wallet|budget|trial|prepaid|余额|积分|点数|钱包|预算|代金券";
const RUN_OUT: &str = "insufficient|not enough|too low|exhausted|depleted|exceeded|out of|run out|ran out|used up|\
    used all|negative|expired|ended|不足|不够|用尽|用完|耗尽|为负|是否充足";
/// Budgets of things other than money.
const NOT_MONEY: &str = "thinking|reasoning|token budget|budget tokens|retry budget|time budget|context|load balanc*|\
    deadline|timeout|timed out|超时";
const PLAN: &str = "plan|subscription|package|membership|套餐|订阅|会员";
const EXPIRED: &str = "expired|lapsed|has ended|到期|过期|失效";
const QUOTA: &str = "quota|plan|entitlement|allowance|usage|free model|额度|配额|次数|用量";
const USED_UP: &str = "exhausted|depleted|used up|used all|out of|run out|no remaining|用尽|用完|耗尽";
const RATE_NAMED: &str = "rate limit exceeded|rate limited|rate limit reached|concurren*|request rate|速率|频率|并发";
const CURRENT_QUOTA: &str = "insufficient quota|exceeded your current quota|exceeded current quota";
const BORROWS_QUOTA_WORDING: &str = "dashscope|aliyun*|alibaba*|bailian|qwen|modelscope|sensenova|gemini|google*|\
    vertex*";
const LIMIT: &str = "rate limit*|ratelimit*|quota*|usage|allowance|allocation|too many|throttl*|limit* .. reached|\
    limit* .. exceeded|limit* .. exhausted|reached .. limit*|exceed* .. limit*|hit .. limit*|limited to|\
    included credits|spend cap|spending cap|budget|exhausted|depleted|used up|上限|限额|额度|配额|限制|限流|流控|次数|\
    超限|用完|用尽";
const ALLOWANCE: &str = "usage limit*|usage quota|usage cap|session limit|hit your limit|plan limit|subscription quota|\
    quota .. reset*|quota .. refresh*|limit will reset|premium request*|limit .. free .. quota|free .. limit reached|\
    limit for this period|使用上限|用量上限|使用限额|用量已达|额度 .. 重置|使用量上限";
const THROTTLE: &str = "rate limit*|ratelimit*|too many requests|too many tokens|throttl*|rate exceeded|request rate|\
    request frequency|too frequent*|too quickly|too fast|request limit|limit requests|burst|slow down|qps|rpm|tpm|\
    high frequency|frequency limit|too many calls|rps|qpm|excessive requests|限流|流控|速率|频率|频繁|请求过多|\
    请求过快|请求数|限速|请求太多|请求太快|超频";
const CONCURRENCY: &str = "concurren*|parallel request*|simultaneous|too many connections|too many pending|\
    ongoing requests|并发";
const OVERLOAD: &str = "overload*|busy|high demand|high load|heavy load|high traffic|at capacity|over capacity|\
    no capacity|out of capacity|insufficient capacity|capacity limit|capacity .. exhausted|capacity .. exceeded|\
    capacity constraints|maximum capacity|queue is full|queue full|queue exceeded|maximum pending requests|saturated|\
    no slot*|insufficient system resource|resource unavailable|worker .. limit reached|capacity limits|system capacity|\
    heavy traffic|under load|too many users|waiting timeout|queue timeout|unable to start processing|\
    receiving too many|processing too many|capacity .. reached|reached .. capacity|not enough capacity|\
    capacity .. unavailable|high volume|high usage|load shed*|congest*|too much traffic|queue length|queue size|\
    queue depth|queue limit|繁忙|过载|负载|访问量过大|拥挤|排队|算力不足|资源不足|资源紧张|人数较多|人数过多|高峰|\
    服务忙|系统忙|引擎忙|容量不足|容量已满|队列已满|火爆|流量过大|队列长度";

pub(super) const MONEY_AND_WINDOWS: &[Rule] = &[
    Rule::new(RateLimit, &[Says("in flight|inflight"), Lacks(OVERLOAD)], "case:openrouter-402-in-flight-budget")
        .advise(advice::lower_concurrency),
    Rule::new(BalanceExhausted, &[Says("can only afford|fewer max tokens")], "case:openrouter-402-can-only-afford")
        .advise(advice::lower_max_tokens_or_pay),
    Rule::new(
        BalanceExhausted,
        &[Status(&[402]), Says("prompt tokens limit")],
        "case:openrouter-prompt-over-key-limit",
    ),
    // The empty account is one of a relay's own.
    Rule::new(
        UpstreamUnavailable,
        &[Status(&[502, 503]), Says("upstream account|上游账号"), Says(NO_MONEY)],
        "case:relay-pool-account-empty",
    )
    .or(BalanceExhausted),
    Rule::new(BalanceExhausted, &[Says(NO_MONEY), Lacks(REFILLS)], "github.com/Aider-AI/aider/issues/4851"),
    Rule::new(UsageWindow, &[Is(names_long_window), Is(is_about_a_limit)], "case:baidu-daily"),
    Rule::new(RateLimit, &[Is(names_short_window), Is(is_about_a_limit), Lacks(OVERLOAD)], "case:anthropic-itpm"),
    Rule::new(RateLimit, &[Is(names_short_window), Says("limited to")], "case:openrouter-limited-in-demand"),
    Rule::new(RateLimit, &[Is(states_brief_wait), Says(RATE_NAMED), Lacks(OVERLOAD)], "case:gemini-brief-reset"),
    Rule::new(UsageWindow, &[Says(ALLOWANCE), Lacks(CONCURRENCY)], "case:anthropic-spend-limit"),
    Rule::new(UsageWindow, &[Is(states_long_wait), Is(is_about_a_limit)], "case:anthropic-hourly").or(RateLimit),
    Rule::new(UsageWindow, &[Says(NO_MONEY), Says(REFILLS)], "case:zhipu-window-and-balance").or(BalanceExhausted),
    Rule::new(UsageWindow, &[Near(MONEY, RUN_OUT), Says(REFILLS)], "case:relay-credits-refill").or(BalanceExhausted),
    Rule::new(Permission, &[Says("not have a valid .. subscription")], "case:volcengine-no-subscription"),
    Rule::new(BalanceExhausted, &[Says(SPENT), Is(states_no_wait), Lacks(RATE_NAMED)], "case:dashscope-free-quota"),
    Rule::new(
        BalanceExhausted,
        &[Near(MONEY, RUN_OUT), Is(states_no_wait), Lacks(RATE_NAMED), Lacks(NOT_MONEY)],
        LOBEHUB_PATTERNS,
    ),
    Rule::new(BalanceExhausted, &[Near(PLAN, EXPIRED), Lacks("key|密钥")], "case:zhipu-plan-expired").or(Permission),
    // At OpenAI, `insufficient_quota` means no credit. Other providers use the same code and sentence for a rate limit.
    Rule::new(RateLimit, &[Says("allocated quota exceeded|allocation quota")], "case:dashscope-concurrency").likely(),
    Rule::new(
        RateLimit,
        &[Says(CURRENT_QUOTA), Via(BORROWS_QUOTA_WORDING), Lacks("plan .. exhausted"), Is(could_be_a_throttle)],
        "case:gemini-bare-quota",
    )
    .or(UsageWindow),
    Rule::new(
        BalanceExhausted,
        &[Says(CURRENT_QUOTA), Is(states_no_wait), Via("openai com")],
        "github.com/chatanywhere/GPT_API_free/issues/229",
    ),
    Rule::new(
        BalanceExhausted,
        &[Says(CURRENT_QUOTA), Is(states_no_wait), Lacks("plan .. exhausted")],
        "github.com/chatanywhere/GPT_API_free/issues/229",
    )
    .or(RateLimit),
];

pub(super) const LOAD: &[Rule] = &[
    Rule::new(Overloaded, &[Says(OVERLOAD)], "case:gemini-no-capacity"),
    Rule::new(
        Overloaded,
        &[Status(&[502, 503]), Says("resource .. exhausted|too many connections")],
        "case:openrouter-worker-limit",
    ),
    Rule::new(RateLimit, &[Says(CONCURRENCY), Is(is_about_a_limit)], "docs.z.ai/api-reference/api-code")
        .advise(advice::lower_concurrency),
    Rule::new(RateLimit, &[Says(THROTTLE)], "case:bedrock-throttled"),
    Rule::new(RateLimit, &[Says("resource .. exhausted")], "case:gemini-vertex-exhausted").or(Overloaded),
    // Providers say "exceeded" of a rate limit. "Used up" means an allowance that takes longer to return, or never
    // does.
    Rule::new(
        UsageWindow,
        &[Near(QUOTA, USED_UP), Is(is_about_the_caller), Is(states_no_wait)],
        "case:sensenova-plan-used-up",
    )
    .or(BalanceExhausted)
    .guess(),
    Rule::new(
        RateLimit,
        &[Says("quota .. exceeded|exceeded .. quota|quota .. exhausted|配额"), Is(could_be_a_throttle)],
        "case:gemini-vertex-per-minute",
    )
    .or(UsageWindow),
    Rule::new(UsageWindow, &[Says("quota exceeded")], "case:copilot-no-quota").or(BalanceExhausted),
];

fn is_about_a_limit(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(402 | 429))
        || (facts.words.has(LIMIT) && !facts.words.has("timeout|timed out|time limit|超时"))
}

fn could_be_a_throttle(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(401..=403))
}

fn names_long_window(facts: &Facts<'_>) -> bool {
    facts.window_ms.is_some_and(|ms| ms > LONGEST_SHORT_MS)
}

fn names_short_window(facts: &Facts<'_>) -> bool {
    facts.window_ms.is_some_and(|ms| ms <= LONGEST_SHORT_MS)
}

fn states_brief_wait(facts: &Facts<'_>) -> bool {
    facts.wait_ms.is_some_and(|ms| ms <= MINUTE_MS)
}

fn states_long_wait(facts: &Facts<'_>) -> bool {
    facts.wait_ms.or(facts.reset_ms).is_some_and(|ms| ms > LONGEST_SHORT_MS)
}

fn states_no_wait(facts: &Facts<'_>) -> bool {
    facts.wait_ms.is_none()
}
