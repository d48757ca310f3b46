//! A model's own settings: where dsh keeps them, and which of them a fix may write.

use serde_json::{Map, Value};

use crate::config::dsh::{DshSettings, Provider};
use crate::config::policy::MAX_TIMER_MS;
use crate::verdict::Change;

const COMPLETIONS: &str = "openai-completions";
const RESPONSES: &str = "openai-responses";
const MESSAGES: &str = "anthropic-messages";

/// The `compat` switches that a fix may set, and the APIs on which dsh takes each.
const COMPAT_SWITCHES: [(&str, &[&str]); 17] = [
    ("supportsDeveloperRole", &[COMPLETIONS, RESPONSES]),
    ("supportsStrictMode", &[COMPLETIONS, RESPONSES]),
    ("supportsLongCacheRetention", &[COMPLETIONS, RESPONSES, MESSAGES]),
    ("supportsStore", &[COMPLETIONS]),
    ("supportsReasoningEffort", &[COMPLETIONS]),
    ("supportsUsageInStreaming", &[COMPLETIONS]),
    ("supportsFinishReason", &[COMPLETIONS]),
    ("requiresToolResultName", &[COMPLETIONS]),
    ("requiresAssistantAfterToolResult", &[COMPLETIONS]),
    ("requiresThinkingAsText", &[COMPLETIONS]),
    ("requiresReasoningContentOnAssistantMessages", &[COMPLETIONS]),
    ("supportsMaxOutputTokens", &[RESPONSES]),
    ("supportsEagerToolInputStreaming", &[MESSAGES]),
    ("supportsCacheControlOnTools", &[MESSAGES]),
    ("supportsTemperature", &[MESSAGES]),
    ("supportsStrictTools", &[MESSAGES]),
    ("allowEmptySignature", &[MESSAGES]),
];

/// The providers in pi-ai's catalog whose models all speak one API. Their settings need not name it.
const CATALOG_APIS: [(&str, &[&str]); 3] = [
    (
        COMPLETIONS,
        &[
            "ant-ling",
            "baseten",
            "cerebras",
            "deepseek",
            "groq",
            "huggingface",
            "moonshotai",
            "moonshotai-cn",
            "nvidia",
            "qwen-token-plan",
            "qwen-token-plan-cn",
            "qwen-token-plan-individual",
            "together",
            "xiaomi",
            "xiaomi-token-plan-ams",
            "xiaomi-token-plan-cn",
            "xiaomi-token-plan-sgp",
            "zai",
            "zai-coding-cn",
        ],
    ),
    (RESPONSES, &["azure-openai-responses", "meta", "openai-codex"]),
    (MESSAGES, &["anthropic", "minimax", "minimax-cn"]),
];

/// The key of a provider's section that holds a model's own settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ModelSettingsKey {
    /// The list `models`.
    Models,
    /// `modelOverrides`, for a provider that serves pi-ai's catalog. A `models` list would replace that catalog.
    Overrides,
}

impl ModelSettingsKey {
    /// `None` if dsh has no place for this model's settings.
    pub(crate) fn of(provider: &Provider, model: &str) -> Option<Self> {
        if provider.model(model).is_some() {
            return Some(Self::Models);
        }
        let serves_catalog = provider.has_sdk() && provider.value["models"].as_array().is_none_or(Vec::is_empty);
        if serves_catalog && !model.is_empty() { Some(Self::Overrides) } else { None }
    }

    pub(super) fn from_key(key: &str) -> Option<Self> {
        [Self::Models, Self::Overrides].into_iter().find(|settings_key| settings_key.key() == key)
    }

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Models => "models",
            Self::Overrides => "modelOverrides",
        }
    }

    /// One of a model's settings within `all`, the value of this key.
    pub(super) fn get<'a>(self, all: &'a Value, model: &str, key: &str) -> &'a Value {
        let entry = match self {
            Self::Models => all.as_array().into_iter().flatten().find(|entry| entry["id"] == model),
            Self::Overrides => all.get(model),
        };
        key.split('.').fold(entry.unwrap_or(&Value::Null), |node, part| &node[part])
    }

    /// Sets one of a model's settings within `all`. Null removes it.
    pub(super) fn set(self, all: &mut Value, model: &str, key: &str, value: &Value) {
        let path: Vec<_> = key.split('.').collect();
        match self {
            Self::Models => {
                for entry in all.as_array_mut().into_iter().flatten().filter(|entry| entry["id"] == model) {
                    set_nested(entry, &path, value);
                }
            }
            Self::Overrides => set_nested(all, &[&[model], path.as_slice()].concat(), value),
        }
    }
}

/// Null removes the key, and any mapping that this leaves empty.
fn set_nested(node: &mut Value, path: &[&str], value: &Value) {
    let Some((&key, rest)) = path.split_first() else { return node.clone_from(value) };
    let mut fields = if let Value::Object(fields) = node.take() { fields } else { Map::new() };
    let child = fields.entry(key).or_insert(Value::Null);
    set_nested(child, rest, value);
    if child.is_null() {
        fields.shift_remove(key);
    }
    if !fields.is_empty() {
        *node = fields.into();
    }
}

/// What dsh's settings give a model for a key. `None` where they leave it to the catalog or to a default.
pub(crate) fn configured(provider: &Provider, model: &str, key: &str) -> Option<Value> {
    let settings_key = ModelSettingsKey::of(provider, model)?;
    let own = settings_key.get(&provider.value[settings_key.key()], model, key);
    let inherited = key.strip_prefix("compat.").map(|name| &provider.value["compat"][name]);
    // dsh fills in an empty list for an `input` that isn't set.
    let is_set = |value: &&Value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty);
    std::iter::once(own).chain(inherited).find(is_set).cloned()
}

fn api_of(provider: &Provider) -> Option<&str> {
    match provider.value["api"].as_str() {
        Some("azure-openai-responses" | "openai-codex-responses") => Some(RESPONSES),
        Some(api) => Some(api),
        None => CATALOG_APIS.iter().find(|(_, ids)| ids.contains(&provider.id.as_str())).map(|(api, _)| *api),
    }
}

fn takes_compat(dsh: &DshSettings, provider: &Provider, name: &str, value: &Value) -> bool {
    if !provider.has_sdk() {
        return false;
    }
    let Some(api) = api_of(provider) else { return false };
    if name == "maxTokensField" {
        return api == COMPLETIONS && matches!(value.as_str(), Some("max_tokens" | "max_completion_tokens"));
    }
    if dsh.version().refused_compat_switches.contains(&name) {
        return false;
    }
    value.is_boolean() && COMPAT_SWITCHES.iter().any(|(switch, apis)| *switch == name && apis.contains(&api))
}

/// Whether a value can stand for a count of tokens or a timer.
pub(super) fn is_limit(value: &Value) -> bool {
    value.as_u64().is_some_and(|limit| (1..=MAX_TIMER_MS).contains(&limit))
}

/// Whether a fix may write this to a model's settings. Any other key or value is refused, whatever a request names.
pub(crate) fn model_takes(dsh: &DshSettings, provider: &Provider, model: &str, change: &Change) -> bool {
    let has = |key| configured(provider, model, key).is_some();
    let is_text_only = change.to.as_array().is_some_and(|kinds| kinds == &["text"]);
    let is_valid = match change.key.as_str() {
        "maxTokens" | "contextWindow" => is_limit(&change.to),
        "input" => is_text_only && provider.has_sdk(),
        // The DeepSeek adapter ignores its whole section if a text-only model has limits for images.
        "inputModalities" => {
            is_text_only && has("inputModalities") && !has("imagePixelBudget") && !has("imageMaxBytes")
        }
        key => key.strip_prefix("compat.").is_some_and(|name| takes_compat(dsh, provider, name, &change.to)),
    };
    is_valid && ModelSettingsKey::of(provider, model).is_some()
}
