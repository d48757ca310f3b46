use medic_core::config::policy::{Source, Strategy};
use medic_core::config::words::summary;
use serde_json::{Value, json};

use crate::dsh::Dsh;

fn save(policy: &Value, seen: &Value) -> Value {
    json!({ "kind": "savePolicy", "provider": "local", "policy": policy, "seen": seen })
}

#[test]
fn a_policy_is_written_whole_and_removed_without_a_trace() {
    let mut dsh = Dsh::new(json!({ "api": "x" }), Value::Null);
    dsh.act(save(&json!({ "maxRetries": " 2 ", "retryableCodes": ["server"], "maxDelayMs": null }), &Value::Null));
    let backoff = json!({ "initialDelayMs": 1000.0, "maxDelayMs": 60_000.0, "jitterRatio": 0.2 });
    let written = json!({ "mode": "normal", "maxRetries": 2, "retryableCodes": ["SERVER"], "backoff": backoff });
    assert_eq!((&dsh.local()["retryPolicy"], dsh.plan_of("local").source), (&written, Source::User));

    dsh.act(save(&json!({ "mode": "always", "maxRetries": "many", "retryableCodes": [] }), &written));
    assert_eq!(dsh.local()["retryPolicy"], json!({ "mode": "always", "backoff": backoff }));

    dsh.act(json!({ "kind": "restorePolicy", "provider": "local", "seen": dsh.local()["retryPolicy"] }));
    assert_eq!((dsh.local(), dsh.plan_of("local").source), (&json!({ "api": "x" }), Source::Medic));
}

#[test]
fn an_invalid_policy_is_never_written() {
    let cases = [
        (json!({ "initialDelayMs": 70_000 }), "initialDelayMs"),
        (json!({ "maxDelayMs": 0 }), "maxDelayMs"),
        (json!({ "maxRetries": 1.5 }), "maxRetries"),
        (json!({ "retryableCodes": [] }), "retryableCodes"),
        (json!({ "jitterRatio": "NaN" }), "jitterRatio"),
        (json!({ "backoff": {} }), "backoff"),
    ];
    for (policy, key) in cases {
        let mut dsh = Dsh::new(json!({}), Value::Null);
        let reply = dsh.act(save(&policy, &Value::Null));
        assert_eq!((&reply["problems"][0]["key"], dsh.writes), (&json!(key), 0));
    }
}

#[test]
fn only_a_change_to_the_same_policy_is_a_conflict() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    dsh.hand_edit("timeoutMs", json!(5));
    assert_eq!(dsh.act(save(&json!({}), &Value::Null))["kind"], "done");
    let other = json!({ "maxRetries": 2 });
    assert_eq!((&dsh.act(save(&other, &Value::Null))["kind"], dsh.writes), (&json!("conflict"), 1));
    assert_eq!(dsh.act(save(&json!({}), &Value::Null))["kind"], "done", "the same save, sent again");
}

#[test]
fn page_edits_lie_over_the_config_until_it_is_edited_by_hand() {
    let mut dsh = Dsh::new(json!({}), json!({ "MaxRetries": 3, "colour": "red" }));
    assert_eq!(dsh.save_settings(&json!({ "maxRetries": "9", "strategy": "boost" }))["kind"], "done");
    let in_force = |dsh: &Dsh| (dsh.active.settings().0.policy.max_retries, dsh.active.settings().0.strategy);
    assert_eq!(in_force(&dsh), (9, Strategy::Boost));
    dsh.active.config["MaxRetries"] = json!(4);
    assert_eq!(in_force(&dsh), (4, Strategy::Boost));
    dsh.save_settings(&json!({ "strategy": "fill" }));
    assert_eq!(dsh.active.edited_keys(), Vec::<String>::new());
}

#[test]
fn both_delays_can_be_moved_at_once_but_not_past_each_other() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    assert_eq!(dsh.save_settings(&json!({ "initialDelayMs": 90_000 }))["kind"], "invalid");
    dsh.save_settings(&json!({ "initialDelayMs": 90_000, "maxDelayMs": 120_000 }));
    assert_eq!(summary(&dsh.plan_of("local").policy).en, "Up to 50 retries, 1 min 30 s to 2 min apart");
    assert_eq!(dsh.save_settings(&json!({ "maxDelayMs": 500 }))["kind"], "invalid");
}

#[test]
fn a_setting_that_changed_meanwhile_is_a_conflict() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    let stale = json!({ "kind": "saveSettings", "values": { "keep": 3 }, "seen": dsh.active.settings().0 });
    dsh.save_settings(&json!({ "keep": 5 }));
    assert_eq!((&dsh.act(stale)["kind"], dsh.active.settings().0.keep), (&json!("conflict"), 5));
}

#[test]
fn a_new_rule_outranks_the_old_and_replaces_its_twin() {
    let rules = json!([{ "match": "a", "cause": "auth" }, { "match": "b", "cause": "auth" }]);
    let mut dsh = Dsh::new(json!({}), json!({ "rules": rules }));
    assert_eq!(dsh.act(json!({ "kind": "addRule", "rule": { "match": " ", "cause": "dns" } }))["kind"], "invalid");
    dsh.act(json!({ "kind": "addRule", "rule": { "match": "b", "cause": "dns" } }));
    let expected = json!([{ "match": "b", "cause": "dns" }, { "match": "a", "cause": "auth" }]);
    assert_eq!(json!(dsh.active.settings().0.rules), expected);
}

#[test]
fn a_fix_touches_only_its_model_and_only_the_settings_that_verdicts_name() {
    let mut dsh = Dsh::new(json!({ "models": [{ "id": "other" }, { "id": "m", "maxTokens": 10 }] }), Value::Null);
    let changes = json!([
        { "scope": "model", "key": "maxTokens", "from": 10, "to": 20 },
        { "scope": "route", "key": "baseURL", "from": null, "to": 999_999 },
    ]);
    dsh.act(json!({ "kind": "applyFix", "fix": { "id": "1", "provider": "local", "model": "m", "changes": changes } }));
    assert_eq!(dsh.local(), &json!({ "models": [{ "id": "other" }, { "id": "m", "maxTokens": 20 }] }));
}
