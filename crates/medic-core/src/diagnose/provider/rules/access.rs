//! Rules for a refused key, account, plan, region or client.

use super::checks::{is_about_the_caller, is_refusal};
use super::rule::Condition::{Is, Lacks, Near, Says, Status, Then};
use super::rule::Rule;
use super::sources::{QIANFAN_CODES, TENCENT_CODES};
use crate::cause::Cause::{Auth, Permission};
use crate::diagnose::provider::advice;
use crate::diagnose::provider::facts::Facts;

const REGION: &str = "unsupported countr*|unsupported region|location is not supported|territory not supported|\
    not available in your region|not available in your country|not supported in your region|\
    check your network settings|request not allowed|not available in your location|region .. not supported|\
    country .. not supported|region restrict*|geo block*|restricted region|所在地区|所在的地区|地区不支持|地区不可用|\
    地区限制|区域限制|当前地区";
const NOT_ACTIVATED: &str = "not activated|model not open|unpurchased|use case details|not purchased|terms acceptance|\
    service not open|not subscribed|未开通|尚未开通|未订阅|未激活|未订购|未购买";
const NOT_ENTITLED: &str = "extra usage is required|usage credits .. required|usage not included|plan .. not include|\
    plan .. not yet include|not included in your|plan not support*|not .. available for this subscription|\
    not available on the free|not available on your .. plan|not eligible|must be verified|only authorized for use|\
    only available for coding agents|with a chat gpt account|not allowed to access|not allowed for your|\
    not have access to model|operation not allowed|model access denied|user .. banned|no auth error|\
    not allowed for this|can only be used|bind your|restricted to|only available to|requires .. plan|\
    lacks the required|allowance for model|not authorized to perform|not authorized for|not entitled|\
    model .. not enabled|not whitelisted|insufficient permission*|missing scope*|plan limited|invalid account status|\
    requires verification|verify your .. account|real name|requires .. subscription|no active .. subscription|\
    no active .. plan|no valid .. subscription|暂未开放|无权访问|无权使用|无权限|没有权限|实名|封禁|白名单|\
    没有 .. 有效 .. 订阅|无有效订阅|无有效套餐";
const NOT_ABOUT_ENTITLEMENT: &str = "temporar*|upstream|rate limit exceeded|parameter|tool*|rate limited|\
    too many requests|per min*|seconds|minutes|不存在|暂时|频繁|频率";
const WRONG_CLIENT: &str = "unapproved channel|unapproved client|unauthorized client|unsupported client|\
    client not allowed|client is not allowed|client is not authorized|client restricted|only allow* .. client*|\
    only support* .. clients|restricted to .. client*|only .. official .. client*|only accepts requests from|\
    非官方客户端|不支持的客户端|未授权的客户端|客户端不被允许|仅限 .. 客户端|仅支持 .. 客户端|仅允许 .. 客户端|\
    只允许 .. 客户端";
const SECURITY_BLOCK: &str = "blocked by .. security|blocked by .. firewall|blocked by .. waf|安全策略拦截|防火墙拦截";
const ACCOUNT: &str = "account|organization|workspace|账号|账户|帐号|用户";
const SUSPENDED: &str = "suspended|banned|deactivated|disabled|locked|terminated|inactive|not active|frozen|restricted|\
    禁用|锁定|冻结|停用|注销|状态异常";
const PLAN: &str = "plan|plans|subscription|tier|membership|套餐|订阅|会员";
const EXCLUDES: &str = "not include*|not support*|not available|not allowed|unavailable|require*|only available|\
    is missing|不支持|不包含|未包含|仅限|仅对";
const KEY: &str = "api key|apikey|api token|access key|access token|auth token|bearer token|subscription key|\
    security token|credential*|jwt|密钥|秘钥|令牌|凭证";
const REJECTED: &str = "invalid|not valid|incorrect|wrong|malformed|expired|revoked|disabled|deleted|leaked|missing|\
    required|not provided|not found|not exist|无效|错误|不正确|过期|失效|不存在|禁用|未提供|缺少";
const BAD_KEY: &str = "invalid .. api key|valid api key|no api key|token .. expired|token .. revoked|expired token|\
    invalid authentication|bad credentials|authorization header|unrecognized client|request signature .. not match|\
    身份验证失败|认证失败|鉴权失败";

/// These rules come early, because relays word a refused client as a lack of accounts or as a security block.
pub(super) const CLIENT_CHECKS: &[Rule] =
    &[Rule::new(Permission, &[Says(WRONG_CLIENT)], "github.com/Sliverkiss/workbuddy2api/issues/36")
        .advise(advice::client_refused)];

pub(super) const RULES: &[Rule] = &[
    Rule::new(Permission, &[Says(SECURITY_BLOCK)], "case:relay-security-block").advise(advice::firewall_blocked),
    Rule::new(Permission, &[Says(REGION)], "case:gemini-location").advise(advice::region_blocked),
    Rule::new(Permission, &[Says(NOT_ACTIVATED)], "case:dashscope-not-purchased").advise(advice::activate_model),
    Rule::new(Permission, &[Says(NOT_ENTITLED), Lacks(NOT_ABOUT_ENTITLEMENT)], "case:anthropic-long-context-beta"),
    Rule::new(
        Permission,
        &[Is(is_about_the_caller), Near(ACCOUNT, SUSPENDED), Lacks(NOT_ABOUT_ENTITLEMENT), Is(is_not_about_payment)],
        TENCENT_CODES,
    ),
    // Even a "temporary" suspension lasts until a person ends it.
    Rule::new(
        Permission,
        &[
            Status(&[403]),
            Near(ACCOUNT, "suspended|locked|banned"),
            Lacks("upstream|rate limit*|too many|seconds|minutes"),
        ],
        "case:relay-suspended-for-now",
    ),
    Rule::new(
        Permission,
        &[
            Is(is_refusal),
            Near(PLAN, EXCLUDES),
            Lacks(NOT_ABOUT_ENTITLEMENT),
            Lacks("key|service tier|unsupported model|concurren*|try again"),
        ],
        QIANFAN_CODES,
    ),
    Rule::new(
        Permission,
        &[
            Then(&[KEY, "is limited to|is only for|仅限|仅可|只能用于"]),
            Lacks("request*|call*|tokens|concurren*|次|并发"),
        ],
        "docs.z.ai/api-reference/api-code",
    ),
    // With a 5xx status, the bad key is one of the relay's own, and the relay may use another for the retry.
    Rule::new(Auth, &[Is(is_refusal), Says(BAD_KEY)], "case:openai-bad-key"),
    Rule::new(
        Auth,
        &[Is(is_refusal), Near(KEY, REJECTED), Lacks("model* .. not exist|模型不存在|令牌数")],
        TENCENT_CODES,
    ),
    Rule::new(
        Permission,
        &[
            Status(&[401]),
            Says("no permission|not have permission|not have access|no access"),
            Lacks("not exist|not found"),
        ],
        QIANFAN_CODES,
    )
    .or(Auth),
];

fn is_not_about_payment(facts: &Facts<'_>) -> bool {
    facts.status != Some(402)
}
