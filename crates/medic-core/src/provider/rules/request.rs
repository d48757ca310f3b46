//! What was asked: its size, its content, its target and its shape.

use super::Test::{Is, Lacks, Says, Status, Via};
use super::{NGINX_PAGES, Rule, is_refusal};
use crate::cause::Cause::{ContentFilter, ContextOverflow, InvalidRequest, ModelNotFound, Permission};
use crate::cause::Cause::{RequestTooLarge, ServerError, WrongEndpoint};
use crate::provider::facts::Facts;
use crate::provider::{Tokens, advice};

const RATE: &str = "per min*|per day|per hour|tpm|tpd|itpm|otpm|rate limit*|quota|throttl*|please wait|每分钟";
const OVERFLOW_CODES: &str = "context length exceeded|context window exceeded|context too large|tokens too long";
const OVERFLOW: &str = "maximum context|max context|exceed* .. context|context .. exceed*|context .. overflow*|\
    context .. too long|context .. is full|longer than .. context|greater than .. context|larger than .. context|\
    fit .. context|too large for model|prompt .. too long|input .. too long|messages .. too long|characters too long|\
    conversation .. too long|maximum prompt length|maximum model length|max model len|max seq len|max prompt tokens|\
    range of input length|input length .. exceed*|prompt .. exceed* .. length|input .. exceed* .. length|\
    token count .. exceed*|input token* .. exceed*|prompt token* .. exceed*|total tokens .. exceed*|\
    exceed* .. input tokens|exceed* .. message tokens|exceeded model token limit|token limit exceeded|\
    reduce the length|inputs tokens .. must be|input* .. less than .. tokens|too many tokens|too many input tokens|\
    max tokens must be at least 1 got|context shift is disabled|n keep .. n ctx|上下文 .. 超|超 .. 上下文|\
    输入 .. 过长|输入 .. 超长|prompt 超长|超 .. 最大长度|长度超|token 数 .. 超";
/// Go's cancelled contexts, one field's length, and limits set by money.
const OTHER_LENGTHS: &str = "context deadline|context cancel*|string too long|array too long|afford|credits";
const OUTPUT_LIMIT: &str = "max tokens|max completion tokens|max output tokens|max new tokens";
const TOO_LARGE: &str = "entity too large|payload too large|content too large|request .. too large|body .. too large|\
    payload size exceeds|body .. exceed* .. limit|max bytes|request size|message size .. exceed*|\
    request exceeds the maximum size|image .. too large|image exceeds|请求体 .. 大|请求过大";
const MODERATED: &str = "content filter*|content policy|content management policy|usage polic*|content moderation|\
    flagged|content exists risk|high risk|data inspection|inappropriate|sensitive|unsafe|prohibited content|\
    safety system|safety check*|safety filter*|safety reasons|safety polic*|due to safety|responsible ai*|\
    cyber policy|content .. blocked|blocked .. content|prompt blocked|content .. violat*|censorship|\
    guardrail intervened|finish reason safety|敏感|违规|不安全|内容审核|审核不通过|不合规|内容安全|法律法规";
/// A fault in the moderation service, or words that are about the account.
const NOT_MODERATION: &str = "case sensitive|timeout|timed out|unavailable|rate limit*|fair usage|api key|\
    account .. suspended|account .. flagged|账户|账号";
const NO_SUCH_MODEL: &str = "model* .. not found|model .. not exist*|no such model|unknown model|invalid model|\
    unsupported model|not a valid model|model identifier is invalid|supported .. model names|deployment not found|\
    model not available|non serverless model|model .. decommissioned|model .. been deprecated|model .. retired|\
    model .. no longer|model .. end of .. life|no endpoints found for|incorrect model|not found the model|\
    not find .. model|no provider supported|no router for|model disabled|you passed in model|model price error|\
    model .. not registered|model .. not configured|unavailable model|could not resolve the .. model|\
    unrecognized model|模型 .. 不存在|不存在 .. 模型|不支持的模型|不支持该模型|模型 .. 下线|未知模型|无效的模型|\
    价格未配置|模型名字错误|模型名称错误|未找到 .. 模型|找不到 .. 模型";
/// Parts of a request. A sentence that names one is about that part, and mentions the model only in passing.
const PARTS: &str = "tool*|image*|temperature|thinking|reasoning|role|schema|stream*|format|item|previous response";
const NO_SUCH_PATH: &str = "unexpected endpoint|invalid url .. v1|invalid url post|unknown url|unknown request url|\
    unrecognized request url|cannot post|page not found|route .. not found|no route|path not found|url not found|\
    method not allowed|unknown endpoint|unknown path|接口不存在|路径不存在";
const OTHER_API: &str = "unsupported api for model|not accessible via|only supported in v1|not a chat model|\
    not supported in the v1|use the responses api|does not support responses api|operation does not work with|\
    not support .. protocol|protocol not supported|not supported for format|不支持 .. 协议";
/// The model's own output was malformed, and the next sample may be sound.
const BAD_OUTPUT: &str = "tool use failed|json validate failed|output parse failed|failed to call a function|\
    model produced|failed to parse tool call|error parsing tool call|malformed function call|failed to validate json|\
    failed to generate json";
/// Final even under a 5xx.
const UNSUPPORTED: &str = "does not support tool*|does not support image*|image input is not supported|\
    unsupported param*|unsupported value|unknown parameter|unrecognized request argument|request params error|\
    extra inputs are not permitted|field required|must be passed back|failed to deserialize|invalid schema|\
    unsupported content type|convert request|prefill is incompatible|field .. is required|\
    assistant messages at the end|invalid image*|cannot use .. with stream|roles must|schema conversion failed|\
    参数错误|参数有误|参数非法|参数无效";
/// Names a defect, which outweighs a gateway's stock "upstream failed, try again".
const DEFECT: &str = "invalid param*|invalid value|invalid type|is invalid|not valid|must be|must have|must not|\
    should be|is required|is missing|missing required|not supported|not support|unsupported|cannot be empty";

pub(super) const SIZE: &[Rule] = &[
    Rule::new(RequestTooLarge, &[Is(exceeds_whole_limit), Says(RATE)], "seen:openai-429-request-exceeds-tpm")
        .certain()
        .advise(advice::shrink_below_limit),
    Rule::new(
        ContextOverflow,
        &[Says("exceed context size|available context size")],
        "seen:llamacpp-400-exceeds-context",
    )
    .advise(advice::raise_ctx_size),
    Rule::new(ContextOverflow, &[Says(OVERFLOW_CODES)], "seen:openai-sse-context-length"),
    // Compacting cannot mend an output limit that is too high by itself.
    Rule::new(
        InvalidRequest,
        &[
            Is(is_refusal),
            Says(OUTPUT_LIMIT),
            Says("range|too large|at most|less than|maximum|范围"),
            Lacks("context|input*|prompt|messages|total"),
            Lacks(RATE),
        ],
        "github.com/deepseek-ai/DeepSeek-V3/issues/69",
    )
    .advise(advice::lower_max_tokens),
    Rule::new(
        ContextOverflow,
        &[Says(OVERFLOW), Lacks(RATE), Lacks(OTHER_LENGTHS), Is(is_not_an_account_limit)],
        "badlogic/pi-mono:packages/ai/src/utils/overflow.ts",
    ),
    Rule::new(RequestTooLarge, &[Status(&[413]), Via("nginx|openresty")], NGINX_PAGES).advise(advice::raise_body_size),
    Rule::new(
        RequestTooLarge,
        &[Says(TOO_LARGE), Lacks(RATE), Is(is_not_an_account_limit)],
        "seen:dashscope-400-body-bytes",
    ),
];

pub(super) const MODERATION: &[Rule] =
    &[Rule::new(ContentFilter, &[Says(MODERATED), Lacks(NOT_MODERATION)], "seen:moonshot-400-high-risk")];

pub(super) const TARGET_AND_SHAPE: &[Rule] = &[
    Rule::new(WrongEndpoint, &[Says(OTHER_API)], "seen:copilot-400-unsupported-api").advise(advice::use_other_api),
    Rule::new(WrongEndpoint, &[Says("http request .. to .. https")], NGINX_PAGES).advise(advice::use_https),
    Rule::new(InvalidRequest, &[Says("on demand throughput")], "seen:bedrock-400-needs-inference-profile")
        .advise(advice::use_inference_profile),
    Rule::new(Permission, &[Says("no endpoints .. data policy")], "case:openrouter-data-policy")
        .advise(advice::relax_routing),
    Rule::new(
        InvalidRequest,
        &[Says("no endpoints found that|no allowed providers|providers have been ignored")],
        "seen:openrouter-404-no-tool-endpoints",
    )
    .advise(advice::relax_routing),
    Rule::new(ServerError, &[Says(BAD_OUTPUT)], "case:groq-json-failed").likely(),
    Rule::new(ModelNotFound, &[Says("model not found|model not exist")], "case:deepseek-model-not-exist"),
    Rule::new(
        ModelNotFound,
        &[Says(NO_SUCH_MODEL), Lacks("temporar*|tool call*|tool use|parameter .. deprecated")],
        "seen:baidu-401-invalid-model",
    ),
    Rule::new(
        ModelNotFound,
        &[Says("model .. not supported"), Lacks(PARTS), Is(is_refusal)],
        "case:dashscope-model-unsupported",
    )
    .or(InvalidRequest),
    Rule::new(WrongEndpoint, &[Is(is_refusal), Says(NO_SUCH_PATH)], "seen:lmstudio-200-unexpected-endpoint"),
    Rule::new(InvalidRequest, &[Says(UNSUPPORTED)], "seen:deepseek-400-reasoning-content-required"),
    Rule::new(InvalidRequest, &[Status(&[400, 422]), Says(DEFECT)], "case:dashscope-item-type").likely(),
    Rule::new(InvalidRequest, &[Status(&[404]), Says("item with id|previous response")], "case:openai-item-not-stored"),
];

/// Stopping on this is final, so the count must stand right after its label.
fn exceeds_whole_limit(facts: &Facts<'_>) -> bool {
    let Tokens { requested: Some(requested), limit: Some(limit) } = facts.tokens else { return false };
    requested > limit && facts.words.has(&format!("limit {limit} .. requested {requested}"))
}

/// "Too many tokens" under a 429 is a rate, and under a 402 is money, unless the context is named.
fn is_not_an_account_limit(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(402 | 429)) || facts.words.has("context|上下文")
}
