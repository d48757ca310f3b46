use serde_json::{Value, json};

use super::*;
use crate::config::policy::{MAX_TIMER_MS, Policy, Source};
use crate::config::settings::Settings;

/// dsh 0.1's layout, with the pi-ai provider `local`.
pub(crate) fn dsh_with_local(mut local: Value) -> DshSettings {
    local["defaultInput"] = json!(["text"]);
    let snapshot = json!({
        "providers": [{ "id": "local", "settingsNs": "llm-pi-ai", "settingsPath": ["providers", "local"], "policy": {} }],
        "namespaces": [{ "ns": "llm-pi-ai", "value": { "providers": { "local": local } } }],
        "files": { "settings": "~/.dsh/settings.yaml", "patch": "~/.dsh/profiles/web/cordis.patch.yml" },
    });
    serde_json::from_value::<DshSnapshot>(snapshot).unwrap().into()
}

#[test]
fn nodes_timers_never_undercut_the_users_limits() {
    let node_ms = |provider, config| dsh_with_local(provider).timers("local", &Settings::read(&config).0).node_ms;
    assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": 300_000 }), json!({})), 300_000);
    assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": 900_000 }), json!({})), 905_000);
    assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": MAX_TIMER_MS }), json!({})), MAX_TIMER_MS);
    assert_eq!(node_ms(json!({}), json!({ "providers": { "local": { "timeoutMs": 400_000 } } })), 405_000);
    assert_eq!(
        node_ms(json!({ "timeoutMs": 900_000 }), json!({ "providers": { "local": { "undiciTimeoutMs": 50 } } })),
        50
    );
    assert_eq!(node_ms(json!({ "streamIdleTimeoutMs": 900_000 }), json!({ "recover": false })), 300_000);
}

#[test]
fn a_written_policy_is_the_users_even_when_it_equals_dshs_default() {
    let source = |provider| dsh_with_local(provider).plan("local", &Settings::default()).source;
    assert_eq!(source(json!({})), Source::Medic);
    assert_eq!(source(json!({ "retryPolicy": { "mode": "normal" } })), Source::User);
}

#[test]
fn a_code_that_a_later_dsh_adds_to_its_default_is_retried_under_our_policy() {
    let later = Policy::dsh_default().with_codes(&["INVALID_TOOL_ARGUMENTS".into()]);
    let snapshot = json!({
        "providers": [
            { "id": "readable", "settingsNs": "llm", "policy": later },
            { "id": "unreadable", "policy": later },
            { "id": "unreadable-with-own", "policy": { "maxRetries": 9 } },
        ],
        "namespaces": [{ "ns": "llm", "value": {} }],
    });
    let dsh = DshSettings::from(serde_json::from_value::<DshSnapshot>(snapshot).unwrap());
    let plans = ["readable", "unreadable", "unreadable-with-own"].map(|id| dsh.plan(id, &Settings::default()));
    assert_eq!(
        plans.map(|plan| (plan.source, plan.policy.max_retries, plan.policy.covers("INVALID_TOOL_ARGUMENTS"))),
        [(Source::Medic, 50, true), (Source::Medic, 50, true), (Source::User, 9, false)]
    );
}

#[test]
fn settings_are_placed_as_this_dsh_stores_them() {
    let mut dsh = dsh_with_local(json!({}));
    assert_eq!(dsh.place_of("local").en, "under llm-pi-ai.providers.local in ~/.dsh/settings.yaml");
    dsh.files.settings = dsh.files.patch.clone();
    let expected = "under config.providers.local of the row \"llm-pi-ai\" in ~/.dsh/profiles/web/cordis.patch.yml";
    assert_eq!(dsh.place_of("local").en, expected);
}
