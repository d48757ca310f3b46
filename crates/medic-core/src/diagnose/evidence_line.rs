//! The `evidence` line: what was seen, and what wasn't.

use super::call::EndedCall;
use crate::cause::{Cause, Layer};
use crate::diagnose::provider::RuleMatch;
use crate::evidence::{Ending, Wire};
use crate::text;
use crate::text::Text;

/// Headers that state a wait, name a limit, or let the provider find the request.
const USEFUL_HEADERS: [&str; 9] = [
    "retry-after",
    "retry-after-ms",
    "x-ratelimit-exceeded",
    "location",
    "server",
    "request-id",
    "x-request-id",
    "x-deepseek-request-id",
    "cf-ray",
];

pub(super) fn write(call: &EndedCall<'_>, rule_match: &RuleMatch, quote: Option<&str>) -> Text {
    let mut facts = Vec::new();
    let code = rule_match.code.as_deref().map(|code| call.redactor.quote(code));
    let status = call.evidence.status();
    if let Some(status) = status
        && (status >= 300 || quote.is_some())
    {
        facts.push(Text::same(format!("HTTP {status}")));
    }
    // Some providers repeat the status as their error code, and we show it only once.
    if let Some(code) = code
        && status.is_none_or(|status| status.to_string() != code)
    {
        facts.push(Text::same(code));
    }
    facts.extend(quote.map(|quote| text!("\"{quote}\"", "“{quote}”")));
    let socket_error = call.wire().and_then(|wire| socket_error(call, wire));
    let has_own_error = quote.is_some() || socket_error.is_some();
    facts.extend(socket_error);
    match &call.evidence.ending {
        Ending::Failed { failure } if !has_own_error && !failure.message.is_empty() => {
            // A parser's error quotes the model's reply, which is private. So we keep only the words before the quote.
            let from_parser = matches!(rule_match.cause, Cause::MalformedStream | Cause::StreamTruncated);
            let words = if from_parser { failure.message.split([':', '"', '\'']).next() } else { None };
            let report = call.redactor.quote(format!("{} {}", failure.code, words.unwrap_or(&failure.message)).trim());
            facts.push(text!("dsh reported \"{report}\"", "dsh 报告“{report}”"));
        }
        Ending::MaxTokens => facts.push(text!("the model stopped with max-tokens", "模型以 max-tokens 结束")),
        _ => {}
    }
    match call.wire() {
        Some(wire) => facts.extend(request_facts(call, wire, rule_match)),
        None => facts.extend(without_wire(call, rule_match)),
    }
    Text::list(&facts)
}

fn socket_error(call: &EndedCall<'_>, wire: &Wire) -> Option<Text> {
    if let Some(status) = wire.proxy_status {
        return Some(text!("the proxy answered CONNECT with {status}", "代理对 CONNECT 的响应是 {status}"));
    }
    let error = wire.error.as_ref()?;
    // These codes only say that a timer or a parser aborted the request, which is not the cause.
    if matches!(error.code.as_str(), "" | "UND_ERR_ABORTED" | "LLM_STREAM_IDLE_TIMEOUT") {
        return None;
    }
    let both = if error.message.contains(&error.code) {
        error.message.clone()
    } else {
        format!("{} ({})", error.code, error.message)
    };
    Some(Text::same(call.redactor.quote(&both)))
}

fn request_facts(call: &EndedCall<'_>, wire: &Wire, rule_match: &RuleMatch) -> Vec<Text> {
    let header = |name: &&str| {
        let value = wire.headers.get(*name)?;
        let shown = if *name == "location" { call.redactor.url(value) } else { call.redactor.quote(value) };
        Some(Text::same(format!("{name}: {shown}")))
    };
    let mut facts: Vec<_> = USEFUL_HEADERS.iter().filter_map(header).collect();
    if wire.cut_off {
        facts.push(text!(
            "the error body was cut off at our size or time limit",
            "错误响应体超过大小或时间上限，已截断"
        ));
    }
    if !wire.url.is_empty() {
        facts.push(Text::same(call.redactor.url(&wire.url)));
    }
    if let Some(proxy) = wire.proxy.as_deref().map(|proxy| call.redactor.url(proxy)) {
        facts.push(text!("through the proxy {proxy}", "经由代理 {proxy}"));
    }
    let Some(total) = call.evidence.total_ms.map(Text::duration) else { return facts };
    match (wire.sent_ms, wire.headers_ms) {
        (_, Some(ms)) if wire.status >= Some(300) => {
            facts.push(text!("answered in {time}", "{time}后收到响应", time = Text::duration(ms)));
        }
        (_, Some(ms)) => {
            facts.extend(stream_facts(call, wire, ms, rule_match));
            facts.push(text!("{total} in all", "共 {total}", total = total));
        }
        (Some(ms), None) => facts.extend([
            text!("request sent in {time}", "请求在 {time}内发出", time = Text::duration(ms)),
            text!("no reply bytes in {time}", "{time}内没有收到任何字节", time = Text::duration(wire.quiet_ms)),
        ]),
        (None, None) => facts.push(text!(
            "the request was not sent; ended after {total}",
            "请求未发出；{total}后结束",
            total = total
        )),
    }
    facts
}

fn stream_facts(call: &EndedCall<'_>, wire: &Wire, headers_ms: u64, rule_match: &RuleMatch) -> Vec<Text> {
    let (evidence, bytes) = (call.evidence, wire.bytes);
    let mut facts = vec![text!("headers after {time}", "{time}后收到响应头", time = Text::duration(headers_ms))];
    facts.extend(
        wire.first_byte_ms.map(|ms| text!("first byte after {time}", "{time}后收到首字节", time = Text::duration(ms))),
    );
    facts.push(match evidence.first_content_ms {
        Some(ms) => text!("first content after {time}", "{time}后收到首个内容", time = Text::duration(ms)),
        None => text!("no content", "没有内容"),
    });
    facts.push(text!("{bytes} bytes", "{bytes} 字节"));
    facts.push(text!("longest silence {time}", "最长静默 {time}", time = Text::duration(evidence.longest_silence_ms)));
    if call.keep_alives_arrived() {
        facts.push(text!("keep-alives were arriving", "期间一直有保活数据"));
    } else if rule_match.cause.layer() == Layer::Timers {
        facts.push(text!("no keep-alives", "没有保活数据"));
    } else if wire.complete && rule_match.cause == Cause::StreamTruncated {
        facts.push(text!("the HTTP body ended cleanly", "HTTP 响应体正常结束"));
    }
    facts
}

fn without_wire(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Option<Text> {
    match call.evidence.total_ms {
        _ if call.evidence.ending == Ending::Done => None,
        None => Some(text!(
            "from the reported error alone, so the evidence is thinner than for a watched request",
            "仅依据已报告的错误，证据不如实时观测的请求充分"
        )),
        Some(_) if matches!(rule_match.cause, Cause::RouteConfig | Cause::GateQueue) => {
            Some(text!("no request was sent", "没有发出请求"))
        }
        Some(ms) => Some(text!(
            "ended after {time}; no request passed through Node's HTTP client, so this rests on the message and timing",
            "{time}后结束；没有请求经过 Node 的 HTTP 客户端，结论仅依据错误信息和耗时",
            time = Text::duration(ms)
        )),
    }
}
