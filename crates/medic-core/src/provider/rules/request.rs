//! What was asked: its size, its content, its target and its shape.

use super::Test::{Is, Lacks, Says, Status, Via};
use super::{Rule, is_refusal};
use crate::cause::Cause;
use crate::provider::advice;
use crate::provider::facts::Facts;

const RATE: &str = "per min*|per day|per hour|tpm|tpd|itpm|otpm|rate limit*|quota|throttl*|please wait|每分钟";
const OVERFLOW: &str = "context length exceeded|maximum context|max context|exceed* .. context|context .. exceed*|\
    context .. overflow*|context .. too long|context .. is full|longer than .. context|greater than .. context|\
    larger than .. context|too large for model|prompt .. too long|input .. too long|messages .. too long|\
    conversation .. too long|maximum prompt length|maximum model length|max model len|max seq len|max prompt tokens|\
    range of input length|input length .. exceed*|prompt .. exceed* .. length|input .. exceed* .. length|\
    token count .. exceed*|input token* .. exceed*|prompt token* .. exceed*|total tokens .. exceed*|\
    exceeded model token limit|token limit exceeded|reduce the length|inputs tokens .. must be|too many tokens|\
    too many input tokens|上下文 .. 超|超 .. 上下文|输入 .. 过长|输入 .. 超长|prompt 超长|超 .. 最大长度|长度超|token 数 .. 超";
const OUTPUT_LIMIT: &str = "max tokens|max completion tokens|max output tokens|max new tokens";
const TOO_LARGE: &str = "entity too large|payload too large|content too large|request too large|body too large|\
    request .. too large|body .. too large|payload size exceeds|body .. exceed*|max bytes|request size|\
    request exceeds the maximum size|image .. too large|image exceeds|请求体 .. 大|请求过大";
const MODERATED: &str = "content filter*|content policy|content management policy|usage polic*|content moderation|\
    moderation .. flagged|flagged|content exists risk|high risk|data inspection|inappropriate|sensitive|\
    prohibited content|safety system|safety check*|safety filter*|safety reasons|safety polic*|responsible ai*|\
    content .. blocked|blocked .. content|content .. violat*|censorship|guardrail intervened|finish reason safety|\
    敏感|违规|不安全|内容审核|审核不通过|不合规|内容安全|安全策略";
const NO_SUCH_MODEL: &str = "model not found|model .. not found|models .. not found|model .. not exist*|no such model|\
    unknown model|invalid model|unsupported model|model not supported|model is not supported|not a valid model|\
    model identifier is invalid|supported .. model names|deployment not found|model .. decommissioned|\
    model .. deprecated|model .. retired|model .. no longer|model .. end of .. life|no endpoints found for|\
    模型不存在|模型 .. 不存在|不存在 .. 模型|不支持的模型|不支持该模型|模型 .. 下线|未知模型|无效的模型";
const NO_SUCH_PATH: &str = "unexpected endpoint|invalid url|unknown url|unknown request url|unrecognized request url|\
    cannot post|page not found|route .. not found|no route|path not found|url not found|method not allowed|\
    unknown endpoint|unknown path|接口不存在|路径不存在";
const OTHER_API: &str = "unsupported api for model|not accessible via|only supported in v1|not a chat model|\
    not supported in the v1|use the responses api|does not support responses api";
const UNSUPPORTED: &str = "does not support tool*|does not support image*|image input is not supported|\
    unsupported param*|unsupported value|unknown parameter|unrecognized request argument|extra inputs are not permitted|\
    field required|must be passed back|failed to deserialize|invalid schema|unsupported content type|\
    convert request failed|参数错误|参数有误|参数非法|参数无效";

pub(super) const SIZE: &[Rule] = &[
    Rule::new(
        Cause::RequestTooLarge,
        &[Is(exceeds_whole_limit), Says("requested"), Says(RATE)],
        "case:openai-429-request-exceeds-tpm",
    )
    .certain()
    .advise(advice::shrink_below_limit),
    Rule::new(
        Cause::ContextOverflow,
        &[Says("exceed context size|available context size")],
        "case:llamacpp-400-exceeds-context",
    )
    .advise(advice::raise_ctx_size),
    // Compacting cannot mend an output limit that is too high by itself.
    Rule::new(
        Cause::InvalidRequest,
        &[
            Is(is_refusal),
            Says(OUTPUT_LIMIT),
            Says("range|too large|at most|less than|maximum|范围"),
            Lacks("context|input*|prompt|messages|total"),
            Lacks(RATE),
        ],
        "TODO",
    )
    .advise(advice::lower_max_tokens),
    Rule::new(
        Cause::ContextOverflow,
        &[Says(OVERFLOW), Lacks(RATE), Lacks("context deadline|context cancel*|afford|credits"), Is(is_not_throttled)],
        "case:deepseek-400-context-length",
    ),
    Rule::new(Cause::RequestTooLarge, &[Status(&[413]), Via("nginx|openresty")], "case:nginx-413")
        .advise(advice::raise_body_size),
    Rule::new(
        Cause::RequestTooLarge,
        &[Says(TOO_LARGE), Lacks(RATE), Is(is_not_throttled)],
        "case:dashscope-400-body-bytes",
    ),
];

pub(super) const MODERATION: &[Rule] = &[Rule::new(
    Cause::ContentFilter,
    &[
        Says(MODERATED),
        Lacks("case sensitive|timeout|timed out|unavailable|rate limit*|fair usage|account .. suspended|api key"),
    ],
    "case:moonshot-400-high-risk",
)];

pub(super) const TARGET: &[Rule] = &[
    Rule::new(Cause::WrongEndpoint, &[Says(OTHER_API)], "case:copilot-400-unsupported-api")
        .advise(advice::use_other_api),
    Rule::new(
        Cause::WrongEndpoint,
        &[Says("plain http request was sent to https|http request to an https server")],
        "TODO",
    )
    .advise(advice::use_https),
    Rule::new(Cause::InvalidRequest, &[Says("on demand throughput")], "case:bedrock-400-needs-inference-profile")
        .advise(advice::use_inference_profile),
    Rule::new(Cause::Permission, &[Says("no endpoints .. data policy")], "TODO").advise(advice::relax_routing),
    Rule::new(
        Cause::InvalidRequest,
        &[Says("no endpoints found that|no allowed providers")],
        "case:openrouter-404-no-tool-endpoints",
    )
    .advise(advice::relax_routing),
    Rule::new(
        Cause::ModelNotFound,
        &[Says(NO_SUCH_MODEL), Lacks("temporar*|parameter|tool")],
        "case:baidu-401-invalid-model",
    ),
    Rule::new(Cause::WrongEndpoint, &[Is(is_refusal), Says(NO_SUCH_PATH)], "case:lmstudio-200-unexpected-endpoint"),
];

/// Wording that is final even under a 5xx.
pub(super) const SHAPE: &[Rule] =
    &[Rule::new(Cause::InvalidRequest, &[Says(UNSUPPORTED)], "case:deepseek-400-reasoning-content-required")];

fn exceeds_whole_limit(facts: &Facts<'_>) -> bool {
    matches!((facts.tokens.requested, facts.tokens.limit), (Some(requested), Some(limit)) if requested > limit)
}

/// "Too many tokens" under a 429 is a rate, unless the context is named.
fn is_not_throttled(facts: &Facts<'_>) -> bool {
    facts.status != Some(429) || facts.words.has("context|上下文")
}
