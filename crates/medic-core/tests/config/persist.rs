use medic_core::config::change::{Action, plan};
use medic_core::config::policy::Source;
use serde_json::{Value, json};

use crate::dsh::Dsh;

fn own() -> Value {
    json!({ "retryPolicy": { "mode": "normal", "maxRetries": 2 } })
}

fn persist(dsh: &mut Dsh) -> Value {
    dsh.act(json!({ "kind": "persist" }))
}

fn retries(dsh: &Dsh) -> [Option<u64>; 2] {
    [dsh.local(), &dsh.user["llm-deepseek"]].map(|section| section["retryPolicy"]["maxRetries"].as_u64())
}

#[test]
fn each_strategy_writes_once_and_removal_restores_the_file() {
    let cases = [("fill", 2, Source::User), ("boost", 50, Source::Boosted), ("force", 50, Source::Medic)];
    for (strategy, expected, source) in cases {
        let mut dsh = Dsh::new(own(), json!({ "strategy": strategy }));
        let before = dsh.user.clone();
        persist(&mut dsh);
        assert_eq!(retries(&dsh), [Some(expected), Some(50)], "{strategy}");
        let sources = ["deepseek-official", "local"].map(|id| dsh.plan_of(id).source);
        assert_eq!(sources, [Source::Medic, source]);

        let (writes, saved) = (dsh.writes, dsh.active.saved.clone());
        persist(&mut dsh);
        assert_eq!((dsh.writes, &dsh.active.saved), (writes, &saved));

        dsh.act(json!({ "kind": "unpersist" }));
        assert_eq!((&dsh.user, dsh.active.can_unpersist()), (&before, false));
    }
}

#[test]
fn what_we_wrote_follows_our_settings() {
    let mut dsh = Dsh::new(own(), json!({ "strategy": "force" }));
    persist(&mut dsh);
    dsh.active.config = json!({ "maxRetries": 7 });
    persist(&mut dsh);
    assert_eq!((dsh.local(), retries(&dsh)[1]), (&own(), Some(7)));
}

#[test]
fn a_policy_edited_or_removed_by_hand_is_left_alone_for_good() {
    for edit in [json!({ "mode": "normal", "maxRetries": 1 }), Value::Null] {
        let mut dsh = Dsh::new(own(), json!({ "strategy": "force" }));
        persist(&mut dsh);
        dsh.hand_edit("retryPolicy", edit.clone());
        let reply = dsh.act(json!({ "kind": "keepPersisted" }));
        assert!(reply["message"]["en"].as_str().unwrap().ends_with("Left as you set it: local."));
        dsh.act(json!({ "kind": "unpersist" }));
        assert_eq!((&dsh.local()["retryPolicy"], retries(&dsh)[1]), (&edit, None));
    }
}

#[test]
fn saving_our_policy_unchanged_makes_it_the_users() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    persist(&mut dsh);
    dsh.act(json!({ "kind": "savePolicy", "provider": "local", "policy": {}, "seen": dsh.local()["retryPolicy"] }));
    dsh.act(json!({ "kind": "unpersist" }));
    assert_eq!((dsh.plan_of("local").source, retries(&dsh)), (Source::User, [Some(50), None]));
}

#[test]
fn restoring_a_provider_brings_back_the_policy_that_ours_replaced() {
    let mut dsh = Dsh::new(own(), json!({ "strategy": "force" }));
    persist(&mut dsh);
    dsh.act(json!({ "kind": "restorePolicy", "provider": "local", "seen": dsh.local()["retryPolicy"] }));
    persist(&mut dsh);
    assert_eq!(dsh.local(), &own());
}

#[test]
fn a_refused_write_is_tried_again_and_not_taken_for_a_hand_edit() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    dsh.read_only = "llm-pi-ai";
    assert_eq!((&persist(&mut dsh)["kind"], retries(&dsh)), (&json!("refused"), [None, Some(50)]));
    dsh.read_only = "";
    persist(&mut dsh);
    assert_eq!(retries(&dsh), [Some(50), Some(50)]);
}

#[test]
fn a_policy_is_still_ours_if_the_process_died_just_after_writing_it() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    let job = plan(&mut dsh.active, &Action::Persist);
    dsh.write(&job);
    assert_eq!(dsh.plan_of("local").source, Source::Medic);
}

#[test]
fn what_we_wrote_to_one_settings_file_says_nothing_of_another() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    persist(&mut dsh);
    dsh.active.dsh.files.settings = Some("another profile".into());
    assert_eq!(dsh.plan_of("local").source, Source::User);
}

#[test]
fn removal_turns_persist_off_and_nothing_is_written_without_recover() {
    let mut dsh = Dsh::new(json!({}), json!({ "persist": true }));
    assert!(dsh.active.persists());
    dsh.act(json!({ "kind": "unpersist" }));
    assert!(!dsh.active.persists());

    let mut dsh = Dsh::new(json!({}), json!({ "persist": true, "recover": false }));
    assert_eq!((dsh.active.persists(), &persist(&mut dsh)["kind"], dsh.writes), (false, &json!("refused"), 0));
}

#[test]
fn a_restored_default_is_written_again_only_on_request() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    persist(&mut dsh);
    dsh.act(json!({ "kind": "restorePolicy", "provider": "local", "seen": dsh.local()["retryPolicy"] }));
    dsh.act(json!({ "kind": "keepPersisted" }));
    assert_eq!(retries(&dsh)[0], None);
    persist(&mut dsh);
    assert_eq!((retries(&dsh)[0], dsh.plan_of("local").source), (Some(50), Source::Medic));
}
