//! Relays, load balancers and CDNs, which report on the server behind them.

use super::Test::{Is, Says, Status, Via};
use super::{Rule, is_page};
use crate::cause::{Cause, Retry};
use crate::provider::advice;
use crate::provider::facts::Facts;

const NO_CHANNEL: &str = "no available channel*|no channel available|no channels available|无可用渠道|没有可用渠道|无可用的渠道|可用渠道不存在";
const NO_HEALTHY_BACKEND: &str = "no deployments available|no healthy|no available account*|no available provider*|\
    no available upstream*|no available worker*|no available server|no available key*|no instances available|\
    no auth available|auth unavailable|all .. accounts exhausted|all credentials .. cooling down|all providers .. failed|\
    all providers .. unavailable|circuit breaker|无可用账号|没有可用账号|无可用的账号|没有可用的账|暂无可用|熔断";
const TIMEOUT: &str = "timeout|timed out|time out|deadline exceeded|deadline expired|took too long|超时";
const UNREACHABLE: &str = "bad gateway|upstream connect error|connection refused|connection reset|econnrefused|\
    econnreset|dial tcp|no such host|do request failed|connection error|cannot connect|unexpected eof|\
    upstream .. unavailable|upstream request failed|upstream .. forbidden|upstream authentication failed|\
    provider unavailable|web server is down|origin is unreachable|tunnel error|err ngrok|上游 .. 不可用|上游 .. 失败";

/// These come early, as relays code them `model_not_found` or send them as 429.
pub(super) const NO_BACKEND: &[Rule] = &[
    Rule::new(Cause::Proxy, &[Status(&[407])], "TODO").always(Retry::No),
    Rule::new(Cause::UpstreamUnavailable, &[Says(NO_CHANNEL)], "case:newapi-503-no-channel")
        .or(Cause::ModelNotFound)
        .always(Retry::No)
        .advise(advice::relay_has_no_channel),
    Rule::new(Cause::UpstreamUnavailable, &[Says(NO_HEALTHY_BACKEND)], "case:litellm-429-cooldown-60s"),
    Rule::new(
        Cause::Permission,
        &[Is(is_page), Says("just a moment|attention required|you have been blocked|enable java script and cookies|checking your browser")],
        "case:cloudflare-403-challenge-page",
    )
    .advise(advice::pass_challenge),
    // A site's own pages may say anything, so their words must not reach the rules below.
    Rule::new(Cause::WrongEndpoint, &[Is(is_page), Is(is_success)], "case:lmstudio-200-unexpected-endpoint"),
    Rule::new(Cause::WrongEndpoint, &[Is(is_page), Status(&[404, 405])], "TODO"),
    Rule::new(Cause::GatewayTimeout, &[Status(&[524])], "case:cloudflare-524-json").advise(advice::bypass_cloudflare),
    Rule::new(Cause::UpstreamUnavailable, &[Status(&[522])], "TODO").or(Cause::GatewayTimeout),
    Rule::new(Cause::UpstreamUnavailable, &[Status(&[520, 521, 523, 525, 526, 530])], "TODO"),
];

pub(super) const FAULTS: &[Rule] = &[
    Rule::new(Cause::GatewayTimeout, &[Status(&[504]), Via("nginx|openresty")], "case:nginx-504")
        .advise(advice::raise_read_timeout),
    Rule::new(Cause::GatewayTimeout, &[Status(&[504])], "case:nginx-504").likely(),
    Rule::new(Cause::UpstreamUnavailable, &[Says(UNREACHABLE)], "case:nginx-502").likely(),
    Rule::new(
        Cause::GatewayTimeout,
        &[Says(TIMEOUT), super::Test::Lacks("parameter|argument|field|must be")],
        "case:cloudflare-524-json",
    )
    .likely(),
];

fn is_success(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(..400))
}
