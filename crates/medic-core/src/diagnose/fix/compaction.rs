//! Fixes in the settings of dsh's compaction plugin.

use serde_json::Value;

use super::advice::Advice;
use super::preset_row::{assign, place, with_preset_steps};
use super::snippet::{entry, keys};
use crate::config::dsh::{DshSettings, Interface};
use crate::diagnose::context::Context;
use crate::text;
use crate::text::Text;
use crate::verdict::Step;

const COMPACTION: &str = "compaction-basic";
const MIN_SUMMARY_CAP: u64 = 8192;
/// If a summary is longer than this, the model doesn't stop writing, and a higher cap won't help.
const MAX_SUMMARY_CAP: u64 = 65_536;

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
    let default = context.dsh.version().default_headroom_tokens?;
    Some(compaction_setting(context, "headroomTokens").unwrap_or(default))
}

/// Lowers the headroom for one model. dsh would lower the summary's cap to the same number, so we set that cap too.
pub(super) fn lower_headroom<'a>(context: &Context<'a>, window: u64) -> Advice<'a> {
    let headroom = window / 8;
    let summary_cap = compaction_setting(context, "maxTokens").unwrap_or((window / 4).max(MIN_SUMMARY_CAP));
    let words = text!(
        "For dsh to compact in time in a window this small, also give this model headroomTokens {headroom} and maxTokens {summary_cap} in modelPolicies {place}.",
        "窗口较小，还需{place}通过 modelPolicies 为该模型设置 headroomTokens {headroom} 和 maxTokens {summary_cap}，dsh 才会及时压缩。",
        place = place(context.dsh, COMPACTION)
    );
    let set = |(key, value)| assign(context.dsh, COMPACTION, &policy_path(context.provider, context.model, key), value);
    let assignments = [("headroomTokens", headroom), ("maxTokens", summary_cap)].into_iter().flat_map(set).collect();
    Advice { assignments, ..with_preset_steps(context.dsh, words).into() }
}

/// The words of [`lower_headroom`], for a warning that comes before any failure.
pub(crate) fn suggest_lower_headroom(context: &Context<'_>, window: u64) -> Text {
    lower_headroom(context, window).words
}

/// The summary's cap as the settings give it. `None` if the version of dsh isn't known.
fn configured_summary_cap(dsh: &DshSettings) -> Option<u64> {
    dsh.files.settings.as_ref()?;
    let config = compaction_config(dsh);
    let default = dsh.version().default_summary_tokens;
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
    let to = (cap * 2).clamp(MIN_SUMMARY_CAP, MAX_SUMMARY_CAP);
    // A cap that is set for the model wins over the general one, so we must raise that one.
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
    Advice { assignments: assign(dsh, COMPACTION, &path, to), ..with_preset_steps(dsh, words).into() }
}
