//! Where a setting of dsh-medic's goes. A *row* is one plugin's entry in dsh's patch file.

use serde_json::{Value, json};

use super::snippet::{self, Assignment};
use crate::config::settings::Overrides;
use crate::diagnose::context::Context;
use crate::text::Text;

const ROW: &str = "medic";

/// The path at which to change a setting. If the user set it for the model or the provider, we must change it there,
/// because that value wins over the general one.
fn level(context: &Context<'_>, key: &str) -> Vec<String> {
    let settings = context.settings.for_route(&context.route());
    let gives = |level: &Overrides| !json!(level)[key].is_null();
    let provider = if context.provider.is_empty() { "<id>" } else { context.provider };
    let path: &[&str] = if gives(&settings.given_for_model) {
        &["providers", provider, "models", context.model]
    } else if gives(&settings.given_for_provider) || matches!(key, "maxConcurrent" | "undiciTimeoutMs") {
        &["providers", provider]
    } else {
        &[]
    };
    path.iter().map(|name| (*name).into()).collect()
}

/// Where a setting goes, as the words that end the sentence "Set X …".
pub(super) fn place(context: &Context<'_>, key: &str) -> Text {
    context.dsh.row(ROW, &level(context, key).join("."))
}

pub(super) fn assign<'a>(context: &Context<'a>, key: &str, value: Value) -> Vec<Assignment<'a>> {
    if context.provider.is_empty() {
        return Vec::new();
    }
    let Some(profile) = &context.dsh.profile else { return Vec::new() };
    // dsh-medic reads its keys in any letter case, so we keep the user's spelling of a key that exists.
    let mut node = profile.config_of(ROW);
    let mut path = Vec::new();
    for name in level(context, key).into_iter().chain([key.into()]) {
        let mut written = node.as_object().into_iter().flat_map(|fields| fields.keys());
        let name = written.find(|written| written.eq_ignore_ascii_case(&name)).cloned().unwrap_or(name);
        node = &node[&name];
        path.push(name);
    }
    snippet::in_row(context.dsh, ROW, &snippet::keys(path), value)
}
