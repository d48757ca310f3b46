//! Rules for prompts and replies that a provider refuses because of their content.

use super::checks::is_refusal;
use super::rule::Condition::{Is, Lacks, Near, Says, Status, Then};
use super::rule::Rule;
use super::sources::LOBEHUB_PATTERNS;
use crate::cause::Cause::ContentFilter;
use crate::diagnose::provider::facts::Facts;

const MODERATED: &str = "content filter*|content policy|content management policy|content exists risk|data inspection|\
    prohibited content|safety filter*|safety reasons|safety polic*|due to safety|responsible ai*|cyber policy|\
    content .. blocked|blocked .. content|prompt blocked|content .. violat*|censorship|guardrail intervened|\
    finish reason safety|moderation block*|safety guideline*|risk control .. content|sensitive word*|sensitive content|\
    sensitive information|new sensitive|unsafe content|inappropriate content|content .. flagged|prompt .. flagged|\
    input .. flagged|violat* .. usage polic*|rejected .. safety system|considered high risk|审核不通过|不合规|法律法规|\
    内容 .. 安全策略|内容 .. 拦截|内容 .. 过滤|敏感词|敏感内容|敏感信息|违规内容|内容 .. 违规|审核未通过";
/// Errors about an outage or a rate limit use these words too.
const MAYBE_MODERATED: &str = "usage polic*|content moderation|flagged|high risk|inappropriate|sensitive|unsafe|\
    safety system|safety check*|recitation|security risk|policy violation|content security|content safety|敏感|违规|\
    不安全|内容审核|内容安全|安全审核|安全审查";
const OUTAGE_WORDS: &str = "service|connect*|internal error|overload*|busy|too many|temporar*|again later|retry later|\
    please retry|failed to|crash*|panic*|服务|连接|稍后|繁忙";
/// A fault in the moderation service, or words that are about the account.
const NOT_MODERATION: &str = "case sensitive|timeout|timed out|unavailable|rate limit*|fair usage|api key|\
    account .. suspended|account .. flagged|latency sensitive|time sensitive|fair use|organization .. disabled|\
    service error|with an internal error|service .. failed|not filtered|deadline|账户|账号|超时|不可用|服务异常|\
    服务 .. 失败";
const CONTENT: &str = "content|prompt|input|output|request|response|message|内容|输入|输出|提问|回答|请求";
const OBJECTION: &str = "violat*|prohibited|moderation|harmful|nsfw|censored|filtered|guardrail*|risk|违反|违法|违禁|\
    审核|风险|不当|不适宜|不良|涉政|涉黄";
/// Things that a request can violate or be filtered by, other than a policy on content.
const OTHER_RULES: &str = "schema|constraint*|protocol|endpoints|frequen*|quota|limit*|ip|region|频|限";

pub(super) const RULES: &[Rule] = &[
    Rule::new(
        ContentFilter,
        &[Says(MODERATED), Lacks(NOT_MODERATION), Is(is_no_temporary_fault)],
        "case:anthropic-output-blocked",
    ),
    Rule::new(
        ContentFilter,
        &[Is(is_refusal), Says(MAYBE_MODERATED), Lacks(NOT_MODERATION), Is(is_no_temporary_fault)],
        "case:xai-moderation",
    ),
    Rule::new(
        ContentFilter,
        &[
            Is(is_refusal),
            Near(CONTENT, OBJECTION),
            Lacks(NOT_MODERATION),
            Lacks(OTHER_RULES),
            Is(is_no_temporary_fault),
        ],
        LOBEHUB_PATTERNS,
    ),
    Rule::new(
        ContentFilter,
        &[Status(&[403]), Then(&["contains", "text|words|content|keyword*", "not allowed|forbidden|banned"])],
        "case:relay-banned-words",
    ),
];

/// We never retry a content refusal, so we must be sure. Without a 4xx status or a code, any word about an outage stops
/// the match.
fn is_no_temporary_fault(facts: &Facts<'_>) -> bool {
    let has_refusing_status = is_refusal(facts) && matches!(facts.status, Some(400..));
    let is_coded = facts.codes.has(MODERATED) && !facts.codes.has("error|failure");
    has_refusing_status || is_coded || !facts.message.has(OUTAGE_WORDS)
}
