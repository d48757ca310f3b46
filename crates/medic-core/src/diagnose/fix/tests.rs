use serde_json::{Value, json};

use super::*;
use crate::cause::Cause;
use crate::config::dsh::{DshSettings, Interface};
use crate::config::profile::{Document, Patch, Profile};
use crate::config::settings::Settings;
use crate::diagnose::{Context, diagnose, explain};
use crate::evidence::{Ending, Evidence, Failure, RequestBodies};
use crate::verdict::Verdict;

/// dsh 0.2, with the pi-ai provider `local` and further rows.
fn dsh_with(local: &Value, rows: &[Value]) -> DshSettings {
    let document = |path: &str, content| Document { path: path.into(), content: Ok(content) };
    let patch = |path, content| Patch { document: document(path, content), packages: Vec::new() };
    let rows = [&[json!({ "id": "llm-pi-ai", "config": { "providers": { "local": local } } })], rows].concat();
    let (own, home) = (patch("cordis.patch.yml", rows.into()), patch("home.yml", Value::Null));
    Profile { own, home, settings: document("settings.yaml", Value::Null), state_path: String::new() }.dsh_settings()
}

fn serving(model: &Value) -> Value {
    json!({ "api": "openai-completions", "baseURL": "http://127.0.0.1/t0ken/v1", "defaultMaxTokens": 32_768, "models": [model] })
}

fn verdict(dsh: &DshSettings, model: &str, evidence: &Evidence) -> Verdict {
    let settings = Settings::read(dsh.config_of("medic")).0;
    let context = Context { provider: "local", model, dsh, settings: &settings, ..Context::default() };
    diagnose(evidence, &context).unwrap().verdict
}

fn refused(message: &str) -> Evidence {
    Evidence::logged(Failure { message: message.into(), ..Failure::default() })
}

fn cut_off_at(limit: u64) -> Evidence {
    let sent = Some(json!({ "messages": [], "max_tokens": limit }).to_string());
    Evidence { ending: Ending::MaxTokens, requests: RequestBodies { sent, last_served: None }, ..Evidence::default() }
}

#[test]
fn the_output_limit_is_raised_only_where_that_can_help() {
    let listed = |window, max_tokens| serving(&json!({ "id": "m", "contextWindow": window, "maxTokens": max_tokens }));
    let cases = [
        (listed(200_000, Some(4096)), 4096, Some(8192)),
        (listed(262_144, None), 32_768, Some(65_536)),
        (listed(1_000_000, Some(256_000)), 256_000, None),
        (listed(8192, Some(4096)), 1, None),
        (listed(131_072, Some(32_768)), 32_768, None),
        (json!({}), 65_536, None),
    ];
    for (local, sent, to) in cases {
        let verdict = verdict(&dsh_with(&local, &[]), "m", &cut_off_at(sent));
        assert_eq!(verdict.changes.first().and_then(|change| change.to.as_u64()), to, "{local}");
        assert_eq!(verdict.snippets.first().map(|it| it.yaml.clone()), to.map(|to| format!("maxTokens: {to}")));
    }
}

#[test]
fn a_window_too_small_for_dsh_is_left_to_the_server() {
    let dsh = dsh_with(&serving(&json!({ "id": "m", "contextWindow": 200_000 })), &[]);
    let overflow =
        refused("400 This model's maximum context length is 8192 tokens. However, you requested 9000 tokens");
    let verdict = verdict(&dsh, "m", &overflow);
    assert!(verdict.changes.is_empty() && verdict.fix.en.contains("OLLAMA_CONTEXT_LENGTH"), "{verdict:?}");
}

#[test]
fn an_odd_id_stays_one_value_and_nothing_private_is_copied() {
    let overflow =
        refused("400 This model's maximum context length is 32768 tokens. However, you requested 40000 tokens");
    for id in ["a: b #c", "true", "1e3", "*x", "!!js x", "- [y"] {
        let dsh = dsh_with(&serving(&json!({ "id": id, "contextWindow": 200_000 })), &[]);
        let snippets = verdict(&dsh, id, &overflow).snippets;
        assert_eq!(snippets[0].yaml, "contextWindow: 32768\nmaxTokens: 8192");
        let rows: Value = serde_saphyr::from_str(&snippets[1].yaml).unwrap();
        assert_eq!(rows[0]["config"]["modelPolicies"][0]["model"], id);
        assert!(!json!(snippets).to_string().contains("t0ken"));
    }
    for id in ["sk-abcdefghijklmnopqrstuvwxyz012345", "a\u{1b}[2J"] {
        let dsh = dsh_with(&serving(&json!({ "id": id, "maxTokens": 4096 })), &[]);
        assert_eq!(verdict(&dsh, id, &cut_off_at(4096)).snippets, []);
    }
}

#[test]
fn a_setting_of_ours_is_changed_at_the_level_that_gives_it() {
    let advised = |limit: u64| {
        let config = json!({ "providers": { "LOCAL": { "models": { "m": { "maxconcurrent": limit } } } } });
        let dsh = dsh_with(&json!({}), &[json!({ "id": "medic", "config": config })]);
        verdict(&dsh, "m", &refused("429 Too many concurrent requests"))
    };
    let verdict = advised(8);
    assert!(verdict.fix.en.contains("providers.local.models.m"), "{verdict:?}");
    assert!(verdict.snippets[0].how.en.contains("id: medic > config > providers > LOCAL > models > m,"));
    assert_eq!(verdict.snippets[0].yaml, "maxconcurrent: 4");
    assert!(!advised(1).fix.en.contains("maxConcurrent"));
}

#[test]
fn limits_that_dsh_or_the_model_would_ignore_are_not_advised() {
    let dsh = dsh_with(&json!({}), &[]);
    assert!(raise_summary_cap(&dsh, None).words.en.starts_with("Name a model"));
    assert!(raise_tool_limit(&dsh, "bash", Some(200_000)).words.en.contains("of 600000 "));
    assert!(!raise_tool_limit(&dsh, "bash", Some(600_000)).words.en.contains("timeoutMs"));
}

#[test]
fn a_new_row_keeps_what_dsh_requires_and_the_web_ui_gets_none() {
    let mut dsh = dsh_with(&json!({}), &[]);
    let snippets = |dsh: &DshSettings| raise_tool_limit(dsh, "glob", Some(30_000)).snippets(&Context::default());
    let expected = "- id: tool-fs-search\n  config:\n    sampleOverCapGlobResults: false\n    timeoutMs: 120000";
    assert_eq!(snippets(&dsh)[0].yaml, expected);
    dsh.interface = Some(Interface::Web);
    assert_eq!(snippets(&dsh), []);
}

#[test]
fn a_refused_field_keeps_its_name() {
    let bodies = [
        r#"422 {"detail":[{"type":"extra_forbidden","loc":["body","store"],"msg":"Extra inputs are not permitted"}]}"#,
        r#"400 {"error":{"message":"Unsupported parameter","type":"invalid_request_error","param":"store"}}"#,
    ];
    for body in bodies {
        let verdict = verdict(&DshSettings::default(), "m", &refused(body));
        assert!(verdict.evidence.en.contains("(store)"), "{verdict:?}");
    }
}

#[test]
fn empty_replies_from_a_local_server_make_the_window_a_suspect() {
    let empty = Evidence::logged(Failure { code: "EMPTY_RESPONSE".into(), ..Failure::default() });
    let local = verdict(&dsh_with(&serving(&json!({ "id": "m" })), &[]), "m", &empty);
    assert!(local.fix.en.contains("context window") && !explain(Cause::EmptyResponse).fix.en.contains("window"));
}
