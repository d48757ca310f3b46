//! Who is asking, and what they may use.

use super::Test::{Is, Lacks, Says};
use super::{Rule, is_refusal};
use crate::cause::Cause::{Auth, Permission};
use crate::provider::advice;

const REGION: &str = "unsupported countr*|unsupported region|location is not supported|territory not supported|\
    not available in your region|not available in your country|not supported in your region|\
    check your network settings|request not allowed|所在地区|所在的地区|地区不支持|地区不可用";
const NOT_ACTIVATED: &str = "not activated|model not open|unpurchased|use case details|not purchased|terms acceptance|\
    未开通|尚未开通";
const NOT_ENTITLED: &str = "extra usage is required|usage credits .. required|usage not included|plan .. not include|\
    plan .. not yet include|not included in your|plan not support*|not .. available for this subscription|\
    not available on the free|not available on your .. plan|requires a subscription|no active subscription|\
    not eligible|must be verified|only authorized for use|only available for coding agents|with a chat gpt account|\
    not allowed to access|not allowed for your|not have access to model|operation not allowed|model access denied|\
    account .. suspended|account .. banned|account .. deactivated|account .. disabled|account .. locked|\
    organization .. disabled|organization .. restricted|user .. banned|no auth error|not allowed for this|\
    can only be used|bind your|unauthorized client|client not allowed|restricted to|only available to|\
    requires .. plan|lacks the required|allowance for model|not authorized to perform|not authorized for|not entitled|\
    model .. not enabled|not whitelisted|insufficient permission*|missing scope*|暂未开放|无权访问|无权使用|无权限|\
    没有权限|实名|封禁|被锁定|白名单";
const NOT_ABOUT_ENTITLEMENT: &str = "temporar*|upstream|rate limit exceeded|parameter|tool*|不存在|暂时";
const BAD_KEY: &str = "invalid .. api key|invalid apikey|incorrect api key|valid api key|api key .. invalid|\
    api key .. not valid|api key .. incorrect|api key .. expired|api key .. revoked|api key .. disabled|\
    api key .. leaked|api key not found|api key is missing|api key is required|missing .. api key|no api key|\
    wrong api key|invalid access token|access token invalid|invalid bearer token|token .. expired|token .. revoked|\
    expired token|security token .. invalid|invalid authentication|invalid credentials|bad credentials|\
    authorization header|invalid subscription key|unrecognized client|request signature .. not match|无效的令牌|\
    令牌无效|令牌已过期|未提供令牌|密钥无效|无效的密钥|身份验证失败|认证失败|鉴权失败";

pub(super) const RULES: &[Rule] = &[
    Rule::new(Permission, &[Says(REGION)], "seen:openai-403-region").advise(advice::region_blocked),
    Rule::new(Permission, &[Says(NOT_ACTIVATED)], "seen:volcengine-404-model-not-open").advise(advice::activate_model),
    Rule::new(
        Permission,
        &[Says(NOT_ENTITLED), Lacks(NOT_ABOUT_ENTITLEMENT)],
        "seen:anthropic-429-long-context-entitlement",
    ),
    // Under a 5xx, the bad key is one of a relay's own, and the next attempt may draw another.
    Rule::new(Auth, &[Is(is_refusal), Says(BAD_KEY)], "seen:deepseek-401-invalid-key"),
];
