//! Rules for relays, load balancers and CDNs, which report on the server behind them.

use super::checks::is_html;
use super::limits::NO_MONEY;
use super::rule::Condition::{Is, Lacks, Near, Says, Status, Then, Via};
use super::rule::Rule;
use super::sources::{HTTP, KIMI_ERRORS, LOBEHUB_PATTERNS, NGINX_PAGES, TENCENT_CODES};
use crate::cause::Cause::{GatewayTimeout, ModelNotFound, Overloaded, Permission, Proxy};
use crate::cause::Cause::{ServerError, UpstreamUnavailable, WrongEndpoint};
use crate::cause::Retry;
use crate::diagnose::provider::advice;
use crate::diagnose::provider::facts::Facts;

const NO_CHANNEL: &str = "no available channel*|no channel available|no channels available|no valid channel|\
    channel .. been disabled|channel not found|no account* .. support* .. model|not supported by any .. account|\
    无可用渠道|没有可用渠道|无可用的渠道|可用渠道不存在|无有效 .. 渠道|可用渠道失败|渠道已被禁用|渠道不存在|\
    分组 .. 不支持 .. 模型";
const NO_HEALTHY_BACKEND: &str = "no deployments available|no healthy|no available .. account*|\
    no available .. provider*|no available upstream*|no available worker*|no available server|no available backend*|\
    no available key*|no instances available|no auth available|auth unavailable|circuit breaker|all .. cooling down|\
    model cooldown|credentials .. cooling down|no available .. instance*|no available .. node*|\
    no available .. endpoint*|no .. replicas available|no .. workers available|failure to get a peer|no live upstreams|\
    no .. backend available|no .. backends available|no .. provider available|no .. providers available|circuit open|\
    no available .. candidate*|无可用账号|没有可用账号|无可用的账号|没有可用的|暂无可用|供应商 .. 不可用|熔断|\
    无可用 .. 节点|无可用 .. 实例|无可用 .. 上游|均在冷却|都在冷却|没有可用账户|无可用账户";
const EVERY: &str = "all|every|所有|全部";
const POOL: &str = "account*|provider*|upstream*|channel*|keys|credentials|candidates|backend*|targets|routes|nodes|\
    models|endpoints|账号|供应商|渠道|节点";
const DOWN: &str = "unavailable|failed|exhausted|unhealthy|down|不可用|失败|耗尽|冷却";
const UPSTREAM: &str = "upstream|provider|backend|origin|上游|后端";
const SILENT: &str = "unreachable|not reachable|failed to get|failed to reach|unable to reach|not reach|no response|\
    empty response|abnormal|offline|is down|are down|interrupted|不可达|无响应|连接|中断|断开";
const CHECK_FAILED: &str = "database error|failed to check|failed to evaluate|limit check failed|failed to query|\
    unable to verify .. at this time|数据库 .. 错";
const DATABASE: &str = "database|redis|sqlstate|sql|sqlite*|mysql|postgres*|prisma|error 1040|queue pool|oom command|\
    maxmemory|misconf|数据库";
const DAMAGED: &str = "consisten*|inconsisten*|corrupt*|一致性|不一致|损坏";
const COULD_NOT: &str = "failed to|unable to|not|cannot|error|无法";
const LOOK_UP: &str = "fetch*|get|getting|check*|query*|read*|load*|retriev*|verify*|获取|查询|检查|读取";
const ACCOUNT_STATE: &str = "balance|credit*|quota|billing|subscription|wallet|余额|额度|订阅";
const FIREWALL: &str = "waf|firewall|security polic*|security rule*|url was rejected|mod security|防火墙|拦截|阻断|\
    安全威胁|人机验证";
const CHALLENGE: &str = "just a moment|attention required|you have been blocked|enable java script and cookies|\
    checking your browser|request has been blocked|request blocked|访问被阻断|访问被拦截";
const TIMEOUT: &str = "timeout|timed out|time out|deadline exceeded|deadline expired|took too long|etimedout|timeouts|\
    respond within|response within|超时";
const UNREACHABLE: &str = "bad gateway|upstream connect error|connection refused|connection reset|econnrefused|\
    econnreset|dial tcp|no such host|do request failed|connection error|cannot connect|failed to connect|\
    connection attempts failed|fetch failed|upstream .. unavailable|upstream request failed|upstream .. forbidden|\
    upstream authentication failed|provider unavailable|endpoint .. unavailable|endpoint .. offline|err ngrok|\
    upstream .. ended|upstream .. closed|upstream .. disconnect*|maintenance|connection closed|connection lost|\
    connection aborted|connection terminated|connection failed|unable to connect|not connect|broken pipe|\
    socket hang up|unexpected eof|network is unreachable|no route to host|name resolution|enotfound|上游 .. 不可用|\
    上游 .. 失败|维护|连接失败|连接中断|连接被";

/// Faults in a relay's own database or cache. They come first, because they use words such as "OOM" and "too many
/// connections" that other rules would match.
pub(super) const RELAY_DATABASE: &[Rule] = &[
    Rule::new(
        UpstreamUnavailable,
        &[Status(&[500, 503]), Near(DATABASE, DAMAGED)],
        "github.com/songquanpeng/one-api/issues/930",
    )
    .or(ServerError)
    .always(Retry::No)
    .advise(advice::relay_database_broken),
    Rule::new(ServerError, &[Status(&[200, 500, 503]), Says(DATABASE), Lacks("tool*|function|schema")], KIMI_ERRORS),
];

/// These rules come early, because relays send such errors as `model_not_found` or 429, and HTML can contain any words.
pub(super) const NO_BACKEND: &[Rule] = &[
    Rule::new(Proxy, &[Status(&[407])], HTTP).always(Retry::No).advise(advice::log_in_to_proxy),
    // When a relay fails to check a key, a balance or a rate, its error still reads like a refusal.
    Rule::new(ServerError, &[Says(CHECK_FAILED)], "QuantumNous/new-api:i18n/locales/zh-CN.yaml"),
    Rule::new(
        ServerError,
        &[Status(&[500, 502, 503]), Then(&[COULD_NOT, LOOK_UP, ACCOUNT_STATE]), Lacks(NO_MONEY)],
        "case:relay-balance-lookup",
    ),
    Rule::new(
        ServerError,
        &[Status(&[500, 502, 503]), Then(&[LOOK_UP, ACCOUNT_STATE, "failed|失败|超时"]), Lacks(NO_MONEY)],
        "case:relay-balance-lookup-zh",
    ),
    Rule::new(UpstreamUnavailable, &[Says(NO_CHANNEL)], "case:new-api-no-channel-500")
        .or(ModelNotFound)
        .always(Retry::No)
        .advise(advice::relay_has_no_channel),
    Rule::new(UpstreamUnavailable, &[Says(NO_HEALTHY_BACKEND), Lacks("you passed in model")], "case:relay-cooldown"),
    Rule::new(UpstreamUnavailable, &[Then(&[EVERY, POOL, DOWN]), Is(quotes_no_refusal)], LOBEHUB_PATTERNS),
    Rule::new(Permission, &[Is(is_html), Says(CHALLENGE)], "case:relay-waf-page").advise(advice::pass_challenge),
    Rule::new(Permission, &[Is(is_firewall_block)], "github.com/izaart95-jpg/GLM-Free-API/issues/20")
        .advise(advice::firewall_blocked),
    Rule::new(UpstreamUnavailable, &[Says("err ngrok|endpoint .. is offline")], "case:ngrok-offline"),
    Rule::new(WrongEndpoint, &[Is(is_html), Is(is_success)], "case:relay-home-page"),
    Rule::new(WrongEndpoint, &[Is(is_html), Status(&[404, 405])], HTTP),
    Rule::new(GatewayTimeout, &[Status(&[524])], "case:cloudflare-524-json").advise(advice::bypass_cloudflare),
    Rule::new(UpstreamUnavailable, &[Status(&[522])], "case:cloudflare-522").or(GatewayTimeout),
    Rule::new(UpstreamUnavailable, &[Status(&[520, 521, 523, 525, 526, 530])], "case:cloudflare-520"),
    Rule::new(GatewayTimeout, &[Status(&[504]), Via("nginx|openresty")], NGINX_PAGES)
        .advise(advice::raise_read_timeout),
    Rule::new(GatewayTimeout, &[Is(is_standard_proxy_text), Status(&[504])], HTTP),
    Rule::new(UpstreamUnavailable, &[Is(is_standard_proxy_text), Status(&[502])], NGINX_PAGES),
    Rule::new(Permission, &[Is(is_html), Status(&[403]), Lacks("rate limit*|too many|region|country")], HTTP),
    Rule::new(ServerError, &[Is(is_html), Status(&[500])], HTTP),
    Rule::new(UpstreamUnavailable, &[Is(is_html), Status(&[503])], HTTP).or(Overloaded),
];

pub(super) const FAULTS: &[Rule] = &[
    Rule::new(GatewayTimeout, &[Status(&[504])], HTTP),
    Rule::new(
        UpstreamUnavailable,
        &[Status(&[400]), Then(&["endpoint|deployment", "paused|not running|stopped"])],
        "case:relay-endpoint-paused",
    )
    .always(Retry::No),
    Rule::new(UpstreamUnavailable, &[Says(UNREACHABLE), Is(came_from_a_server)], "case:sub2api-upstream-auth").likely(),
    Rule::new(GatewayTimeout, &[Says(TIMEOUT), Is(came_from_a_server)], "case:dashscope-response-timeout").likely(),
    Rule::new(UpstreamUnavailable, &[Near(UPSTREAM, SILENT)], TENCENT_CODES),
];

/// A proxy's standard HTML error, or Cloudflare's in JSON. Its text is only a guess about the server behind the proxy.
fn is_standard_proxy_text(facts: &Facts<'_>) -> bool {
    is_html(facts) || facts.words.has("origin web server")
}

/// A firewall can block with many statuses. We leave out the statuses with which it reports on the server behind it.
fn is_firewall_block(facts: &Facts<'_>) -> bool {
    let names_a_firewall = facts.body.has_firewall_markup || (!is_success(facts) && facts.words.has(FIREWALL));
    is_html(facts) && names_a_firewall && !matches!(facts.status, Some(404 | 408 | 413 | 429 | 502..=504 | 520..=530))
}

/// If the upstreams all answered 400, they are up and the request is at fault.
fn quotes_no_refusal(facts: &Facts<'_>) -> bool {
    !matches!(facts.body.status, Some(400 | 422))
}

fn is_success(facts: &Facts<'_>) -> bool {
    matches!(facts.status, Some(..400))
}

/// With no status or code, "Connection error" and "Request timed out" come from the client, and not from a gateway.
fn came_from_a_server(facts: &Facts<'_>) -> bool {
    facts.status.is_some() || facts.body.codes().next().is_some() || facts.words.has("gateway|upstream|上游|网关")
}
