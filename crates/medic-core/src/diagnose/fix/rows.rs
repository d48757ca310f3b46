//! Fixes in the rows of dsh's own plugins: compaction and tools.

use serde_json::{Value, json};

use super::Advice;
use super::snippet::{self, entry, keys};
use crate::config::dsh::DSH_HEADROOM_TOKENS;
use crate::config::dsh::{DshSettings, Interface};
use crate::diagnose::Context;
use crate::text;
use crate::text::Text;
use crate::verdict::Step;

const COMPACTION: &str = "compaction-basic";
const SUMMARY_CAP_BEFORE_DSH_0_2: u64 = 8192;
/// A summary that outgrows this is a model that runs on, and more room won't stop it.
const MAX_SUMMARY_CAP: u64 = 65_536;
const DEFAULT_TOOL_LIMIT_MS: u64 = 60_000;
const TOOL_RAISE_FACTOR: u64 = 4;
/// dsh's default `maxTimeoutMs`, to which it silently cuts a shell command's limit.
const MAX_SHELL_LIMIT_MS: u64 = 600_000;

/// The Web UI switches these rows off, and each agent preset has its own, which a row in the patch file can't reach.
fn place(dsh: &DshSettings, id: &str) -> Text {
    match dsh.interface {
        Some(Interface::Web) => {
            text!("in the plugin \"{id}\" of the conversation's agent preset", "在该对话所用代理预设的 {id} 插件中")
        }
        Some(Interface::Headless) => dsh.row(id, ""),
        None => text!(
            "{row} (in the Web UI, in that plugin of your agent preset instead)",
            "{row}（Web UI 中则改在所用代理预设的该插件里）",
            row = dsh.row(id, "")
        ),
    }
}

/// Adds how to edit an agent preset, where the row is in one. dsh's own presets can only be copied whole.
fn with_way_to_preset(dsh: &DshSettings, words: Text) -> Text {
    if dsh.interface != Some(Interface::Web) {
        return words;
    }
    if !dsh.files.is_per_profile() {
        return words.then(&text!(
            "To edit a preset, copy it in Settings → Agent presets, change the copy's agent.cordis.yml, and start a conversation with the copy.",
            "修改预设的方法：在设置的代理预设页面复制该预设，编辑副本的 agent.cordis.yml，再用副本新建对话。"
        ));
    }
    let file = dsh.files.patch.as_deref().unwrap_or_default();
    words.then(&text!(
        "To edit a preset, copy its whole row (such as preset-standard) from the output of dsh --profile web --dump-config to {file}, and change it there.",
        "修改预设的方法：从 dsh --profile web --dump-config 的输出中把它的整行（如 preset-standard）复制到 {file}，再在那里修改。"
    ))
}

fn assign<'a>(dsh: &'a DshSettings, id: &str, path: &[Step], value: u64) -> Vec<snippet::Assignment<'a>> {
    if dsh.interface == Some(Interface::Web) { Vec::new() } else { snippet::in_row(dsh, id, path, json!(value)) }
}

fn compaction_config(dsh: &DshSettings) -> &Value {
    if dsh.interface == Some(Interface::Web) { &Value::Null } else { dsh.config_of(COMPACTION) }
}

fn model_policies(dsh: &DshSettings) -> impl Iterator<Item = &Value> {
    compaction_config(dsh)["modelPolicies"].as_array().into_iter().flatten()
}

fn policy_path(provider: &str, model: &str, key: &str) -> Vec<Step> {
    vec![Step::Key("modelPolicies".into()), entry(&[("provider", provider), ("model", model)]), Step::Key(key.into())]
}

fn compaction_setting(context: &Context<'_>, key: &str) -> Option<u64> {
    let own = model_policies(context.dsh).find(|it| it["provider"] == context.provider && it["model"] == context.model);
    own.and_then(|policy| policy[key].as_u64()).or(compaction_config(context.dsh)[key].as_u64())
}

/// The tokens that dsh keeps free in this model's window, besides those for the reply. dsh 0.1 keeps none.
pub(super) fn headroom(context: &Context<'_>) -> Option<u64> {
    let tokens = compaction_setting(context, "headroomTokens").unwrap_or(DSH_HEADROOM_TOKENS);
    context.dsh.files.is_per_profile().then_some(tokens)
}

/// Lowers the headroom for one model. dsh would cut the summary's cap to match, so that is given too.
pub(super) fn lower_headroom<'a>(context: &Context<'a>, window: u64) -> Advice<'a> {
    let headroom = window / 8;
    let summary_cap = compaction_setting(context, "maxTokens").unwrap_or((window / 4).max(SUMMARY_CAP_BEFORE_DSH_0_2));
    let words = text!(
        "For dsh to compact in time in a window this small, also give this model headroomTokens {headroom} and maxTokens {summary_cap} in modelPolicies {place}.",
        "窗口较小，还需{place}通过 modelPolicies 为该模型设置 headroomTokens {headroom} 和 maxTokens {summary_cap}，dsh 才会及时压缩。",
        place = place(context.dsh, COMPACTION)
    );
    let set = |(key, value)| assign(context.dsh, COMPACTION, &policy_path(context.provider, context.model, key), value);
    let assignments = [("headroomTokens", headroom), ("maxTokens", summary_cap)].into_iter().flat_map(set).collect();
    Advice { assignments, ..with_way_to_preset(context.dsh, words).into() }
}

/// The words of [`lower_headroom`], for a warning that comes before any failure.
pub(crate) fn suggest_lower_headroom(context: &Context<'_>, window: u64) -> Text {
    lower_headroom(context, window).words
}

/// The summary's cap as the settings give it. `None` if the version of dsh isn't known.
fn configured_summary_cap(dsh: &DshSettings) -> Option<u64> {
    dsh.files.settings.as_ref()?;
    let config = compaction_config(dsh);
    let default = if dsh.files.is_per_profile() { DSH_HEADROOM_TOKENS } else { SUMMARY_CAP_BEFORE_DSH_0_2 };
    Some(config["maxTokens"].as_u64().or(config["headroomTokens"].as_u64()).unwrap_or(default))
}

/// `cap` is the output limit of the summary's request.
pub(in crate::diagnose) fn raise_summary_cap(dsh: &DshSettings, cap: Option<u64>) -> Advice<'_> {
    let Some(cap) = cap.or(configured_summary_cap(dsh)).filter(|cap| *cap < MAX_SUMMARY_CAP) else {
        return text!(
            "Name a model that doesn't think at length with summarizationProvider and summarizationModel {place}, or start a new conversation.",
            "请{place}用 summarizationProvider 和 summarizationModel 指定一个不做长篇思考的模型，或新建对话。",
            place = place(dsh, COMPACTION)
        )
        .into();
    };
    let to = (cap * 2).clamp(SUMMARY_CAP_BEFORE_DSH_0_2, MAX_SUMMARY_CAP);
    // A cap that is given for the model hides the general one.
    let policy = model_policies(dsh).find(|it| it.get("maxTokens").unwrap_or(&it["headroomTokens"]) == cap);
    let (name, path) = match policy.and_then(|it| it["provider"].as_str().zip(it["model"].as_str())) {
        Some((provider, model)) => ("modelPolicies[].maxTokens", policy_path(provider, model, "maxTokens")),
        None => ("maxTokens", keys(["maxTokens"])),
    };
    let words = text!(
        "Set {name} to {to} (now {cap}) {place}, or give it a model that doesn't think at length with summarizationProvider and summarizationModel.",
        "请{place}把 {name} 设为 {to}（当前为 {cap}），或用 summarizationProvider 和 summarizationModel 指定一个不做长篇思考的模型。",
        place = place(dsh, COMPACTION)
    );
    Advice { assignments: assign(dsh, COMPACTION, &path, to), ..with_way_to_preset(dsh, words).into() }
}

pub(in crate::diagnose) fn raise_tool_limit<'a>(dsh: &'a DshSettings, tool: &str, limit_ms: Option<u64>) -> Advice<'a> {
    let to = limit_ms.unwrap_or(DEFAULT_TOOL_LIMIT_MS).saturating_mul(TOOL_RAISE_FACTOR).max(DEFAULT_TOOL_LIMIT_MS);
    let (row, key) = match tool {
        "bash" | "pwsh" => return raise_shell_limit(dsh, &format!("{tool}-sandbox"), limit_ms, to),
        "web_fetch" => ("tool-web", "fetchTimeoutMs"),
        "web_search" => ("tool-web", "searchTimeoutMs"),
        "glob" | "grep" => ("tool-fs-search", "timeoutMs"),
        _ => {
            return text!(
                "Raise the limit to {to} ms in the row of the plugin that provides the tool (toolCallTimeoutMs for an MCP server), or give the tool less to do.",
                "请在提供该工具的插件配置中把时限调到 {to} 毫秒（MCP 服务器为 toolCallTimeoutMs），或减少该工具的工作量。"
            )
            .into();
        }
    };
    let words = text!(
        "Give the tool less to do, or set {key} to {to} {place}, keeping the other keys that dsh gives it.",
        "请减少该工具的工作量，或{place}把 {key} 设为 {to}，并保留 dsh 原有的其他键。",
        place = place(dsh, row)
    );
    Advice { assignments: assign(dsh, row, &keys([key]), to), ..with_way_to_preset(dsh, words).into() }
}

/// The shell's row is no part of a preset, so it counts in the Web UI too.
fn raise_shell_limit<'a>(dsh: &'a DshSettings, row: &str, limit_ms: Option<u64>, wanted_ms: u64) -> Advice<'a> {
    let config = dsh.config_of(row);
    let to = wanted_ms.min(config["maxTimeoutMs"].as_u64().unwrap_or(MAX_SHELL_LIMIT_MS));
    if limit_ms.is_some_and(|limit_ms| limit_ms >= to) {
        return text!(
            "Ask the model to run the command in the background: dsh allows no longer limit.",
            "请让模型在后台运行该命令：dsh 不允许更长的时限。"
        )
        .into();
    }
    let words = text!(
        "Ask the model to pass a timeoutMs of {to} or to run the command in the background.",
        "可以让模型把 timeoutMs 设为 {to}，或在后台运行该命令。"
    );
    // The model chose any other limit itself, and the default has no effect on that.
    if limit_ms != config["timeoutMs"].as_u64() {
        return words.into();
    }
    let default = text!(
        "To raise the default, set timeoutMs to {to} {place}.",
        "若要调大默认值，请{place}把 timeoutMs 设为 {to}。",
        place = dsh.row(row, "")
    );
    Advice { assignments: snippet::in_row(dsh, row, &keys(["timeoutMs"]), json!(to)), ..words.then(&default).into() }
}
