//! Rules for a wrong model, a wrong endpoint and a malformed request.

use super::checks::is_refusal;
use super::rule::Condition::{Is, Lacks, Near, Says, Status, Then};
use super::rule::Rule;
use super::sources::{HTTP, LOBEHUB_PATTERNS, NGINX_PAGES, QIANFAN_CODES};
use crate::cause::Cause::{InvalidRequest, ModelNotFound, Permission, ServerError, WrongEndpoint};
use crate::diagnose::provider::advice;
use crate::diagnose::provider::facts::Facts;

const NO_SUCH_MODEL: &str = "model* .. not found|model .. not exist*|no such model|unknown model|invalid model|\
    unsupported model|not a valid model|model identifier is invalid|supported .. model names|deployment not found|\
    model not available|non serverless model|model .. decommissioned|model .. been deprecated|model .. retired|\
    model .. end of .. life|no endpoints found for|incorrect model|not found the model|not find .. model|\
    no provider supported|no router for|model disabled|you passed in model|model price error|model .. not registered|\
    model .. not configured|unavailable model|could not resolve the .. model|unrecognized model|not supported model|\
    model not supported|model offline|model .. not been priced|no .. found for .. model|model .. provider model format|\
    model .. no longer available|model .. no longer supported|model .. no longer exist*|model .. no longer offered|\
    model .. no longer served|unknown provider for model|no provider for model|model .. has no provider|模型 .. 不存在|\
    不存在 .. 模型|不支持的模型|不支持该模型|模型 .. 下线|未知模型|无效的模型|价格未配置|模型名字错误|模型名称错误|\
    未找到 .. 模型|找不到 .. 模型|价格 .. 未 .. 配置";
/// Parts of a request. A sentence that names one is about that part, even if it also mentions the model.
const PARTS: &str = "tool*|image*|temperature|thinking|reasoning|role|schema|stream*|format|item|previous response|\
    field|argument*|function*|prefill|vision|audio|file|cache*|property|参数|图片|工具";
const MODEL: &str = "model*|deployment|service id|模型|服务 id";
const GONE: &str = "not be found|not exist*|is invalid|not recognized|not deployed|not hosted|offline|deprecated|\
    discontinued|removed|sunset|unavailable|not available|no longer|不存在|未找到|下线|下架|停用|弃用|不可用|无效";
/// The model is there, but out of service for now.
const FOR_NOW: &str = "temporar*|currently|right now|moment|try again|retry|upstream|暂|稍后|当前|上游";
const PATH: &str = "endpoint|path|route|接口|路径|端点|路由";
const NOT_SERVED: &str = "not found|not exist*|not provided|not implemented|is not supported|不存在|未找到";
const NO_SUCH_PATH: &str = "unexpected endpoint|invalid url .. v1|invalid url post|unknown url|unknown request url|\
    unrecognized request url|cannot post|page not found|route .. not found|no route matched|no route found|\
    no route for|path not found|url not found|method not allowed|unknown endpoint|unknown path|接口不存在|路径不存在";
const OTHER_API: &str = "unsupported api for model|not accessible via|only supported in v1|not a chat model|\
    not supported in the v1|use the responses api|does not support responses api|operation does not work with|\
    not support .. protocol|protocol not supported|not supported for format|unsupported protocol|\
    unsupported .. api method|unsupported openapi method|unsupported endpoint|only .. responses api|\
    not .. chat completions endpoint|not support .. chat completions|not support .. v1|not support this api|\
    不支持 .. 协议|不支持 .. 接口|api 已下线|api 不存在|接口已下线";
/// The model's own output was malformed, and its next reply may be fine.
const BAD_OUTPUT: &str = "tool use failed|json validate failed|output parse failed|failed to call a function|\
    model produced|failed to parse tool call|error parsing tool call|malformed function call|failed to validate json|\
    failed to generate json|returned invalid tool call|model generated|malformed tool call|\
    failed to parse .. model output|failed to parse input at pos|model output .. invalid";
/// These words mean a bad request even with a 5xx status.
const UNSUPPORTED: &str = "does not support tool*|does not support image*|image input is not supported|\
    unsupported param*|unsupported value|unknown parameter|unrecognized request argument|request params error|\
    extra inputs are not permitted|field required|must be passed back|failed to deserialize|invalid schema|\
    unsupported content type|convert request|prefill is incompatible|field .. is required|\
    assistant messages at the end|invalid image*|cannot use .. with stream|roles must|schema conversion failed|\
    failed to marshal request|lone leading surrogate|invalid json payload|not a multimodal model|\
    missing required param*|param incorrect|improperly formed request|参数错误|参数有误|参数非法|参数无效|参数不合法|\
    参数校验|请求格式";
/// Faults in the conversation, its images or its tools. They too mean a bad request even with a 5xx status.
const BAD_HISTORY: &str = "must be followed by tool|must be a response to|without tool result|no tool output found|\
    no tool call found|tool call id .. not found|tool id .. not found|duplicate tool|signature in thinking|\
    thinking signature|thought signature|encrypted content .. not be|reasoning content is missing|unexpected role|\
    invalid message role|unknown variant|no user query|cannot determine type|failed to parse grammar|\
    failed to initialize samplers|unsupported image|failed to decode image|failed to load image|not process image|\
    cannot identify image|vision .. not loaded|not support vision|not support multimodal|图片 .. 解析错误|\
    图片 .. 格式错误";
/// Next to the name of a field, these words also mean that the field is wrong.
const UNREADABLE: &str = "missing|expected|cannot use|failed to parse|failed to load";
/// With one of these words, the fault may be in the reply and not in the request, so a retry may work.
const ABOUT_THE_REPLY: &str = "response|output|upstream|returned|generat*|chunk|delta|try again|retry|none type|\
    operand|init|attribute|响应|返回|上游|重试";
const FIELD: &str = "messages|role|tool choice|tools|temperature|top p|max tokens|content type|reasoning effort|\
    parameter|field|request body|message|content|grammar|image|audio|type|参数|字段";
/// These words say what is wrong with the request. We trust them over a gateway's usual "upstream failed, try again".
const DEFECT: &str = "invalid param*|invalid value|invalid type|is invalid|not valid|must be|must have|must not|\
    should be|is required|is missing|missing required|not supported|not support|unsupported|cannot be empty|\
    not allowed|not permitted|invalid argument|is illegal|必须|不能为空|不支持|缺少";

pub(super) const RULES: &[Rule] = &[
    Rule::new(WrongEndpoint, &[Says(OTHER_API)], "case:azure-operation").advise(advice::use_other_api),
    Rule::new(WrongEndpoint, &[Says("http request .. to .. https|only .. over https")], NGINX_PAGES)
        .advise(advice::use_https),
    Rule::new(InvalidRequest, &[Says("on demand throughput")], "case:bedrock-400-needs-inference-profile")
        .advise(advice::use_inference_profile),
    Rule::new(Permission, &[Says("no endpoints .. data policy")], "case:openrouter-data-policy")
        .advise(advice::relax_routing),
    Rule::new(
        InvalidRequest,
        &[Says("no endpoints found that|no allowed providers|providers have been ignored")],
        "case:openrouter-ignored",
    )
    .advise(advice::relax_routing),
    Rule::new(ServerError, &[Says(BAD_OUTPUT)], "case:groq-json-failed").likely(),
    Rule::new(InvalidRequest, &[Says(BAD_HISTORY)], "github.com/BigPizzaV3/CodexPlusPlus/issues/430"),
    Rule::new(ModelNotFound, &[Says("model not found|model not exist")], "case:deepseek-model-not-exist"),
    Rule::new(
        ModelNotFound,
        &[Says(NO_SUCH_MODEL), Lacks("temporar*|tool call*|tool use|parameter .. deprecated")],
        "case:gemini-no-model",
    ),
    Rule::new(
        ModelNotFound,
        &[Says("model .. not supported"), Lacks(PARTS), Is(is_refusal)],
        "case:dashscope-model-unsupported",
    )
    .or(InvalidRequest),
    Rule::new(
        ModelNotFound,
        &[
            Is(is_refusal),
            Then(&[MODEL, GONE]),
            Lacks(PARTS),
            Lacks("parameter|forbidden|available to"),
            Lacks(FOR_NOW),
        ],
        QIANFAN_CODES,
    ),
    Rule::new(ModelNotFound, &[Status(&[400, 404]), Says("已下线|已下架")], LOBEHUB_PATTERNS),
    Rule::new(WrongEndpoint, &[Is(is_refusal), Then(&[PATH, NOT_SERVED]), Lacks(PARTS)], LOBEHUB_PATTERNS),
    Rule::new(
        WrongEndpoint,
        &[Is(is_refusal), Says(NO_SUCH_PATH)],
        "github.com/lmstudio-ai/lmstudio-bug-tracker/issues/618",
    ),
    Rule::new(InvalidRequest, &[Says(UNSUPPORTED)], "case:copilot-bad-schema"),
    Rule::new(InvalidRequest, &[Status(&[400, 422]), Says(DEFECT), Lacks("temporar*")], "case:dashscope-item-type")
        .likely(),
    Rule::new(
        InvalidRequest,
        &[Is(is_refusal), Then(&["upstream request failed", "invalid request|bad request"])],
        "case:opencode-upstream-refusal",
    ),
    Rule::new(
        InvalidRequest,
        &[Is(may_wrap_a_refusal), Near(FIELD, DEFECT), Lacks(ABOUT_THE_REPLY)],
        "case:new-api-messages-required",
    ),
    Rule::new(
        InvalidRequest,
        &[Status(&[500]), Near(FIELD, UNREADABLE), Lacks(ABOUT_THE_REPLY)],
        "case:llama.cpp-unreadable-message",
    )
    .or(ServerError)
    .guess(),
    Rule::new(InvalidRequest, &[Status(&[200]), Says("bad request"), Lacks(FOR_NOW)], "case:iflytek-bad-request")
        .guess(),
    Rule::new(WrongEndpoint, &[Status(&[501]), Says("unsupported method|api not implemented")], HTTP),
    Rule::new(InvalidRequest, &[Status(&[501]), Says("not support*|not implemented")], HTTP).or(WrongEndpoint),
    Rule::new(InvalidRequest, &[Status(&[404]), Says("item with id|previous response")], "case:openai-item-not-stored"),
];

/// Many servers turn every exception into a 500 or a stream event, and relays pass a 400 on as their own fault.
fn may_wrap_a_refusal(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(200 | 500)) || matches!(facts.body.status, Some(400 | 422))
}
