//! Relays, load balancers and CDNs, which report on the server behind them.

use super::Test::{Is, Lacks, Says, Status, Via};
use super::{HTTP, Rule, is_page};
use crate::cause::Cause::{GatewayTimeout, ModelNotFound, Overloaded, Permission, Proxy};
use crate::cause::Cause::{UpstreamUnavailable, WrongEndpoint};
use crate::cause::Retry;
use crate::provider::advice;
use crate::provider::facts::Facts;

const NO_CHANNEL: &str = "no available channel*|no channel available|no channels available|无可用渠道|没有可用渠道|\
    无可用的渠道|可用渠道不存在";
const NO_HEALTHY_BACKEND: &str = "no deployments available|no healthy|no available .. account*|\
    no available .. provider*|no available upstream*|no available worker*|no available server|no available backend*|\
    no available key*|no instances available|no auth available|auth unavailable|all .. accounts exhausted|\
    all accounts .. unavailable|all providers .. failed|all providers .. unavailable|all providers exhausted|\
    circuit breaker|all .. cooling down|all .. upstreams .. failed|all .. channels .. failed|all .. keys .. exhausted|\
    无可用账号|没有可用账号|无可用的账号|没有可用的|暂无可用|供应商 .. 不可用|熔断";
const CHALLENGE: &str = "just a moment|attention required|you have been blocked|enable java script and cookies|\
    checking your browser";
const TIMEOUT: &str = "timeout|timed out|time out|deadline exceeded|deadline expired|took too long|超时";
const UNREACHABLE: &str = "bad gateway|upstream connect error|connection refused|connection reset|econnrefused|\
    econnreset|dial tcp|no such host|do request failed|connection error|cannot connect|failed to connect|\
    connection attempts failed|fetch failed|upstream .. unavailable|upstream request failed|upstream .. forbidden|\
    upstream authentication failed|provider unavailable|endpoint .. unavailable|endpoint .. offline|err ngrok|\
    upstream .. ended|upstream .. closed|upstream .. disconnect*|maintenance|上游 .. 不可用|上游 .. 失败|维护";

/// These come early: relays code them `model_not_found` or send them as 429, and a page may say anything.
pub(super) const NO_BACKEND: &[Rule] = &[
    Rule::new(Proxy, &[Status(&[407])], HTTP).always(Retry::No).advise(advice::log_in_to_proxy),
    Rule::new(UpstreamUnavailable, &[Says(NO_CHANNEL)], "seen:newapi-503-no-channel")
        .or(ModelNotFound)
        .always(Retry::No)
        .advise(advice::relay_has_no_channel),
    Rule::new(
        UpstreamUnavailable,
        &[Says(NO_HEALTHY_BACKEND), Lacks("you passed in model")],
        "seen:litellm-429-cooldown-60s",
    ),
    Rule::new(Permission, &[Is(is_page), Says(CHALLENGE)], "seen:cloudflare-403-challenge-page")
        .advise(advice::pass_challenge),
    Rule::new(UpstreamUnavailable, &[Says("err ngrok|endpoint .. is offline")], "case:ngrok-offline"),
    Rule::new(WrongEndpoint, &[Is(is_page), Is(is_success)], "seen:lmstudio-200-unexpected-endpoint"),
    Rule::new(WrongEndpoint, &[Is(is_page), Status(&[404, 405])], HTTP),
    Rule::new(GatewayTimeout, &[Status(&[524])], "seen:cloudflare-524-json").advise(advice::bypass_cloudflare),
    Rule::new(UpstreamUnavailable, &[Status(&[522])], "github.com/curl/curl/discussions/16143").or(GatewayTimeout),
    Rule::new(UpstreamUnavailable, &[Status(&[520, 521, 523, 525, 526, 530])], "case:cloudflare-520"),
    Rule::new(GatewayTimeout, &[Status(&[504]), Via("nginx|openresty")], "seen:nginx-504")
        .advise(advice::raise_read_timeout),
    Rule::new(GatewayTimeout, &[Is(is_stock_text), Status(&[504])], HTTP),
    Rule::new(UpstreamUnavailable, &[Is(is_stock_text), Status(&[502])], "seen:nginx-502"),
    Rule::new(UpstreamUnavailable, &[Is(is_page), Status(&[503])], HTTP).or(Overloaded),
];

pub(super) const FAULTS: &[Rule] = &[
    Rule::new(GatewayTimeout, &[Status(&[504])], HTTP),
    Rule::new(UpstreamUnavailable, &[Says(UNREACHABLE), Is(came_from_a_server)], "case:sub2api-upstream-auth").likely(),
    Rule::new(GatewayTimeout, &[Says(TIMEOUT), Is(came_from_a_server)], "seen:cloudflare-524-json").likely(),
];

/// A proxy's standard page, or Cloudflare's as JSON, which only speculates about the server behind it.
fn is_stock_text(facts: &Facts<'_>) -> bool {
    is_page(facts) || facts.words.has("origin web server")
}

fn is_success(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(..400))
}

/// A bare "Connection error" or "Request timed out" is the client's own, and says nothing of any gateway.
fn came_from_a_server(facts: &Facts<'_>) -> bool {
    facts.status.is_some() || facts.body.codes().next().is_some() || facts.words.has("gateway|upstream|上游|网关")
}
