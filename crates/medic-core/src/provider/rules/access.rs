//! Who is asking, and what they may use.

use super::Test::{Is, Lacks, Says};
use super::{Rule, is_refusal};
use crate::cause::Cause;
use crate::provider::advice;

const REGION: &str = "unsupported country|unsupported region|location is not supported|territory not supported|\
    not available in your region|not available in your country|not supported in your region|unsupported countries|\
    region .. not supported|所在地区|所在的地区|地区不支持|地区不可用";
const NOT_ACTIVATED: &str = "not activated|model not open|unpurchased|未开通|尚未开通";
const NOT_ENTITLED: &str = "extra usage is required|usage credits .. required|usage not included|plan .. not include|\
    not included in your|plan not support*|not .. available for this subscription|requires a subscription|\
    must be verified|only authorized for use|only available for coding agents|not allowed to access|\
    model access denied|account .. suspended|account .. banned|account .. deactivated|account .. disabled|\
    organization .. disabled|organization .. restricted|user .. banned|暂未开放|无权访问|无权使用|实名|封禁";
const BAD_KEY: &str = "invalid .. api key|invalid apikey|incorrect api key|api key .. invalid|api key .. not valid|\
    api key .. incorrect|api key .. expired|api key .. revoked|api key .. disabled|api key .. leaked|api key not found|\
    api key is missing|missing .. api key|no api key|wrong api key|invalid access token|invalid bearer token|\
    token .. expired|token .. revoked|expired token|security token .. invalid|invalid authentication|\
    invalid credentials|bad credentials|invalid subscription key|unrecognized client|signature .. does not match|\
    无效的令牌|令牌无效|令牌已过期|密钥无效|无效的密钥|身份验证失败|认证失败|鉴权失败";

pub(super) const RULES: &[Rule] = &[
    Rule::new(Cause::Permission, &[Says(REGION)], "case:openai-403-region").advise(advice::region_blocked),
    Rule::new(Cause::Permission, &[Says("request not allowed")], "case:anthropic-403-request-not-allowed")
        .advise(advice::region_blocked),
    Rule::new(Cause::Permission, &[Says(NOT_ACTIVATED)], "case:volcengine-404-model-not-open")
        .advise(advice::activate_model),
    Rule::new(
        Cause::Permission,
        &[Says(NOT_ENTITLED), Lacks("temporar*|暂时")],
        "case:anthropic-429-long-context-entitlement",
    ),
    // Under a 5xx, the bad key is one of a relay's own, and the next attempt may draw another.
    Rule::new(Cause::Auth, &[Is(is_refusal), Says(BAD_KEY)], "case:deepseek-401-invalid-key"),
];
