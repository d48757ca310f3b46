//! Rules for requests that are too big for the model, or for a gateway on the way to it.

use super::checks::{OVERFLOW_CODES, is_refusal};
use super::rule::Condition::{Is, Lacks, Near, Says, Status, Via};
use super::rule::Rule;
use super::sources::{LOBEHUB_PATTERNS, NGINX_PAGES, TENCENT_CODES};
use crate::cause::Cause::{ContextOverflow, InvalidRequest, RequestTooLarge};
use crate::diagnose::provider::advice;
use crate::diagnose::provider::facts::Facts;
use crate::diagnose::provider::tokens::Tokens;

const RATE: &str = "per min*|per day|per hour|tpm|tpd|itpm|otpm|rate limit*|quota|throttl*|please wait|this minute|\
    每分钟";
const OVERFLOW: &str = "maximum context|max context|exceed* .. context|context .. exceed*|context .. overflow*|\
    context .. too long|context .. is full|longer than .. context|greater than .. context|larger than .. context|\
    fit .. context|too large for model|prompt .. too long|input .. too long|messages .. too long|characters too long|\
    conversation .. too long|maximum prompt length|maximum model length|max model len|max seq len|max prompt tokens|\
    range of input length|input length .. exceed*|prompt .. exceed* .. length|input .. exceed* .. length|\
    token count .. exceed*|input token* .. exceed*|prompt token* .. exceed*|total tokens .. exceed*|\
    exceed* .. input tokens|exceed* .. message tokens|exceeded model token limit|token limit exceeded|\
    reduce the length|inputs tokens .. must be|input* .. less than .. tokens|too many tokens|too many input tokens|\
    max tokens must be at least 1 got|context shift is disabled|n keep .. n ctx|context length is only|\
    context .. limit .. reached|prompt is too big|kv cache is full|free space in the kv cache|max input length|\
    maximum input length|reduce .. input token*|shorten .. prompt|shorten .. input|上下文 .. 超|超 .. 上下文|\
    输入 .. 过长|输入 .. 超长|prompt 超长|超 .. 最大长度|长度超|token 数 .. 超|缩短输入";
/// These words show that the error is not about the conversation's length: Go's cancelled `context`, one field's
/// length, a limit set by money, a time or a queue.
const OTHER_LENGTHS: &str = "context deadline|context cancel*|string too long|array too long|afford|pixels|dimension*|\
    took|taking too long|takes too long|waited|timed out|queue*|超时|耗时|队列|排队";
const OUTPUT_LIMIT: &str = "max tokens|max completion tokens|max output tokens|max new tokens";
const TOO_LARGE: &str = "entity too large|payload too large|content too large|request .. too large|body .. too large|\
    payload size exceeds|body .. exceed* .. limit|max bytes|request size|message size .. exceed*|\
    request exceeds the maximum size|image .. too large|request .. too big|length limit exceeded .. body|\
    body .. length limit exceeded|image exceeds .. mb|image exceeds .. bytes|请求体 .. 大|请求过大";

const TEXT: &str = "prompt*|input*|context|message*|conversation|history|text|sequence|request|tokens|token count|输入|\
    上下文|提示词|对话|消息|文本|请求|token 数";
const EXCESS: &str = "too long|too large|too big|exceed*|longer than|larger than|over the limit|above the limit|beyond|\
    过长|太长|超长|超出|超过|超限|限制";
const LENGTH: &str = "token*|length|context|too long|characters|长|上下文|字符";
/// Parts with a limit of their own, which compacting doesn't lower.
const NOT_TEXT: &str = "image*|tool*|function|name|stop|array|string|schema|budget|call id|图片|工具";

pub(super) const RULES: &[Rule] = &[
    Rule::new(RequestTooLarge, &[Is(exceeds_whole_limit), Says(RATE)], "github.com/TheR1D/shell_gpt/issues/653")
        .certain()
        .advise(advice::shrink_below_limit),
    Rule::new(
        ContextOverflow,
        &[Says("exceed context size|available context size")],
        "case:llamacpp-400-exceeds-context",
    )
    .advise(advice::raise_ctx_size),
    Rule::new(ContextOverflow, &[Says(OVERFLOW_CODES)], "case:openai-context-too-large"),
    // Compacting doesn't help if the output limit alone is too high.
    Rule::new(
        InvalidRequest,
        &[
            Is(is_refusal),
            Says(OUTPUT_LIMIT),
            Says("range|too large|at most|less than|greater than|exceed*|maximum|范围|超"),
            Lacks("context|input*|prompt|messages|total|max model len|max seq len|credits|上下文|输入"),
            Lacks(RATE),
        ],
        "case:deepseek-max-tokens",
    )
    .advise(advice::lower_max_tokens),
    Rule::new(
        ContextOverflow,
        &[Says(OVERFLOW), Lacks(RATE), Lacks(OTHER_LENGTHS), Is(is_not_an_account_limit)],
        "badlogic/pi-mono:packages/ai/src/utils/overflow.ts",
    ),
    Rule::new(RequestTooLarge, &[Status(&[413]), Via("nginx|openresty")], NGINX_PAGES).advise(advice::raise_body_size),
    Rule::new(RequestTooLarge, &[Says(TOO_LARGE), Lacks(RATE), Is(is_not_an_account_limit)], "case:anthropic-413"),
];

/// Rules with vaguer words. We try them only after the rules for account limits have not matched.
pub(super) const LOOSE: &[Rule] = &[
    Rule::new(RequestTooLarge, &[Is(is_refusal), Is(counts_bytes), Says(EXCESS)], LOBEHUB_PATTERNS),
    Rule::new(
        ContextOverflow,
        &[
            Near(TEXT, EXCESS),
            Says(LENGTH),
            Lacks(NOT_TEXT),
            Lacks(OTHER_LENGTHS),
            Lacks("credits"),
            Is(is_not_a_temporary_limit),
        ],
        TENCENT_CODES,
    ),
    // A refusal that mentions the context window is nearly always an overflow.
    Rule::new(
        ContextOverflow,
        &[
            Status(&[400, 413, 422]),
            Says("context size|context length|context window|context limit|上下文"),
            Lacks(NOT_TEXT),
            Lacks("cache|caching|not support*|unknown|unrecognized|缓存|不支持"),
        ],
        "openclaw/openclaw:src/agents/failover/failover-classification.overflow.cases.ts",
    ),
];

/// This match ends the turn, so we accept the two counts only directly after the words "limit" and "requested".
fn exceeds_whole_limit(facts: &Facts<'_>) -> bool {
    let Tokens { requested: Some(requested), limit: Some(limit) } = facts.tokens else { return false };
    requested > limit && facts.words.has(&format!("limit {limit} .. requested {requested}"))
}

/// "Too many tokens" under a 429 is a rate, and under a 402 is money, unless the context is named.
fn is_not_an_account_limit(facts: &Facts<'_>) -> bool {
    match facts.status {
        Some(402 | 429) => facts.words.has("context|上下文") && !facts.words.has("credits"),
        // An offer to sell a larger window doesn't change what is wrong with the request.
        Some(400 | 413 | 422) => true,
        _ => !facts.words.has("credits"),
    }
}

fn is_not_a_temporary_limit(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(402 | 408 | 429 | 502..))
        && !facts.words.has("timeout|timed out|deadline|time limit|took|超时")
}

/// `bytes`, `20 MB` or `100KB`.
fn counts_bytes(facts: &Facts<'_>) -> bool {
    let mut units = facts.words.as_str().split_whitespace().map(|word| word.trim_start_matches(char::is_numeric));
    units.any(|unit| matches!(unit, "bytes" | "kb" | "kib" | "mb" | "mib"))
}
