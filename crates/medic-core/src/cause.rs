//! The fixed list of causes.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use ts_rs::TS;

use crate::text::Text;

/// Where on a request's path a cause lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, VariantArray, TS)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    /// A timer on the user's machine.
    Timers,
    /// The network between dsh and the server.
    Connection,
    /// The user's account with the provider: its key, balance, limits and permissions.
    Account,
    /// What was asked.
    Request,
    /// The provider's machines.
    Server,
    /// dsh and its plugins.
    Harness,
}

/// Whether the same request can succeed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Retry {
    /// Within about two minutes.
    Yes,
    /// After a long wait.
    Later,
    /// Not until someone changes something.
    No,
}

/// How firmly the evidence points at the cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Certainty {
    /// It fits, but so might others.
    Guess,
    /// Inferred from wording, a status or timing.
    Likely,
    /// Named by an error code or measured on the wire.
    Certain,
}

macro_rules! causes {
    ($($name:ident in $layer:ident: $title_en:literal, $title_zh:literal, $en:literal, $zh:literal;)*) => {
        /// Why a model call failed. The kebab-case ids are a public contract.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray, strum::VariantNames)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        pub enum Cause {
            $(#[doc = $en] $name,)*
        }

        impl Cause {
            /// The layer that failed.
            pub fn layer(self) -> Layer {
                match self {
                    $(Self::$name => Layer::$layer,)*
                }
            }

            /// A few words for a heading.
            pub fn title(self) -> Text {
                match self {
                    $(Self::$name => Text { en: $title_en.into(), zh: $title_zh.into() },)*
                }
            }

            /// What the cause means, in one sentence.
            pub fn meaning(self) -> Text {
                match self {
                    $(Self::$name => Text { en: $en.into(), zh: $zh.into() },)*
                }
            }
        }
    };
}

causes! {
    IdleWatchdog in Timers: "dsh's idle watchdog", "dsh 空闲看门狗超时",
        "dsh ended the call because the model produced nothing for too long.", "模型长时间没有输出，dsh 结束了这次调用。";
    SdkTimeout in Timers: "SDK timeout", "SDK 超时",
        "The provider SDK's timer ran out before the response began.", "响应尚未开始，提供方 SDK 的计时器就已到期。";
    NodeHeadersTimeout in Timers: "Node's headers timer", "Node 响应头超时",
        "Node's HTTP client gave up waiting for the response headers.", "Node 的 HTTP 客户端等不到响应头，已放弃。";
    NodeBodyTimeout in Timers: "Node's body timer", "Node 响应体超时",
        "Node's HTTP client gave up waiting for the next bytes of the reply.", "Node 的 HTTP 客户端等不到后续数据，已放弃。";
    ConnectTimeout in Timers: "Connect timeout", "连接超时",
        "The connection was neither accepted nor refused in time.", "连接在限定时间内既未被接受，也未被拒绝。";
    ServerUnreachable in Connection: "Server unreachable", "无法连接服务器",
        "The server was never reached.", "始终没有连上服务器。";
    Dns in Connection: "Name lookup failed", "域名解析失败",
        "The server's name could not be resolved.", "无法解析服务器的域名。";
    Tls in Connection: "TLS failure", "TLS 失败",
        "A secure connection could not be set up.", "无法建立安全连接。";
    Proxy in Connection: "Proxy failure", "代理故障",
        "The forward proxy did not pass the request on.", "代理没有转发这次请求。";
    ServerClosed in Connection: "Connection cut", "连接被切断",
        "The server, or something on the way to it, cut the connection.", "服务器或链路上的某个环节切断了连接。";
    MachineSlept in Connection: "Computer slept", "电脑休眠",
        "The computer slept during the call, and the connection did not survive.", "调用期间电脑进入了休眠，连接因此中断。";
    StreamTruncated in Connection: "Stream ended early", "响应流提前结束",
        "The reply ended cleanly, but before the model had finished.", "响应正常结束，但模型尚未输出完毕。";
    Stalled in Connection: "Reply stalled", "回复停滞",
        "The reply fell silent for far longer than this route's replies ever do.", "回复中途长时间没有动静，远超该路由以往的停顿。";
    MalformedStream in Connection: "Malformed stream", "响应流格式错误",
        "The reply was not the event stream that this API defines.", "响应不是该 API 规定的事件流。";
    RateLimit in Account: "Rate limit", "触发限流",
        "The provider is throttling this account for a short while.", "提供方正在对该账户短时限流。";
    UsageWindow in Account: "Usage window spent", "时段用量已用完",
        "The allowance for this period (hours, a day, a week or a month) is spent.", "本时段（数小时、每日、每周或每月）的用量已用完。";
    BalanceExhausted in Account: "No balance", "余额不足",
        "The account has no money or credit left for this request.", "账户的余额或额度不足以支付这次请求。";
    Auth in Account: "Key rejected", "密钥被拒绝",
        "The provider did not accept the API key.", "提供方不接受该 API 密钥。";
    Permission in Account: "Not permitted", "没有权限",
        "This account, plan or region may not make this request.", "当前账户、套餐或地区无权发起这次请求。";
    ModelNotFound in Request: "Unknown model", "模型不存在",
        "The provider has no model of that name.", "提供方没有这个名称的模型。";
    WrongEndpoint in Request: "Wrong endpoint", "接口地址错误",
        "The address answers, but it is not this model's API.", "该地址有响应，但不是这个模型的 API。";
    InvalidRequest in Request: "Invalid request", "请求无效",
        "The provider cannot serve the request as it is written.", "提供方无法处理这种形式的请求。";
    RequestTooLarge in Request: "Request too large", "请求过大",
        "The request alone is larger than a limit on its way.", "仅这一次请求就超过了链路上的大小限制。";
    ContextOverflow in Request: "Context overflow", "超出上下文长度",
        "The conversation no longer fits the model's context window.", "对话已超出模型的上下文窗口。";
    ContentFilter in Request: "Content filter", "内容审核拦截",
        "The provider's moderation refused the prompt or the reply.", "提供方的内容审核拒绝了提示词或回复。";
    Overloaded in Server: "Server overloaded", "服务过载",
        "The server has more work than it can take.", "服务器负载过高，暂时无法处理。";
    ServerError in Server: "Server error", "服务器错误",
        "The server failed while it handled the request.", "服务器在处理请求时出错。";
    GatewayTimeout in Server: "Gateway timeout", "网关超时",
        "A gateway stopped waiting for the model behind it.", "网关等不到后端模型的响应，已放弃。";
    UpstreamUnavailable in Server: "Upstream unavailable", "上游不可用",
        "A gateway answered, but has no working model behind it.", "网关有响应，但后端没有可用的模型。";
    ModelLoading in Server: "Model loading", "模型加载中",
        "The server is still loading the model.", "服务器仍在加载模型。";
    GpuFault in Server: "GPU fault", "GPU 故障",
        "The server's GPU failed while it ran the model.", "服务器的 GPU 在运行模型时出错。";
    OutOfMemory in Server: "Out of memory", "内存不足",
        "The server has too little memory for this model or request.", "服务器的内存或显存不足以运行该模型或请求。";
    RouterReload in Server: "Router lost its model", "路由器与模型断开",
        "llama.cpp's router lost the process that runs the model.", "llama.cpp 路由器与运行模型的进程断开了。";
    EmptyResponse in Harness: "Empty response", "空响应",
        "The model finished without producing anything.", "模型结束了回复，但没有任何内容。";
    OutputCap in Harness: "Output cap reached", "达到输出上限",
        "The reply was cut off at the output token limit.", "回复在输出 token 上限处被截断。";
    NoAnswer in Harness: "Reasoning with no answer", "只有思考，没有回答",
        "The model reasoned, and then ended its reply with no answer.", "模型思考之后就结束了回复，没有给出回答。";
    BrokenToolCall in Harness: "Broken tool call", "工具调用不完整",
        "The model's tool call has no name or no id.", "模型的工具调用缺少名称或 id。";
    GateQueue in Harness: "dsh-llm-gate queue", "dsh-llm-gate 排队失败",
        "dsh-llm-gate did not let the request through.", "dsh-llm-gate 没有放行这次请求。";
    CompactionFailed in Harness: "Compaction failed", "上下文压缩失败",
        "dsh could not compact the conversation.", "dsh 未能压缩对话。";
    ToolTimeout in Harness: "Tool timeout", "工具超时",
        "A tool ran past its time limit.", "工具运行超过了时间限制。";
    RouteConfig in Harness: "Route misconfigured", "路由配置有误",
        "dsh could not send the request with this provider's settings.", "按当前的提供方设置，dsh 无法发出请求。";
    Unknown in Harness: "Unknown failure", "未知故障",
        "The evidence fits no known cause.", "现有证据不符合任何已知原因。";
}

impl Cause {
    /// Every cause, by layer.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The kebab-case id.
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// Whether it is a timer that ran out while the server had the request.
    pub fn is_read_timer(self) -> bool {
        self.layer() == Layer::Timers && self != Self::ConnectTimeout
    }

    /// Whether the provider did its work, and only the reply is unfinished.
    pub fn is_unfinished_reply(self) -> bool {
        matches!(self, Self::OutputCap | Self::NoAnswer)
    }

    /// Whether retrying usually helps for this cause. A rule or a stated wait can give another answer.
    pub fn usual_retry(self) -> Retry {
        match self {
            Self::UsageWindow => Retry::Later,
            Self::Tls
            | Self::BalanceExhausted
            | Self::Auth
            | Self::Permission
            | Self::GpuFault
            | Self::OutOfMemory
            | Self::OutputCap
            | Self::NoAnswer
            | Self::CompactionFailed
            | Self::ToolTimeout
            | Self::RouteConfig => Retry::No,
            _ if self.layer() == Layer::Request => Retry::No,
            _ => Retry::Yes,
        }
    }
}
