//! Context windows that are too small for dsh.

use serde_json::Value;

use super::mistake::{Mistake, MistakeKind};
use super::names::shown;
use crate::config::dsh::DshSettings;
use crate::config::profile::Profile;
use crate::decide::TOO_SMALL_WINDOW_TOKENS;
use crate::diagnose::{Context, suggest_lower_headroom};
use crate::text;
use crate::text::Text;

const COMPACTION_ROW: &str = "compaction-basic";

/// The tokens that dsh keeps free in every model's window. `None` if it keeps none, or if they differ by model.
fn headroom(profile: &Profile, dsh: &DshSettings) -> Option<u64> {
    let default_tokens = dsh.version().default_headroom_tokens?;
    let config = profile.config_of(COMPACTION_ROW);
    if !config["modelPolicies"].is_null() {
        return None;
    }
    config.get("headroomTokens").map_or(Some(default_tokens), Value::as_u64)
}

/// `None` if the window is large enough.
fn problem_and_fix(context: &Context<'_>, window: u64, output: u64, headroom: Option<u64>) -> Option<(Text, Text)> {
    let route = shown(&format!("{}/{}", context.provider, context.model));
    if window < TOO_SMALL_WINDOW_TOKENS {
        let problem = text!(
            "{route} has a window of {window} tokens, and dsh's own prompt and reserve leave next to no room in that.",
            "{route} 的窗口只有 {window} 个 token，dsh 自身的提示词和预留空间就几乎把它占满。"
        );
        let fix = text!(
            "Give the server a larger context, and raise contextWindow to match.",
            "请调大服务端的上下文长度，并相应调大 contextWindow。"
        );
        return Some((problem, fix));
    }
    let room = window.saturating_sub(output);
    let headroom = headroom?;
    if room > headroom {
        return None;
    }
    let problem = text!(
        "{route} has room for {room} tokens of input and dsh 0.2 keeps {headroom} free, so it compacts only after a refusal.",
        "{route} 可容纳 {room} 个输入 token，而 dsh 0.2 要预留 {headroom} 个，因此只会在请求被拒后才压缩。"
    );
    let fix = if room > window / 8 {
        suggest_lower_headroom(context, window)
    } else {
        text!("Lower the model's maxTokens.", "请调小该模型的 maxTokens。")
    };
    Some((problem, fix))
}

/// Warns of each model whose window, as the settings give it, is too small.
pub fn small_windows(profile: &Profile, dsh: &DshSettings) -> Vec<Mistake> {
    let headroom = headroom(profile, dsh);
    let mut warnings = Vec::new();
    for provider in &dsh.providers {
        for model in provider.value["models"].as_array().into_iter().flatten() {
            let window = model.get("contextWindow").unwrap_or(&provider.value["defaultContextWindow"]);
            let (Some(id), Some(window)) = (model["id"].as_str(), window.as_u64()) else { continue };
            let context = Context { provider: &provider.id, model: id, dsh, ..Context::default() };
            let output = model["maxTokens"].as_u64().unwrap_or(0);
            if let Some((problem, fix)) = problem_and_fix(&context, window, output, headroom) {
                warnings.push(Mistake::new(MistakeKind::SmallWindow, profile.file_of(provider), problem, fix));
            }
        }
    }
    warnings
}
