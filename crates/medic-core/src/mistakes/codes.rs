//! Retry codes that no failure has.

use serde_json::Value;

use super::mistake::{Mistake, MistakeKind};
use super::names::{did_you_mean, shown};
use crate::config::POLICY_KEY;
use crate::config::codes::code_meant;
use crate::config::dsh::Provider;
use crate::text;

/// Checks a list of codes, or one string of them, that stands at `key`.
pub(super) fn in_list(codes: &Value, key: &str, file: &str) -> Vec<Mistake> {
    let typed: Vec<String> = match codes {
        Value::Array(items) => return items.iter().flat_map(|item| in_list(item, key, file)).collect(),
        Value::String(list) => list.split([',', '，', ' ', '\n', '\r']).map(String::from).collect(),
        Value::Number(status) => vec![status.to_string()],
        _ => Vec::new(),
    };
    let mistake = |code: &String| {
        let fix = did_you_mean(&code_meant(code)?);
        let (key, code) = (shown(key), shown(code));
        let problem = text!(
            "{key} lists \"{code}\", which no failure has as its code.",
            "{key} 中的“{code}”不是任何失败的错误码。"
        );
        Some(Mistake::new(MistakeKind::UnknownCode, file, problem, fix))
    };
    typed.iter().filter_map(mistake).collect()
}

/// Checks a provider's own policy.
pub(super) fn in_policy(provider: &Provider, file: &str) -> Vec<Mistake> {
    let key = format!("{}.{POLICY_KEY}.retryableCodes", provider.id);
    in_list(&provider.value[POLICY_KEY]["retryableCodes"], &key, file)
}
