//! Fixes for a model's window and output limit.

use super::advice::Advice;
use super::compaction;
use super::sentences::{server_window, set_sentence, shorten};
use crate::config::change::model::{ModelSettingsKey, configured};
use crate::diagnose::call::EndedCall;
use crate::diagnose::context::Context;
use crate::diagnose::provider::RuleMatch;
use crate::text;
use crate::text::Text;
use crate::verdict::{Change, Scope};

const MIN_NEW_OUTPUT_CAP: u64 = 8192;
/// We never suggest a higher output limit. Few models allow more, and we can't tell which ones do.
const MAX_NEW_OUTPUT_CAP: u64 = 128_000;
/// dsh's own prompt takes up to 8,000 tokens, and pi-ai reserves 4,096. With a smaller window than this, pi-ai leaves
/// almost no room for the reply.
pub(super) const MIN_USABLE_WINDOW: u64 = 16_384;

fn settings_key(context: &Context<'_>) -> Option<ModelSettingsKey> {
    ModelSettingsKey::of(context.dsh.provider(context.provider)?, context.model)
}

/// Where the model's own settings go, as the words that end the sentence "Set X …".
pub(super) fn model_place(context: &Context<'_>) -> Text {
    let (model, place) = (context.model, context.dsh.place_of(context.provider));
    if settings_key(context) == Some(ModelSettingsKey::Overrides) {
        return text!("in modelOverrides.{model} {place}", "{place}的 modelOverrides.{model} 中", place = place);
    }
    text!("for this model in models {place}", "{place}的 models 中找到该模型", place = place)
}

/// The output limit or context window that dsh's settings give the model itself.
fn own_limit(call: &EndedCall<'_>, key: &str) -> Option<u64> {
    configured(call.provider_settings()?, call.context.model, key)?.as_u64()
}

/// A default of the provider's. A model from pi-ai's catalog has its own values instead, which we can't read.
fn default_limit(call: &EndedCall<'_>, key: &str) -> Option<u64> {
    let provider = call.provider_settings()?;
    let may_use_catalog = provider.has_sdk() && provider.value["api"].is_null();
    if may_use_catalog || settings_key(call.context) == Some(ModelSettingsKey::Overrides) {
        None
    } else {
        provider.value[key].as_u64()
    }
}

fn configured_window(call: &EndedCall<'_>) -> Option<u64> {
    own_limit(call, "contextWindow").or_else(|| default_limit(call, "defaultContextWindow"))
}

/// The output limit before dsh fits it into the window.
fn configured_output(call: &EndedCall<'_>) -> Option<u64> {
    own_limit(call, "maxTokens").or(call.evidence.max_tokens).or_else(|| default_limit(call, "defaultMaxTokens"))
}

/// Sets some of the model's own settings, or says where they would go.
fn set_for_model<'a>(call: &EndedCall<'a>, changes: Vec<Change>) -> Advice<'a> {
    let words = set_sentence(&changes, &model_place(call.context)).unwrap_or_default();
    Advice { changes: if settings_key(call.context).is_some() { changes } else { Vec::new() }, ..words.into() }
}

pub(super) fn overflow<'a>(call: &EndedCall<'a>, rule_match: &RuleMatch) -> Advice<'a> {
    let advice = match rule_match.tokens.limit {
        Some(limit) if limit < MIN_USABLE_WINDOW => text!(
            "A window of {limit} tokens is too small for dsh's own prompt and a reply. Give the server 32768 or more, or choose another model.",
            "{limit} 个 token 的窗口容不下 dsh 自身的提示词和回复。请把服务器的窗口调到 32768 或以上，或改用其他模型。"
        )
        .into(),
        Some(limit) if configured_window(call).is_none_or(|window| window > limit) => {
            lower_window(call, limit).then(shorten(call.context.dsh))
        }
        _ => shorten(call.context.dsh).into(),
    };
    if call.is_local() { advice.then(server_window()) } else { advice }
}

fn lower_window<'a>(call: &EndedCall<'a>, window: u64) -> Advice<'a> {
    let mut changes = vec![Change::new(Scope::Model, "contextWindow", configured_window(call), window)];
    let mut output = configured_output(call).or(call.output_limit()).unwrap_or(0);
    // dsh reserves the output limit out of the window, so a high limit leaves too little room for the conversation.
    if output > window / 2 {
        changes.push(Change { lowers: true, ..Change::new(Scope::Model, "maxTokens", Some(output), window / 4) });
        output = window / 4;
    }
    let advice = set_for_model(call, changes);
    match compaction::headroom(call.context) {
        Some(headroom) if output.saturating_add(headroom) > most_to_reserve(window) => {
            advice.then(compaction::lower_headroom(call.context, window))
        }
        _ => advice.then(text!("dsh then compacts in time.", "这样 dsh 就会及时压缩。")),
    }
}

/// dsh 0.2 compacts when the conversation reaches the window minus the output limit and the headroom. If that leaves
/// less than a quarter of the window, dsh compacts all the time or never.
fn most_to_reserve(window: u64) -> u64 {
    window - window / 4
}

/// The highest output limit that still leaves enough of the window for the conversation.
fn highest_output(call: &EndedCall<'_>, now: u64) -> u64 {
    let Some(window) = configured_window(call) else { return MAX_NEW_OUTPUT_CAP };
    let highest = MAX_NEW_OUTPUT_CAP.min(window / 2);
    match compaction::headroom(call.context) {
        Some(headroom) if now.saturating_add(headroom) < window => {
            highest.min(most_to_reserve(window).saturating_sub(headroom))
        }
        _ => highest,
    }
}

pub(super) fn output_cap<'a>(call: &EndedCall<'a>) -> Advice<'a> {
    let configured = configured_output(call);
    let Some(sent) = call.output_limit().or(configured) else {
        return text!(
            "Ask the model to continue, or raise maxTokens {place}, if the model allows more.",
            "可以让模型继续；如果模型支持更长的输出，也可以{place}，调大 maxTokens。",
            place = model_place(call.context)
        )
        .into();
    };
    if let Some(configured) = configured
        && sent < configured
    {
        let words = text!(
            "The request allowed {sent} of the {configured} tokens in maxTokens, so raising that won't help. dsh allows less when the conversation nearly fills the model's contextWindow: raise that if the server has more.",
            "maxTokens 为 {configured}，而请求只允许了 {sent} 个 token，因此调大它没有用。对话接近模型的 contextWindow 时，dsh 会缩减输出上限；如果服务器的窗口更大，请调大 contextWindow。"
        );
        return words.then(&shorten(call.context.dsh)).into();
    }
    let is_from_catalog =
        settings_key(call.context) == Some(ModelSettingsKey::Overrides) && own_limit(call, "maxTokens").is_none();
    let to = sent.saturating_mul(2).max(MIN_NEW_OUTPUT_CAP).min(highest_output(call, sent));
    if is_from_catalog || to <= sent {
        return text!(
            "Ask the model to continue, or to work in smaller parts. A higher limit may be more than the model or its window allows.",
            "可以让模型继续，或分成几部分完成。更高的上限可能超出模型或其窗口的承受范围。"
        )
        .into();
    }
    Advice::from(text!("Ask the model to continue, or allow longer replies.", "可以让模型继续，或允许更长的回复。"))
        .then(set_for_model(call, vec![Change::new(Scope::Model, "maxTokens", configured.or(Some(sent)), to)]))
}
