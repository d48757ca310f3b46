use medic_core::cause::Cause;
use medic_core::record::Outcome;
use serde_json::json;

use crate::rig::{BROKE, Home, THROTTLED, event, finished, lost};

/// Six troubled turns, of which the plugin watched the last.
fn troubled() -> Home {
    let home = Home::new();
    home.log("a", None, &[finished(0, &[THROTTLED]), lost(10, &[THROTTLED, THROTTLED]), lost(20, &["terminated"])]);
    home.log("b", None, &[finished(0, &[]), lost(10, &[THROTTLED]), lost(20, &[BROKE]), lost(90_000, &[BROKE])]);
    home.record("b", 4, 90_001, Cause::BalanceExhausted, Outcome::Lost);
    home
}

#[test]
fn counts_each_failure_once_and_ranks_the_changes() {
    let home = troubled();
    for lang in ["en", "zh"] {
        let ran = home.finish(&mut home.command(&["report", "--since", "all", "--lang", lang]), b"");
        insta::assert_snapshot!(format!("table_{lang}"), ran.stdout);
    }
    let route = &home.run(&["report", "--since", "all", "--json"]).json()[0]["routes"][0];
    let figures =
        ["calls", "failures", "turnsLost", "turnsSaved", "waitedMs", "lostMs"].map(|key| route[key].as_u64().unwrap());
    assert_eq!(figures, [9, 7, 5, 1, 11_000, 17_000]);
    assert_eq!(route["firstContentMs"], json!({ "p50": 250, "p95": 250, "p99": 250 }));
}

#[test]
fn a_logged_turn_that_ended_on_the_output_cap_is_lost() {
    let home = Home::new();
    let events = [
        json!({ "type": "session", "version": 4, "id": "a" }),
        event("turn/start", 0, &json!({ "turn": 1 })),
        event("step/start", 0, &json!({ "step": 1 })),
        event("assistant/message", 9, &json!({ "stream": [{ "chunk": { "reason": { "kind": "max-tokens" } } }] })),
        event("turn/end", 9, &json!({ "reason": { "kind": "max-tokens" } })),
    ];
    home.write("sessions/--work--/a/session.v4.jsonl", events.map(|event| event.to_string() + "\n").concat());
    let report = &home.run(&["report", "--since", "all", "--json"]).json()[0];
    assert_eq!(["turnsLost", "turnsSaved", "lostMs"].map(|key| &report["routes"][0][key]), [1, 0, 0]);
    assert_eq!(report["changes"][0]["cause"], "output-cap");
}

#[test]
fn since_leaves_out_what_came_before() {
    let report = &troubled().run(&["report", "--since", "2026-01-02", "--json"]).json()[0];
    assert_eq!(
        report["routes"][0]["causes"],
        json!([{ "cause": "balance-exhausted", "failures": 1, "turnsLost": 1, "turnsSaved": 0, "lostMs": 9000 }])
    );
}

#[test]
fn markdown_names_no_provider_or_path() {
    let markdown = troubled().run(&["report", "--since", "all", "--markdown"]).stdout;
    assert!(markdown.contains("| `provider-1/big` | balance-exhausted |") && markdown.contains("Top up"), "{markdown}");
    for private in ["acme", "models/", "/home/ada", "HOME", "Insufficient"] {
        assert!(!markdown.contains(private), "{markdown}");
    }
}
