//! Prompts and replies that a provider refuses for what they say.

use super::Test::{Is, Lacks, Near, Says};
use super::{LOBEHUB_PATTERNS, Rule, is_refusal};
use crate::cause::Cause::ContentFilter;

const MODERATED: &str = "content filter*|content policy|content management policy|usage polic*|content moderation|\
    flagged|content exists risk|high risk|data inspection|inappropriate|sensitive|unsafe|prohibited content|\
    safety system|safety check*|safety filter*|safety reasons|safety polic*|due to safety|responsible ai*|cyber policy|\
    content .. blocked|blocked .. content|prompt blocked|content .. violat*|censorship|guardrail intervened|\
    finish reason safety|moderation block*|content security|content safety|safety guideline*|policy violation|\
    recitation|risk control .. content|security risk|敏感|违规|不安全|内容审核|审核不通过|不合规|内容安全|法律法规|\
    内容 .. 安全策略|内容 .. 拦截|内容 .. 过滤|安全审核|安全审查";
/// A fault in the moderation service, or words that are about the account.
const NOT_MODERATION: &str = "case sensitive|timeout|timed out|unavailable|rate limit*|fair usage|api key|\
    account .. suspended|account .. flagged|latency sensitive|time sensitive|fair use|organization .. disabled|\
    service error|with an internal error|账户|账号|超时|不可用|服务异常";
const CONTENT: &str = "content|prompt|input|output|request|response|message|内容|输入|输出|提问|回答|请求";
const OBJECTION: &str = "violat*|prohibited|moderation|harmful|nsfw|censored|filtered|guardrail*|risk|违反|违法|违禁|\
    审核|风险|不当|不适宜|不良|涉政|涉黄";
/// Things that a request can violate or be filtered by, other than a policy on content.
const OTHER_RULES: &str = "schema|constraint*|protocol|endpoints|frequen*|quota|limit*|ip|region|频|限";

pub(super) const RULES: &[Rule] = &[
    Rule::new(ContentFilter, &[Says(MODERATED), Lacks(NOT_MODERATION)], "seen:moonshot-400-high-risk"),
    Rule::new(
        ContentFilter,
        &[Is(is_refusal), Near(CONTENT, OBJECTION), Lacks(NOT_MODERATION), Lacks(OTHER_RULES)],
        LOBEHUB_PATTERNS,
    ),
];
