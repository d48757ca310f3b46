use serde_json::{Value, json};

use super::MistakeKind::*;
use super::*;
use crate::config::codes::code_meant;
use crate::config::profile::{Document, EXPRESSION_KEY, Patch};

fn document(path: &str, content: Value) -> Document {
    Document { path: path.into(), content: Ok(content) }
}

/// A profile on dsh 0.2 with `relay`, which lists its models, and `openai`, which serves a catalog.
fn profile(rows: &[Value], other_packages: &[&str]) -> Profile {
    let providers = json!({ "relay": { "models": [{ "id": "big-model" }] }, "openai": {} });
    let rows = [&[json!({ "id": "llm-pi-ai", "config": { "providers": providers } })], rows].concat();
    let packages: Vec<String> = ["dsh-medic"].iter().chain(other_packages).map(|name| (*name).into()).collect();
    Profile {
        own: Patch { document: document("own.yml", rows.into()), packages: packages.clone() },
        home: Patch { document: document("home.yml", Value::Null), packages },
        settings: document("settings.yaml", Value::Null),
        state_path: "state.json".into(),
    }
}

fn found(profile: &Profile) -> Vec<Mistake> {
    let active = ActiveConfig {
        dsh: profile.dsh_settings(),
        config: profile.config_of("medic").clone(),
        ..ActiveConfig::default()
    };
    find(profile, &active, profile.provider_list())
}

fn kinds(profile: &Profile) -> Vec<MistakeKind> {
    found(profile).iter().map(|mistake| mistake.kind).collect()
}

fn medic(config: &Value) -> Value {
    json!({ "id": "medic", "config": config })
}

fn fallback(provider: &str, model: &str) -> Value {
    json!({ "fallback": [{ "provider": provider, "model": model }] })
}

#[test]
fn a_name_that_does_not_exist_gets_the_likely_one() {
    let for_model = |settings| json!({ "providers": { "relay": { "models": { "big-model": settings } } } });
    let cases = [
        (fallback("realy", "big-model"), UnknownProvider, "\"relay\"?"),
        (fallback("Relay", "big-model"), UnknownProvider, "\"relay\"?"),
        (fallback("deepseek", "any"), UnknownProvider, "\"deepseek-official\"?"),
        (fallback("zzz", "any"), UnknownProvider, "Choose from relay, openai,"),
        (fallback("relay", "big_model"), UnknownModel, "\"big-model\"?"),
        (json!({ "Rules": { "match": "x", "cause": "auth", "provider": "rely" } }), UnknownProvider, "\"relay\"?"),
        (json!({ "providers": { "opnai": {} } }), UnknownProvider, "\"openai\"?"),
        (json!({ "providers": { "relay": { "models": { "big": {} } } } }), UnknownModel, "\"big-model\"?"),
        (json!({ "providers": { "relay": fallback("opnai", "any") } }), UnknownProvider, "\"openai\"?"),
        (for_model(fallback("opnai", "any")), UnknownProvider, "\"openai\"?"),
        (for_model(json!({ "retryableCodes": [429] })), UnknownCode, "\"RATE_LIMIT\"?"),
        (json!({ "retryableCodes": "server, timout" }), UnknownCode, "\"TIMEOUT\"?"),
    ];
    for (config, kind, fix) in cases {
        let mut mistakes = found(&profile(&[medic(&config)], &[]));
        mistakes.retain(|mistake| mistake.kind != InvalidSetting);
        assert!(
            matches!(&mistakes[..], [it] if it.kind == kind && it.message().en.contains(fix)),
            "{config}: {mistakes:?}"
        );
    }
}

#[test]
fn nothing_is_said_of_what_is_right_or_cannot_be_known() {
    let computed = json!({ EXPRESSION_KEY: "process.env.X" });
    let cases = [
        fallback("relay", "big-model"),
        fallback("openai", "from-the-catalog"),
        fallback("deepseek-official", "unlisted"),
        json!({ "providers": { "RELAY": { "maxConcurrent": computed } }, "retryableCodes": ["SERVER", computed] }),
        json!({ "fallback": [{ "provider": computed, "model": "any" }], "providers": computed }),
        computed.clone(),
    ];
    for config in cases {
        assert_eq!(found(&profile(&[medic(&config)], &[])), [], "{config}");
    }
}

#[test]
fn beside_another_plugin_only_a_near_miss_is_worth_a_warning() {
    let kinds_for = |id| kinds(&profile(&[medic(&fallback(id, "any"))], &["dsh-codex"]));
    assert_eq!([kinds_for("codex"), kinds_for("realy")], [vec![], vec![DoubtfulProvider]]);
}

#[test]
fn codes_are_corrected_unless_something_may_raise_them() {
    let wrong = [
        ("429", "RATE_LIMIT"),
        ("HTTP_429", "RATE_LIMIT"),
        ("HTTP_500", "SERVER"),
        ("5xx", "SERVER"),
        ("401", "AUTH"),
        ("402", "QUOTA"),
        ("404", "HTTP_404"),
        ("rate-limit", "RATE_LIMIT"),
        ("RATE_LIMITED", "RATE_LIMIT"),
        ("TRANSPROT", "TRANSPORT"),
    ];
    for (typed, meant) in wrong {
        assert_eq!(code_meant(typed).as_deref(), Some(meant), "{typed}");
    }
    for code in ["server", "HTTP_408", "INVALID_RESPONSE", "GATE_QUEUE_TIMEOUT", "QUEUE_FULL", "1302", ""] {
        assert_eq!(code_meant(code), None, "{code}");
    }
}

#[test]
fn rows_that_dsh_skips_or_overwrites_are_named() {
    let keep = medic(&json!({ "keep": 3 }));
    let cases = [
        (vec![json!({ "id": "medic", "config": null, "keep": 3 })], vec![KeysOutsideConfig]),
        (vec![json!({ "id": "dsh-medic", "config": {} })], vec![WrongRowId]),
        (vec![json!({ "id": "Medic." }), json!({ "id": "media" })], vec![WrongRowId]),
        (vec![json!({ "insert": [{ "id": "dsh-medic", "name": "dsh-medic" }] })], vec![]),
        (vec![keep.clone(), keep.clone()], vec![DuplicateRow]),
        (vec![keep.clone(), json!({ "id": "medic", "disabled": false })], vec![]),
        (vec![json!({ "id": "turn-doctor" }), json!({ "id": "dsh-retry-policy-settings" })], vec![LeftoverRow; 2]),
        (vec![json!({ "id": "retry-boost", "config": {} })], vec![]),
        (vec![json!("text"), json!({ "id": 4 })], vec![]),
    ];
    for (rows, expected) in cases {
        assert_eq!(kinds(&profile(&rows, &["dsh-retry-boost"])), expected, "{rows:?}");
    }
}

#[test]
fn each_mistake_is_placed_in_the_file_that_holds_it() {
    let mut profile = profile(&[medic(&json!({}))], &[]);
    profile.home.document.content = Ok(json!([medic(&json!({ "keep": 0 }))]));
    profile.settings.content = Ok(json!({ "llm-deepseek": { "retryPolicy": { "retryableCodes": ["SERVR"] } } }));
    let edits = json!({ "edits": [{ "path": ["retryableCodes"], "value": ["503"], "against": null }] });
    let (config, saved) = (profile.config_of("medic").clone(), serde_json::from_value(edits).unwrap());
    let active = ActiveConfig { dsh: profile.dsh_settings(), config, saved, trouble: None };
    let mistakes = find(&profile, &active, ProviderList::Complete);
    assert_eq!(
        mistakes.iter().map(|it| (it.kind, it.file.as_str())).collect::<Vec<_>>(),
        [
            (DuplicateRow, "own.yml"),
            (InvalidSetting, "home.yml"),
            (UnknownCode, "state.json"),
            (UnknownCode, "settings.yaml")
        ]
    );
}

#[test]
fn a_window_must_hold_dshs_prompt_and_its_headroom() {
    let cases = [(8192, None, 1), (32_768, None, 1), (32_768, Some(4096), 0), (69_000, None, 1), (131_072, None, 0)];
    for (window, headroom, count) in cases {
        let models = json!([{ "id": "m", "contextWindow": window, "maxTokens": 4096 }]);
        let mut rows = vec![json!({ "id": "llm-pi-ai", "config": { "providers": { "local": { "models": models } } } })];
        rows.extend(headroom.map(|tokens| json!({ "id": "compaction-basic", "config": { "headroomTokens": tokens } })));
        let profile = profile(&rows, &[]);
        assert_eq!(small_windows(&profile, &profile.dsh_settings()).len(), count, "{window} {headroom:?}");
    }
}

#[test]
fn a_rule_from_the_yaml_is_not_blamed_on_the_page() {
    let rule = |text: &str| json!({ "match": text, "cause": "auth", "provider": "nowhere" });
    let profile = profile(&[medic(&json!({ "rules": [{ "match": "no cause" }, rule("yaml")] }))], &[]);
    let edits = json!({ "edits": [{ "path": ["rules"], "value": [rule("page")], "against": null }] });
    let (config, saved) = (profile.config_of("medic").clone(), serde_json::from_value(edits).unwrap());
    let active = ActiveConfig { dsh: profile.dsh_settings(), config, saved, trouble: None };
    let mut found: Vec<_> = find(&profile, &active, ProviderList::Complete).into_iter().map(|it| it.file).collect();
    found.sort();
    assert_eq!(found, ["own.yml", "own.yml", "state.json"]);
}
