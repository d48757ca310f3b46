//! Fixes that a rule gives in place of its cause's usual fix, because they are more exact.

use crate::text;
use crate::text::Text;

macro_rules! advice {
    ($($name:ident: $en:literal, $zh:literal;)*) => {
        $(pub(super) fn $name() -> Text {
            text!($en, $zh)
        })*
    };
}

advice! {
    start_with_jinja: "Restart llama-server with `--jinja`, which tool calls need.",
        "工具调用需要 `--jinja`，请加上该参数重启 llama-server。";
    enable_tool_parser: "Restart vLLM with `--enable-auto-tool-choice` and the model's `--tool-call-parser`.",
        "请加上 `--enable-auto-tool-choice` 和该模型对应的 `--tool-call-parser` 重启 vLLM。";
    fix_chat_template: "The model's chat template rejects this conversation. Start the server with a template that \
         accepts it.",
        "模型的对话模板不接受这段对话。请换用兼容的模板启动服务器。";
    restart_engine: "The inference engine has died. Find the first stack trace in the server's log, then restart the \
         server.",
        "推理引擎已崩溃。请在服务器日志中找到最早的堆栈信息，然后重启服务器。";
    read_runner_log: "The process that runs the model stopped, often for lack of memory. The server's log says why.",
        "运行模型的进程已退出，常见原因是内存不足。具体原因见服务器日志。";
    check_model_file: "The server cannot load this model. Update the server, or download the model again.",
        "服务器无法加载该模型。请升级服务器，或重新下载模型。";
    raise_ctx_size: "Compact the conversation, or restart llama-server with a larger `--ctx-size`. Slots \
         (`--parallel`) may share it.",
        "请压缩对话，或用更大的 `--ctx-size` 重启 llama-server。多个槽位（`--parallel`）可能会分摊这一容量。";
    raise_batch_size: "Restart llama-server with a larger `--ubatch-size`.",
        "请用更大的 `--ubatch-size` 重启 llama-server。";
    log_in_to_proxy: "The proxy wants a login. Put the user name and password in its URL: \
         `http://user:password@host:port`.",
        "代理要求登录。请在代理地址中写入用户名和密码：`http://user:password@host:port`。";
    pull_model: "Download the model with `ollama pull`, or use a name from `ollama list`.",
        "请用 `ollama pull` 下载该模型，或改用 `ollama list` 中的名称。";
    load_model: "Load a model in the server, or turn on its just-in-time loading.",
        "请先在服务器中加载模型，或开启按需加载。";
    pass_challenge: "A firewall wants a browser check that no API client can pass. Use the provider's API host, \
         change network or proxy, or ask the operator to exempt the API path.",
        "防火墙要求浏览器验证，API 客户端无法通过。请改用提供方的 API 域名，更换网络或代理，或请运营方放行 API 路径。";
    firewall_blocked: "A firewall in front of the provider blocked the request, for its address or for text in it. Ask \
         the operator to exempt the API path.",
        "提供方前面的防火墙因来源地址或请求内容拦截了这次请求。请联系运营方放行 API 路径。";
    client_refused: "The provider serves only certain clients with this key. Use a key or plan that allows any client.",
        "提供方只允许特定客户端使用该密钥。请改用不限客户端的密钥或套餐。";
    relay_database_broken: "The relay's own database is damaged. Tell its operator, or use another provider.",
        "中转站自身的数据库已损坏。请联系其管理员，或改用其他提供方。";
    region_blocked: "The provider does not serve the place that the request came from. Check where your network or \
         proxy exits, or use a provider that serves your region.",
        "提供方不向请求所在的地区提供服务。请检查网络或代理的出口位置，或改用支持所在地区的提供方。";
    activate_model: "Activate this model for your account in the provider's console.",
        "请在提供方的控制台为账户开通该模型。";
    plan_lacks_model: "Your plan has no allowance for this model. Choose another model, or turn on billing.",
        "当前套餐没有该模型的额度。请换用其他模型，或开通付费。";
    relay_has_no_channel: "The relay has no channel for this model in your key's group. Check the model name and the \
         key's group, or ask the relay's operator.",
        "中转站在该密钥的分组下没有此模型的渠道。请核对模型名称和密钥分组，或联系中转站管理员。";
    relax_routing: "No host of this model meets the request. Choose another model, or relax your routing and privacy \
         settings at OpenRouter.",
        "该模型没有符合请求条件的服务商。请换用其他模型，或放宽 OpenRouter 的路由与隐私设置。";
    use_inference_profile: "Use the id of an inference profile as the model, such as the same id with `us.` or \
         `global.` before it.",
        "请把模型名改为推理配置文件的 ID，例如在原 ID 前加上 `us.` 或 `global.`。";
    use_other_api: "This model is served through another API. Switch the provider between Chat Completions and Responses.",
        "该模型只能通过另一种 API 调用。请在 Chat Completions 与 Responses 之间切换提供方的 API 类型。";
    raise_body_size: "Raise `client_max_body_size` in nginx (1 MB by default), for example to `100m`.",
        "请调大 nginx 的 `client_max_body_size`（默认 1 MB），例如设为 `100m`。";
    raise_read_timeout: "Raise `proxy_read_timeout` in nginx (60 s by default), for example to `1800s`, and set \
         `proxy_buffering off`.",
        "请调大 nginx 的 `proxy_read_timeout`（默认 60 秒），例如设为 `1800s`，并设置 `proxy_buffering off`。";
    bypass_cloudflare: "Cloudflare gave up on a silent server. If it repeats, send less context, or use an address \
         that bypasses Cloudflare.",
        "服务器迟迟没有响应，Cloudflare 已放弃等待。若反复出现，请缩短上下文，或改用不经过 Cloudflare 的地址。";
    use_https: "This port expects TLS. Begin the provider's base URL with `https://`.",
        "该端口要求 TLS。请把提供方的基础 URL 改为以 `https://` 开头。";
    lower_max_tokens_or_pay: "Your credit does not cover the output that the request reserves. Lower the model's \
         `maxTokens`, or add credit.",
        "余额不足以支付请求预留的输出量。请调低模型的 `maxTokens`，或充值。";
    lower_max_tokens: "Lower the model's `maxTokens` to the limit that the provider names.",
        "请把模型的 `maxTokens` 调低到提供方给出的上限以内。";
    shrink_below_limit: "This one request is larger than the whole allowance, so waiting cannot help. Compact the \
         conversation, lower `maxTokens`, or move to a higher tier.",
        "单次请求已超过整个时段的限额，等待无济于事。请压缩对话、调低 `maxTokens`，或升级账户等级。";
    lower_concurrency: "Too many requests are running at once.",
        "同时进行的请求过多。";
}
