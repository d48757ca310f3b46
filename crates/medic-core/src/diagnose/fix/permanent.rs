//! The fix that makes one of our repairs permanent.

use serde_json::{Value, json};

use super::own_row;
use super::sentences::set_sentence;
use super::tokens::{MIN_USABLE_WINDOW, model_place};
use crate::config::change::model::{configured, model_takes};
use crate::config::dsh::Provider;
use crate::diagnose::context::Context;
use crate::text;
use crate::text::Text;
use crate::verdict::{Change, PermanentSetting, Scope};

/// The `fix` line and its changes. `None` if the provider's adapter has none of the settings, or they are set already.
pub fn make_permanent(context: &Context<'_>, settings: &[PermanentSetting]) -> Option<(Text, Vec<Change>)> {
    let provider = context.dsh.provider(context.provider)?;
    // Without a namespace, the provider has no section in dsh's settings that we could change.
    provider.namespace.as_ref()?;
    let mut changes: Vec<Change> = Vec::new();
    for change in settings.iter().flat_map(|setting| changes_for(context, provider, setting)) {
        // Of two values for one key, the later is the one that worked.
        changes.retain(|earlier| earlier.key != change.key);
        changes.push(change);
    }
    changes.retain(|change| !change.is_met());

    let places = [
        (Scope::Model, model_place(context)),
        (Scope::Provider, context.dsh.place_of(context.provider)),
        (Scope::Medic, own_row::place(context, "undiciTimeoutMs")),
    ];
    let sentences = places.iter().filter_map(|(scope, place)| {
        let here: Vec<_> = changes.iter().filter(|change| change.scope == *scope).cloned().collect();
        set_sentence(&here, place)
    });
    let words = sentences.reduce(|all, next| all.then(&next))?;
    Some((words.then(&text!("dsh then does this by itself.", "此后 dsh 会自行这样处理。")), changes))
}

fn changes_for(context: &Context<'_>, provider: &Provider, setting: &PermanentSetting) -> Vec<Change> {
    let on_model = |key: &str, to: Value| Change::new(Scope::Model, key, configured(provider, context.model, key), to);
    let change = match setting {
        PermanentSetting::FirstOutputMs(ms) => return timers(context, *ms),
        PermanentSetting::Compat(name, value) => on_model(&format!("compat.{name}"), value.clone()),
        PermanentSetting::ContextWindow(tokens) if *tokens < MIN_USABLE_WINDOW => return Vec::new(),
        PermanentSetting::ContextWindow(tokens) => on_model("contextWindow", json!(tokens)),
        PermanentSetting::TextOnly => {
            on_model(if provider.has_sdk() { "input" } else { "inputModalities" }, json!(["text"]))
        }
        PermanentSetting::MaxTokens(tokens) => {
            let change = on_model("maxTokens", json!(tokens));
            let is_raised = change.from.as_ref().and_then(Value::as_u64).is_some_and(|now| now < *tokens);
            Change { lowers: !is_raised, ..change }
        }
    };
    if model_takes(context.dsh, provider, context.model, &change) { vec![change] } else { Vec::new() }
}

/// Every timer that can end the wait for the first output.
fn timers(context: &Context<'_>, ms: u64) -> Vec<Change> {
    let timers = context.dsh.timers(context.provider, context.settings);
    let limits = [
        (Scope::Provider, "streamIdleTimeoutMs", timers.watchdog_ms),
        (Scope::Provider, "timeoutMs", timers.sdk_ms),
        // dsh-medic makes Node's timers follow the provider's limits, unless the user has set `undiciTimeoutMs`.
        (Scope::Medic, "undiciTimeoutMs", timers.node_pinned.then_some(timers.node_ms)),
    ];
    limits.into_iter().filter_map(|(scope, key, now)| Some(Change::new(scope, key, Some(now?), ms))).collect()
}
