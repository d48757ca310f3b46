use medic_core::config::change::{FixState, fix_status};
use medic_core::config::{Fix, Saved};
use medic_core::diagnose::{Context, make_permanent};
use medic_core::text::Text;
use medic_core::verdict::PermanentSetting::{self, Compat, ContextWindow, FirstOutputMs, MaxTokens, TextOnly};
use serde_json::{Value, json};

use crate::dsh::Dsh;

const NO_STORE: PermanentSetting = Compat("supportsStore", Value::Bool(false));

fn listing(model: &Value) -> Value {
    json!({ "api": "openai-completions", "models": [{ "id": "other" }, model] })
}

fn offer(dsh: &Dsh, provider: &str, settings: &[PermanentSetting]) -> Option<(Text, Fix)> {
    let ours = dsh.active.settings().0;
    let context = Context { provider, model: "m.1", dsh: &dsh.active.dsh, settings: &ours, ..Context::default() };
    let (words, changes) = make_permanent(&context, settings)?;
    Some((words, Fix { id: format!("{settings:?}"), provider: provider.into(), model: "m.1".into(), changes }))
}

fn apply(dsh: &mut Dsh, provider: &str, settings: &[PermanentSetting]) -> Fix {
    let (_, fix) = offer(dsh, provider, settings).unwrap();
    assert_eq!(dsh.act(json!({ "kind": "applyFix", "fix": fix }))["kind"], "done");
    fix
}

fn undo(dsh: &mut Dsh, fix: &Fix) {
    assert_eq!(dsh.act(json!({ "kind": "undoFix", "id": fix.id }))["kind"], "done");
}

#[test]
fn a_setting_goes_to_the_models_own_entry_and_is_undone_exactly() {
    let cases = [
        (NO_STORE, json!({}), json!({ "compat": { "supportsStore": false } })),
        (
            Compat("maxTokensField", json!("max_tokens")),
            json!({ "compat": { "supportsStore": true } }),
            json!({ "compat": { "supportsStore": true, "maxTokensField": "max_tokens" } }),
        ),
        (MaxTokens(1000), json!({ "maxTokens": 4096 }), json!({ "maxTokens": 1000 })),
        (MaxTokens(1000), json!({}), json!({ "maxTokens": 1000 })),
        (MaxTokens(9000), json!({ "maxTokens": 4096 }), json!({ "maxTokens": 9000 })),
        (ContextWindow(65_536), json!({ "contextWindow": 200_000 }), json!({ "contextWindow": 65_536 })),
        (TextOnly, json!({ "input": ["text", "image"] }), json!({ "input": ["text"] })),
    ];
    let listed = |entry: &Value| {
        let mut entry = entry.clone();
        entry["id"] = json!("m.1");
        listing(&entry)
    };
    let from_catalog = |entry: &Value| {
        let mut provider = json!({ "api": "openai-completions" });
        if *entry != json!({}) {
            provider["modelOverrides"] = json!({ "m.1": entry });
        }
        provider
    };
    for (setting, before, after) in cases {
        for (before, after) in [(listed(&before), listed(&after)), (from_catalog(&before), from_catalog(&after))] {
            let mut dsh = Dsh::new(before.clone(), Value::Null);
            let fix = apply(&mut dsh, "local", std::slice::from_ref(&setting));
            assert_eq!(dsh.local(), &after);
            undo(&mut dsh, &fix);
            assert_eq!((dsh.local(), &dsh.active.saved), (&before, &Saved::default()));
        }
    }
}

#[test]
fn the_fix_names_the_key_the_value_and_the_place() {
    let dsh = Dsh::new(json!({ "api": "openai-completions" }), Value::Null);
    let place = "under llm-pi-ai.providers.local in /home/ann/.dsh/settings.yaml";
    assert_eq!(
        offer(&dsh, "local", &[NO_STORE, TextOnly, FirstOutputMs(600_000)]).unwrap().0.en,
        format!(
            "Set compat.supportsStore to false and input to [text] in modelOverrides.m.1 {place}. \
             Set streamIdleTimeoutMs to 600000 (now 300000) {place}. dsh then does this by itself."
        )
    );
}

#[test]
fn a_switch_is_offered_only_where_dsh_takes_it() {
    let cases = [
        ("openai-responses", "supportsDeveloperRole", false, true),
        ("openai-responses", "supportsStore", true, false),
        ("anthropic-messages", "supportsStrictMode", true, false),
        ("anthropic-messages", "supportsStrictTools", false, true),
        ("openai-completions", "supportsFinishReason", false, false),
        ("openai-completions", "supportsFinishReason", true, true),
        ("openai-completions", "zaiToolStream", true, false),
    ];
    for (api, name, is_dsh_0_2, is_offered) in cases {
        let mut dsh = Dsh::new(json!({ "api": api }), Value::Null);
        let files = &mut dsh.active.dsh.files;
        files.patch = files.settings.clone().filter(|_| is_dsh_0_2);
        assert_eq!(offer(&dsh, "local", &[Compat(name, json!(false))]).is_some(), is_offered, "{api} {name}");
    }
    for (id, is_offered) in [("groq", true), ("openai", false), ("unheard-of", false)] {
        let mut dsh = Dsh::new(json!({}), Value::Null);
        dsh.active.dsh.providers[1].id = id.into();
        assert_eq!(offer(&dsh, id, &[NO_STORE]).is_some(), is_offered, "{id}");
    }
}

#[test]
fn the_deepseek_adapter_has_keys_of_its_own() {
    let with_model = |model: Value| {
        let mut dsh = Dsh::new(json!({}), Value::Null);
        dsh.user["llm-deepseek"] = json!({ "models": [model] });
        dsh.hand_edit("api", json!("openai-completions"));
        dsh
    };
    let mut dsh = with_model(json!({ "id": "m.1", "inputModalities": ["text", "image"] }));
    apply(&mut dsh, "deepseek-official", &[NO_STORE, TextOnly, FirstOutputMs(900_000)]);
    let expected = json!({ "models": [{ "id": "m.1", "inputModalities": ["text"] }], "streamIdleTimeoutMs": 900_000 });
    assert_eq!(dsh.user["llm-deepseek"], expected);

    let dsh = with_model(json!({ "id": "m.1", "inputModalities": ["text", "image"], "imageMaxBytes": 9 }));
    assert_eq!(offer(&dsh, "deepseek-official", &[NO_STORE, TextOnly]), None);
}

#[test]
fn a_limit_that_has_since_gone_lower_is_not_raised_again() {
    let mut dsh = Dsh::new(listing(&json!({ "id": "m.1" })), Value::Null);
    let (_, fix) = offer(&dsh, "local", &[MaxTokens(1000)]).unwrap();
    for (now, state) in [(500, FixState::Met), (2000, FixState::Open)] {
        dsh.hand_edit("models", json!([{ "id": "m.1", "maxTokens": now }]));
        assert_eq!(fix_status(&dsh.active, fix.clone()).unwrap().1, state);
    }
}

#[test]
fn fixes_to_one_model_are_undone_in_any_order() {
    for provider in [listing(&json!({ "id": "m.1" })), json!({ "api": "openai-completions" })] {
        let mut dsh = Dsh::new(provider.clone(), Value::Null);
        let first = apply(&mut dsh, "local", &[NO_STORE]);
        let second = apply(&mut dsh, "local", &[Compat("supportsDeveloperRole", json!(false))]);
        undo(&mut dsh, &first);
        assert!(dsh.local().to_string().contains(r#""compat":{"supportsDeveloperRole":false}"#));
        undo(&mut dsh, &second);
        assert_eq!(dsh.local(), &provider);
    }
}

#[test]
fn only_known_keys_and_shapes_are_written() {
    let cases = [
        ("model", "id", json!("x")),
        ("model", "compat", json!({ "supportsStore": false })),
        ("model", "compat.supportsStore", json!("no")),
        ("model", "compat.supportsStore.deeper", json!(false)),
        ("model", "compat.maxTokensField", json!("limit")),
        ("model", "maxTokens", json!(0)),
        ("model", "maxTokens", Value::Null),
        ("model", "input", json!(["text", "image"])),
        ("model", "inputModalities", json!(["text"])),
        ("route", "compat.supportsStore", json!(false)),
        ("route", "timeoutMs", json!("900000")),
        ("medic", "maxConcurrent", json!(900_000)),
    ];
    for (scope, key, to) in cases {
        let mut dsh = Dsh::new(listing(&json!({ "id": "m.1" })), Value::Null);
        let changes = json!([{ "scope": scope, "key": key, "from": null, "to": to }]);
        let fix = json!({ "id": "1", "provider": "local", "model": "m.1", "changes": changes });
        let reply = dsh.act(json!({ "kind": "applyFix", "fix": fix }));
        assert_eq!((&reply["kind"], dsh.writes), (&json!("refused"), 0), "{key}");
    }
}

#[test]
fn a_fix_that_an_earlier_version_saved_can_be_undone() {
    let mut dsh = Dsh::new(json!({ "models": [{ "id": "m", "maxTokens": 8192 }] }), Value::Null);
    let saved = json!({ "edits": [], "ledger": {}, "fixes": [{
        "file": "/home/ann/.dsh/settings.yaml",
        "fix": { "id": "1", "provider": "local", "model": "m", "changes": [{ "scope": "model", "key": "maxTokens", "from": null, "to": 8192 }] },
        "route": [{ "key": "models", "before": [{ "id": "m" }], "after": [{ "id": "m", "maxTokens": 8192 }] }],
        "medic": [],
    }] });
    dsh.active.saved = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(json!(dsh.active.saved), saved);
    dsh.act(json!({ "kind": "undoFix", "id": "1" }));
    assert_eq!(dsh.local(), &json!({ "models": [{ "id": "m" }] }));
}
