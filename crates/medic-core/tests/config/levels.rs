//! Settings for a provider or a model, from the config and from the page.

use medic_core::config::dsh::DshSettings;
use medic_core::config::settings::{Route, Settings};
use medic_core::verdict::{Change, Scope};
use serde_json::{Value, json};

use crate::dsh::Dsh;

fn route(provider: &str, model: &str) -> Route {
    Route { provider: provider.into(), model: model.into() }
}

fn read(config: &Value) -> Settings {
    let (settings, problems) = Settings::read(config);
    assert_eq!(problems, []);
    settings
}

#[test]
fn a_model_outranks_its_provider_which_outranks_the_general_setting() {
    let list = |model| json!([{ "provider": "spare", "model": model }]);
    let cases = [
        ("recover", json!([false, true, false])),
        ("repair", json!([false, true, false])),
        ("stopWhenHopeless", json!([false, true, false])),
        ("unattended", json!([true, false, true])),
        ("strategy", json!(["boost", "force", "fill"])),
        ("mode", json!(["always", "normal", "always"])),
        ("maxContinues", json!([1, 2, 0])),
        ("maxRetries", json!([1, 2, 0])),
        ("maxPaidRetries", json!([1, 2, 0])),
        ("maxWaitMs", json!([1, 2, 0])),
        ("initialDelayMs", json!([1.0, 2.0, 3.0])),
        ("maxDelayMs", json!([1.0, 2.0, 3.0])),
        ("jitterRatio", json!([0.1, 0.5, 0.0])),
        ("retryableCodes", json!([["A"], ["B"], ["C"]])),
        ("fallback", json!([list("a"), list("b"), []])),
    ];
    for (key, values) in cases {
        let models = json!({ "Qwen/Qwen3.5": { key: values[2] }, "empty": {} });
        let settings = read(&json!({ key: values[0], "providers": { "Local": { key: values[1], "models": models } } }));
        let levels =
            [("other", "qwen/qwen3.5", 0), ("local", "x", 1), ("local", "empty", 1), ("LOCAL", "qwen/qwen3.5", 2)];
        for (provider, model, level) in levels {
            let route = route(provider, model);
            let found = settings.for_route(&route);
            assert_eq!(json!(found)[key], values[level], "{key} on {route}");
            assert_eq!(found.for_route(&route), found, "{key} on {route}, looked up twice");
        }
    }
}

#[test]
fn plans_timers_and_limits_follow_the_level() {
    let models = json!({ "big": { "maxConcurrent": 1, "maxRetries": 2, "undiciTimeoutMs": "2s" } });
    let local = json!({ "maxConcurrent": 4, "maxRetries": 7, "undiciTimeoutMs": "1s", "models": models });
    let (settings, dsh) = (read(&json!({ "providers": { "local": local } })), DshSettings::default());
    let cases = [
        (route("local", "big"), (2, 2000, (Some(4), Some(1)))),
        (route("local", "small"), (7, 1000, (Some(4), None))),
        (route("other", "big"), (50, 300_000, (None, None))),
    ];
    for (route, expected) in cases {
        let own = settings.for_route(&route);
        let (plan, timers) = (dsh.plan(&route.provider, own), dsh.timers(&route.provider, own));
        assert_eq!((plan.policy.max_retries, timers.node_ms, settings.concurrency_limits(&route)), expected, "{route}");
    }
}

#[test]
fn times_are_read_as_people_type_them() {
    let cases = [
        ("500ms", 500),
        ("90s", 90_000),
        ("15m", 900_000),
        ("15MIN", 900_000),
        (" 6 H ", 21_600_000),
        ("1.5h", 5_400_000),
        ("1h30m", 5_400_000),
        ("1 hour  30 minutes", 5_400_000),
        ("2d", 172_800_000),
        ("2500", 2500),
        ("0s", 0),
    ];
    for (typed, ms) in cases {
        assert_eq!(read(&json!({ "maxWaitMs": typed })).max_wait_ms, ms, "{typed}");
    }
    for typed in ["soon", "5 parsecs", "-5s", "1h ago", "25d", "1 month", "NaN", "inf", "h", "99999999999999999999h"] {
        let (settings, problems) = Settings::read(&json!({ "maxWaitMs": typed }));
        assert_eq!((settings.max_wait_ms, problems.len()), (3_600_000, 1), "{typed}");
        let message = &problems[0].message;
        assert!(message.en.contains("a time such as 500ms") && message.zh.contains("时长"), "{typed}");
    }
}

#[test]
fn a_bad_setting_of_a_model_is_named_and_inherited() {
    let local = json!({ "maxRetries": 7, "maxDelayMs": "2s", "models": { "a.1": { "maxRetries": "x", "initialDelayMs": "3s" } } });
    let (settings, problems) = Settings::read(&json!({ "providers": { "local": local } }));
    let keys: Vec<_> = problems.iter().map(|problem| problem.key.as_str()).collect();
    assert_eq!(keys, ["providers.local.models.a.1.maxRetries", "providers.local.models.a.1.initialDelayMs"]);
    assert_eq!(settings.for_route(&route("local", "a.1")).policy.max_retries, 7);
}

impl Dsh {
    fn save_overrides(&mut self, model: Option<&str>, values: &Value) -> Value {
        let (settings, _) = self.active.settings();
        let seen = settings.provider("local").and_then(|own| model.map_or(Some(own), |id| own.model(id)));
        let action =
            json!({ "kind": "saveOverrides", "provider": "local", "model": model, "values": values, "seen": seen });
        self.act(action)["kind"].clone()
    }
}

#[test]
fn an_emptied_field_is_inherited_even_when_the_config_gives_it() {
    let mut dsh = Dsh::new(json!({}), json!({ "maxRetries": 9, "providers": { "LOCAL": { "maxRetries": 3 } } }));
    for (typed, in_force, edits) in [(json!(null), 9, 1), (json!("9"), 9, 1), (json!("3"), 3, 0)] {
        assert_eq!(dsh.save_overrides(None, &json!({ "maxRetries": typed })), "done");
        assert_eq!((dsh.plan_of("local").policy.max_retries, dsh.active.edited_keys().len()), (in_force, edits));
    }
}

#[test]
fn a_save_keeps_the_edits_of_other_keys_levels_and_profiles() {
    let mut dsh = Dsh::new(json!({}), json!({}));
    dsh.save_overrides(None, &json!({ "maxRetries": "4", "maxConcurrent": "2" }));
    // Another profile, whose config differs, shares the state file.
    dsh.active.config = json!({ "providers": { "local": { "maxRetries": 1 } } });
    dsh.save_overrides(Some("org/m.1"), &json!({ "maxRetries": "5" }));
    dsh.active.config = json!({});
    let keys = ["maxRetries", "maxConcurrent", "models.org/m.1.maxRetries"].map(|key| format!("providers.local.{key}"));
    assert_eq!(dsh.active.edited_keys(), keys);
}

#[test]
fn a_bad_or_stale_save_stores_nothing() {
    let mut dsh = Dsh::new(json!({}), json!({ "providers": { "local": { "maxRetries": 3 } } }));
    assert_eq!(dsh.save_overrides(Some("m"), &json!({ "maxRetries": "1", "maxWaitMs": "soon" })), "invalid");
    let stale = json!({ "kind": "saveOverrides", "provider": "local", "values": { "maxRetries": 4 }, "seen": null });
    assert_eq!(dsh.act(stale)["kind"], "conflict");
    assert_eq!(dsh.active.edited_keys(), [""; 0]);
}

#[test]
fn persist_writes_the_providers_policy_and_skips_one_that_only_diagnoses() {
    let cases = [
        (json!({ "providers": { "local": { "maxRetries": 4, "models": { "m": { "maxRetries": 1 } } } } }), json!(4)),
        (json!({ "providers": { "local": { "recover": false } } }), json!(null)),
        (json!({ "recover": false, "providers": { "local": { "recover": true } } }), json!(50)),
    ];
    for (config, written) in cases {
        let mut dsh = Dsh::new(json!({}), config);
        assert_eq!(dsh.act(json!({ "kind": "persist" }))["kind"], "done");
        assert_eq!(dsh.active.dsh.provider("local").unwrap().user["retryPolicy"]["maxRetries"], written);
    }
}

#[test]
fn a_timer_fix_changes_the_level_that_set_the_timer() {
    let local = json!({ "undiciTimeoutMs": 1000, "models": { "m": { "undiciTimeoutMs": 2000 } } });
    let mut dsh = Dsh::new(json!({}), json!({ "providers": { "local": local } }));
    let node_ms =
        |dsh: &Dsh| ["m", "other"].map(|id| dsh.active.settings().0.for_route(&route("local", id)).timers.node);
    let changes = [Change::new(Scope::Medic, "undiciTimeoutMs", Some(2000_u64), 9000_u64)];
    dsh.act(json!({ "kind": "applyFix", "fix": { "id": "f", "provider": "local", "model": "m", "changes": changes } }));
    assert_eq!(node_ms(&dsh), [Some(9000), Some(1000)]);
    dsh.act(json!({ "kind": "undoFix", "id": "f" }));
    assert_eq!(node_ms(&dsh), [Some(2000), Some(1000)]);
}
