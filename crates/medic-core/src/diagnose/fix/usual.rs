//! The fixes that need no figures, by layer.

use super::own_settings::with_fallback;
use super::sentences::{is_headless, server_window, shorten};
use crate::cause::{Cause, Layer, Retry};
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;
use crate::text;
use crate::text::Text;

pub(super) fn usual(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Text {
    let cause = rule_match.cause;
    match cause.layer() {
        Layer::Timers | Layer::Connection => connection(call, rule_match),
        Layer::Account => account(call, cause),
        Layer::Request => request(call, cause),
        Layer::Server => server(call, cause),
        Layer::Harness => harness(call, cause),
    }
}

/// dsh's DeepSeek adapter has neither `api` nor `compat`.
fn lacks_api_setting(call: &EndedCall<'_>) -> bool {
    call.provider_settings().is_some_and(|provider| provider.namespace.is_some() && !provider.has_sdk())
}

fn check_deepseek_address(call: &EndedCall<'_>) -> Text {
    let protocol = if call.context.dsh.version().deepseek_speaks_messages {
        text!(
            "This provider speaks Anthropic Messages, which DeepSeek serves at https://api.deepseek.com/anthropic.",
            "该提供方使用 Anthropic Messages 协议，DeepSeek 的对应地址是 https://api.deepseek.com/anthropic。"
        )
    } else {
        text!(
            "This provider speaks Chat Completions, which DeepSeek serves at https://api.deepseek.com.",
            "该提供方使用 Chat Completions 协议，DeepSeek 的对应地址是 https://api.deepseek.com。"
        )
    };
    text!(
        "Check DEEPSEEK_BASE_URL, or baseURL {place}.",
        "请检查 DEEPSEEK_BASE_URL，或{place}检查 baseURL。",
        place = place(call)
    )
    .then(&protocol)
}

fn place(call: &EndedCall<'_>) -> Text {
    call.context.dsh.place_of(call.context.provider)
}

fn provider_id<'a>(call: &EndedCall<'a>) -> &'a str {
    if call.context.provider.is_empty() { "<id>" } else { call.context.provider }
}

fn connection(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Text {
    let check_url = text!("Check baseURL {place}.", "请{place}检查 baseURL。", place = place(call));
    match rule_match.cause {
        Cause::ServerUnreachable if call.is_local() => {
            text!("Start the server, and check that it listens on this port.", "请启动服务器，并确认它监听的是这个端口。").then(&check_url)
        }
        Cause::ServerUnreachable | Cause::ConnectTimeout => text!(
            "Check the network, VPN and firewall; if this address needs a proxy, set HTTPS_PROXY before starting dsh 0.1.5 or later.",
            "请检查网络、VPN 和防火墙；如果访问该地址需要代理，请在启动 dsh（0.1.5 及以上）之前设置 HTTPS_PROXY。"
        )
        .then(&check_url),
        Cause::Dns => text!("Check the host name's spelling, and the network, VPN and DNS.", "请检查域名拼写，以及网络、VPN 和 DNS。").then(&check_url),
        Cause::Tls if rule_match.retry == Retry::Yes => text!(
            "The secure connection was interrupted, which usually passes. If it keeps happening, check the firewall, VPN or proxy on the way.",
            "安全连接被中断，通常稍后即可恢复。如果反复出现，请检查链路上的防火墙、VPN 或代理。"
        ),
        Cause::Tls => text!(
            "If you trust the certificate's issuer, set NODE_EXTRA_CA_CERTS to its PEM file before starting dsh. Otherwise check the certificate's name and dates, and this computer's clock.",
            "如果信任该证书的签发者，请在启动 dsh 之前把 NODE_EXTRA_CA_CERTS 设为它的 PEM 文件；否则请检查证书的域名和有效期，以及本机时间。"
        ),
        Cause::Proxy => text!(
            "Check that the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is running, takes your credentials and can reach the provider, or add the provider's host to NO_PROXY.",
            "请确认 HTTPS_PROXY、HTTP_PROXY 或 ALL_PROXY 指向的代理正在运行、凭据正确且能访问提供方，或把提供方的域名加入 NO_PROXY。"
        ),
        Cause::MachineSlept => text!(
            "No setting in dsh is at fault. For a long task, keep the computer awake and plugged in.",
            "dsh 的设置没有问题。运行长任务时，请接通电源并让电脑保持唤醒。"
        ),
        Cause::ServerClosed if call.is_local() => text!(
            "Read the server's log for a crash or restart. Behind nginx, raise proxy_read_timeout to 900s.",
            "请查看服务器日志，确认是否崩溃或重启。如果前面有 nginx，请把 proxy_read_timeout 调到 900s。"
        ),
        Cause::ServerClosed | Cause::StreamTruncated | Cause::Stalled => text!(
            "This usually passes. If it recurs after the same length of time, a gateway or VPN is timing out: raise its limit (in nginx, proxy_read_timeout 900s).",
            "通常稍后即可恢复。如果总在相同时长后出现，说明网关或 VPN 超时：请调大它的时限（nginx 中为 proxy_read_timeout 900s）。"
        ),
        _ if lacks_api_setting(call) => check_deepseek_address(call),
        _ => text!(
            "Check that api {place} is the protocol that the server speaks, and that no gateway rewrites the stream.",
            "请{place}确认 api 与服务器的协议一致，并确认没有网关改写响应流。",
            place = place(call)
        ),
    }
}

fn set_key(call: &EndedCall<'_>) -> Text {
    let variable = call
        .provider_settings()
        .and_then(|provider| provider.value["apiKeyEnv"].as_str())
        .map(|name| call.redactor.quote(name));
    let words = if let Some(name) = variable {
        text!(
            "Put a valid key in {name}. That name comes from apiKeyEnv {place}.",
            "请把有效的密钥写入 {name}。该名称由 apiKeyEnv 指定（{place}）。",
            place = place(call)
        )
    } else {
        text!(
            "Name the variable that holds a valid key with apiKeyEnv {place}.",
            "请{place}用 apiKeyEnv 指定存放有效密钥的环境变量。",
            place = place(call)
        )
    };
    if is_headless(call.context.dsh) {
        return words;
    }
    words.then(&text!("Or enter the key in Settings → Models.", "也可以在“设置 → 模型”中填写密钥。"))
}

fn account(call: &EndedCall<'_>, cause: Cause) -> Text {
    match cause {
        Cause::RateLimit => text!(
            "It passes by itself. If it is frequent, raise the limit with the provider.",
            "稍后会自行恢复。如果频繁出现，请向提供方申请提高限额。"
        ),
        Cause::UsageWindow => with_fallback(
            call.context,
            text!("Wait for the allowance to reset, or upgrade the plan.", "请等待用量重置，或升级套餐。"),
        ),
        Cause::BalanceExhausted => {
            with_fallback(call.context, text!("Top up the account with the provider.", "请到提供方处为账户充值。"))
        }
        Cause::Auth => set_key(call),
        _ => text!(
            "Enable the model for this key in the provider's console, check the plan and region, or choose another model.",
            "请在提供方控制台为该密钥开通此模型，检查套餐和地区限制，或改用其他模型。"
        ),
    }
}

fn request(call: &EndedCall<'_>, cause: Cause) -> Text {
    match cause {
        Cause::ModelNotFound => text!(
            "Set the id in models {place} to a name that the provider lists, or choose another model.",
            "请{place}把 models 中的 id 改为提供方列出的名称，或改用其他模型。",
            place = place(call)
        ),
        Cause::WrongEndpoint if lacks_api_setting(call) => check_deepseek_address(call),
        Cause::WrongEndpoint => text!(
            "Check baseURL and api {place}: for OpenAI-style APIs baseURL usually ends in /v1, and for anthropic-messages it doesn't.",
            "请{place}检查 baseURL 和 api：OpenAI 风格的 API 其 baseURL 通常以 /v1 结尾，anthropic-messages 则不带 /v1。",
            place = place(call)
        ),
        Cause::RequestTooLarge => shorten(call.context.dsh).then(&text!(
            "Leave out large images and files. On your own gateway, raise the limit (in nginx, client_max_body_size 100m).",
            "请勿附带较大的图片和文件。如果是自建网关，请调大限制（nginx 中为 client_max_body_size 100m）。"
        )),
        Cause::ContentFilter => text!(
            "Reword the request. If earlier text in the conversation sets off the filter, start a new conversation.",
            "请修改请求的措辞。如果是对话中较早的内容触发了审核，请新建对话。"
        ),
        _ if lacks_api_setting(call) => text!(
            "Change what the provider's message names, if it is one of the model's options {place}. If the history is at fault, start a new conversation.",
            "如果提供方指出的是某个模型选项，请{place}修改。如果问题出在历史消息，请新建对话。",
            place = place(call)
        ),
        _ => text!(
            "Change what the provider's message names: usually api, compat or the model's options {place}. If the history is at fault, start a new conversation.",
            "请按提供方的提示修改：通常是{place}的 api、compat 或模型选项。如果问题出在历史消息，请新建对话。",
            place = place(call)
        ),
    }
}

fn server(call: &EndedCall<'_>, cause: Cause) -> Text {
    match cause {
        Cause::GatewayTimeout => text!(
            "On your own gateway, raise its timeout (in nginx, proxy_read_timeout 900s). Otherwise shorten the conversation, or use a faster model.",
            "如果是自建网关，请调大超时时间（nginx 中为 proxy_read_timeout 900s）；否则请缩短对话，或改用更快的模型。"
        ),
        Cause::UpstreamUnavailable => with_fallback(
            call.context,
            text!(
                "If the gateway is yours, check that the server behind it is running.",
                "如果是自建网关，请确认其后端服务器正在运行。"
            ),
        ),
        Cause::ModelLoading => text!(
            "Nothing: it answers once the model is loaded. If that never happens, read the server's log.",
            "无需处理：模型加载完成后即可响应。如果一直加载不完，请查看服务器日志。"
        ),
        Cause::GpuFault => text!(
            "Restart the model server. If it recurs, update the GPU driver, or lower llama.cpp's --ubatch-size (try 128) or --n-gpu-layers.",
            "请重启模型服务器。如果反复出现，请更新 GPU 驱动，或调低 llama.cpp 的 --ubatch-size（可试 128）或 --n-gpu-layers。"
        ),
        Cause::OutOfMemory => text!(
            "Free some memory, use a smaller model or quantization, or lower the server's context size (--ctx-size in llama.cpp, OLLAMA_CONTEXT_LENGTH in Ollama).",
            "请释放内存，改用更小的模型或量化版本，或调低服务器的上下文长度（llama.cpp 的 --ctx-size，Ollama 的 OLLAMA_CONTEXT_LENGTH）。"
        ),
        Cause::RouterReload => text!(
            "The router may have unloaded this model for another: raise llama-server's --models-max to the number of models in use. If it keeps happening, the model's process died; read the router's log.",
            "路由器可能为加载其他模型而卸载了它：请把 llama-server 的 --models-max 调到同时使用的模型数量。如果反复出现，说明模型进程已退出，请查看路由器日志。"
        ),
        _ if call.is_local() => {
            text!("This usually passes. If not, read the server's log.", "通常稍后即可恢复；否则请查看服务器日志。")
        }
        _ => with_fallback(
            call.context,
            text!(
                "This usually passes. If not, check the provider's status page.",
                "通常稍后即可恢复；否则请查看提供方的状态页。"
            ),
        ),
    }
}

fn harness(call: &EndedCall<'_>, cause: Cause) -> Text {
    let (code, dsh) = (call.failure().map_or("", |failure| failure.code.as_str()), call.context.dsh);
    match cause {
        // LM Studio answers an overflow with an empty reply.
        Cause::EmptyResponse if call.is_local() => text!(
            "This usually passes. If it repeats, the conversation may have outgrown the server's context window, or its chat template may lack tool calls.",
            "通常重试即可。如果反复出现，可能是对话超出了服务器的上下文窗口，或其对话模板不支持工具调用。"
        )
        .then(&server_window()),
        Cause::EmptyResponse => text!(
            "This usually passes. If it repeats, start a new conversation, or choose another model.",
            "通常重试即可。如果反复出现，请新建对话，或改用其他模型。"
        ),
        Cause::NoAnswer => text!(
            "Ask the model to go on. If it repeats, check that the server's reasoning parser matches the model.",
            "可以让模型继续。如果反复出现，请确认服务器的思考内容解析器与模型匹配。"
        ),
        Cause::BrokenToolCall => text!(
            "This usually passes. If it repeats, check that the server's tool-call parser matches the model.",
            "通常重试即可。如果反复出现，请确认服务器的工具调用解析器与模型匹配。"
        ),
        Cause::GateQueue => {
            let (key, value) = if code == "QUEUE_FULL" { ("maxQueued", 64) } else { ("queueTimeoutMs", 3_600_000) };
            let place = dsh.row("llm-gate", &format!("providers.{}", provider_id(call)));
            text!(
                "Raise {key} (try {value}) {place}, or run fewer subagents.",
                "请{place}调大 {key}（可试 {value}），或减少同时运行的子代理。",
                place = place
            )
        }
        Cause::RouteConfig if code.ends_with("_CREDENTIAL") || code == "PI_AI_ERROR" => set_key(call),
        Cause::RouteConfig if code == "UNKNOWN_MODEL" => {
            let model = call.redactor.quote(call.context.model);
            text!(
                "Add \"{model}\" to models {place}, or choose a listed model.",
                "请{place}把“{model}”加入 models，或选择已列出的模型。",
                place = place(call)
            )
        }
        Cause::RouteConfig => text!(
            "Check the provider's id, key, models and options {place}, or choose another model. An invalid setting can unload a whole provider.",
            "请{place}检查提供方的 id、密钥、模型和选项，或改用其他模型。一项无效的设置可能导致整个提供方无法加载。",
            place = place(call)
        ),
        _ => text!(
            "If you know what this error means, add it to rules {place}.",
            "如果你知道这个错误的含义，可以{place}把它加入 rules。",
            place = dsh.row("medic", "")
        ),
    }
}
