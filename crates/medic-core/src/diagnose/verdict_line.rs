//! The `verdict` line: what happened.

use super::call::EndedCall;
use crate::cause::{Cause, Certainty, Retry};
use crate::diagnose::provider::RuleMatch;
use crate::text;
use crate::text::Text;

pub(super) fn write(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Text {
    let mut line = with_figures(call, rule_match).unwrap_or_else(|| rule_match.cause.meaning());
    if let Some(wait_ms) = rule_match.wait_ms
        && rule_match.retry != Retry::No
    {
        line =
            line.then(&text!("It asks for a wait of {wait}.", "它要求等待 {wait}。", wait = Text::duration(wait_ms)));
    }
    if rule_match.certainty == Certainty::Guess && rule_match.cause != Cause::Unknown {
        line = text!("A guess: {line}", "推测：{line}", line = line);
    }
    match rule_match.also {
        Some(also) => line.then(&text!("The same evidence also fits [{also}].", "同样的证据也符合 [{also}]。")),
        None => line,
    }
}

/// A sentence with this call's own figures. `None` if we have no figures for the cause.
fn with_figures(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Option<Text> {
    let measured = |ms: u64| (ms > 0).then(|| Text::duration(ms));
    let silence = || measured(call.evidence.last_silence_ms);
    let quiet = || call.wire().map_or_else(silence, |wire| measured(wire.quiet_ms));
    let address = || call.url().map(|url| url.origin().ascii_serialization());
    let began = call.evidence.first_content_ms.is_some();
    Some(match rule_match.cause {
        Cause::IdleWatchdog if began => text!(
            "dsh's idle watchdog ended the call: the reply had begun, then produced nothing for {time}.",
            "dsh 的空闲看门狗结束了调用：回复已经开始，但随后 {time}没有任何输出。",
            time = silence()?
        ),
        Cause::IdleWatchdog => text!(
            "dsh's idle watchdog ended the call after {time} without any output from the model.",
            "模型在 {time}内没有任何输出，dsh 的空闲看门狗结束了调用。",
            time = silence()?
        ),
        Cause::Stalled => text!(
            "The reply fell silent for {time}, far longer than this route's replies ever do, so dsh-medic ended it.",
            "回复中途 {time}没有动静，远超该路由以往的停顿，dsh-medic 已将其结束。",
            time = quiet()?
        ),
        Cause::SdkTimeout => text!(
            "The provider SDK's timer gave up after {time} without a response.",
            "等待 {time}仍无响应，提供方 SDK 的计时器已放弃。",
            time = quiet()?
        ),
        Cause::NodeHeadersTimeout => text!(
            "Node's HTTP headers timer gave up after {time} without a response.",
            "等待 {time}仍无响应，Node 的 HTTP 响应头计时器已放弃。",
            time = quiet()?
        ),
        Cause::NodeBodyTimeout => text!(
            "Node's HTTP body timer gave up after {time} without a byte of the reply.",
            "{time}内没有收到任何数据，Node 的 HTTP 响应体计时器已放弃。",
            time = quiet()?
        ),
        Cause::ServerUnreachable if rule_match.certainty == Certainty::Certain => {
            let address = address()?;
            text!("The server at {address} was never reached.", "始终没有连上 {address} 上的服务器。")
        }
        Cause::ServerClosed if began => {
            text!("The connection was cut in the middle of the reply.", "连接在回复进行到一半时被切断。")
        }
        Cause::ServerClosed if call.wire()?.status.is_none() => {
            text!("The connection was made, then cut before any response.", "连接已建立，但在收到响应之前被切断。")
        }
        Cause::ContextOverflow | Cause::RequestTooLarge => size(call, rule_match)?,
        Cause::OutputCap => {
            let cap = call.output_limit()?;
            text!(
                "The reply was cut off at the output limit of {cap} tokens.",
                "回复在 {cap} 个 token 的输出上限处被截断。"
            )
        }
        Cause::GateQueue if call.failure()?.code == "QUEUE_FULL" => {
            text!("dsh-llm-gate's queue for this provider is full.", "dsh-llm-gate 中该提供方的队列已满。")
        }
        Cause::GateQueue if call.failure()?.code == "QUEUE_TIMEOUT" => {
            text!("The request waited too long in dsh-llm-gate's queue.", "请求在 dsh-llm-gate 的队列中等待过久。")
        }
        Cause::RouteConfig => match call.failure()?.code.as_str() {
            "MISSING_CREDENTIAL" => {
                text!("This provider has no API key, so nothing was sent.", "该提供方没有 API 密钥，请求未发出。")
            }
            "UNKNOWN_MODEL" => {
                text!("This provider has no such model, so nothing was sent.", "该提供方没有配置这个模型，请求未发出。")
            }
            "NO_ADAPTER" => text!("dsh has no active provider of this name.", "dsh 中没有启用这个名称的提供方。"),
            _ => return None,
        },
        _ => return None,
    })
}

fn size(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Option<Text> {
    let overflow = rule_match.cause == Cause::ContextOverflow;
    let counts = match (rule_match.tokens.requested, rule_match.tokens.limit, call.model_setting("contextWindow")) {
        (Some(requested), Some(limit), _) => {
            text!(
                "It has {requested} tokens, and the limit is {limit}.",
                "请求有 {requested} 个 token，上限为 {limit}。"
            )
        }
        (None, Some(limit), _) => text!("The limit is {limit} tokens.", "上限为 {limit} 个 token。"),
        (Some(requested), None, Some(window)) if overflow => text!(
            "It has {requested} tokens, and dsh's contextWindow for the model is {window}.",
            "请求有 {requested} 个 token，dsh 中该模型的 contextWindow 为 {window}。"
        ),
        (Some(requested), None, _) => text!("It has {requested} tokens.", "请求有 {requested} 个 token。"),
        (None, None, _) => return None,
    };
    Some(rule_match.cause.meaning().then(&counts))
}
