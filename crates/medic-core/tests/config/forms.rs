//! A form does what it shows, and reports what it did.

use medic_core::config::change::{Rejection, WriteError, finish, plan};
use serde_json::{Value, json};

use crate::dsh::Dsh;

/// The replies of a provider's policy form, the general form, and those of a provider and a model.
fn save_in_each_form(values: &Value) -> [Value; 4] {
    [
        json!({ "kind": "savePolicy", "provider": "local", "policy": values, "seen": null }),
        json!({ "kind": "saveSettings", "values": values, "seen": Dsh::new(json!({}), Value::Null).active.settings().0 }),
        json!({ "kind": "saveOverrides", "provider": "local", "values": values, "seen": null }),
        json!({ "kind": "saveOverrides", "provider": "local", "model": "m", "values": values, "seen": null }),
    ]
    .map(|action| Dsh::new(json!({}), Value::Null).act(action))
}

#[test]
fn every_form_refuses_what_would_not_do_as_shown() {
    let cases = [
        (json!({ "retryableCodes": ["TIMEOUT", "429, 500"] }), "Use RATE_LIMIT for 429. Use SERVER for 500."),
        (json!({ "retryableCodes": "http_500" }), "Use SERVER for HTTP_500."),
        (json!({ "maxDelayMs": 200 }), "at least the first delay (1 s). Lower that too."),
        (json!({ "maxDelayMs": 200, "initialDelayMs": null }), "at least the first delay (1 s). Lower that too."),
    ];
    for (values, ending) in cases {
        for reply in save_in_each_form(&values) {
            assert!(reply["problems"][0]["message"]["en"].as_str().is_some_and(|it| it.ends_with(ending)), "{reply}");
        }
    }
    let good = json!({ "retryableCodes": "HTTP_408, MY_PLUGIN", "maxDelayMs": 200, "initialDelayMs": 100 });
    assert_eq!(save_in_each_form(&good).map(|reply| reply["kind"].clone()), ["done"; 4]);
}

#[test]
fn a_disabled_field_does_not_block_a_save() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    let reply = dsh.save_settings(&json!({ "mode": "always", "maxRetries": "many", "retryableCodes": ["429"] }));
    assert_eq!((&reply["kind"], dsh.active.edited_keys()), (&json!("done"), vec!["mode".into()]));
}

#[test]
fn an_error_after_the_write_is_no_failure() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    let action = json!({ "kind": "savePolicy", "provider": "local", "policy": {}, "seen": null });
    let job = plan(&mut dsh.active, &serde_json::from_value(action).unwrap());
    let errors = [WriteError { ns: "llm-pi-ai".into(), code: None, message: "a listener threw".into() }];
    assert!(finish(&mut dsh.active, &job, &errors).is_err());
    dsh.write(&job);
    assert!(finish(&mut dsh.active, &job, &errors).is_ok());
}

#[test]
fn a_write_that_fails_in_part_says_what_was_written() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    dsh.read_only = "llm-pi-ai";
    let outcome = dsh.carry_out(json!({ "kind": "persist" }));
    assert!(
        matches!(&outcome, Err(Rejection::Refused(why)) if why.en.ends_with("It did write llm-deepseek.")),
        "{outcome:?}"
    );
}
