use std::fs::{self, File};
use std::path::Path;
use std::time::UNIX_EPOCH;

use medic_core::cause::Cause;
use medic_core::record::Outcome;
use serde_json::{Value, json};

use crate::rig::{BROKE, Home, THROTTLED, event, finished, lost};

/// Adds members to a log's header, and events to its end.
fn amend(log: &Path, members: &Value, events: &[Value]) {
    let mut lines: Vec<Value> = fs::read_to_string(log).unwrap().lines().map(|it| it.parse().unwrap()).collect();
    lines[0].as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    let lines: Vec<_> = lines.iter().chain(events).map(Value::to_string).collect();
    fs::write(log, lines.join("\n") + "\n").unwrap();
}

fn title(text: &str) -> Value {
    event("session/title", 0, &json!({ "title": text }))
}

#[test]
fn lists_unfinished_conversations_first_in_the_users_zone_and_language() {
    let home = Home::new();
    let log = home.log("session-lost", None, &[lost(60, &[THROTTLED, BROKE])]);
    amend(&log, &json!({ "cwd": "/home/me/my app" }), &[title("first words"), title("Port the parser")]);
    let log = home.log("session-web", None, &[lost(0, &[BROKE])]);
    amend(&log, &json!({ "cwd": "/home/me/site", "agentPreset": "standard" }), &[]);
    home.log("session-resumed", None, &[lost(0, &[THROTTLED]), finished(600, &[])]);
    home.log("session-unused", None, &[]);
    let list = |lang| {
        let mut command = home.command(&["tasks", "--since=2026-01-01", "--lang", lang]);
        home.finish(command.env("TZ", "CST-8").env("SHELL", "/bin/sh"), b"").stdout
    };
    insta::assert_snapshot!(list("en") + "\n" + &list("zh"));
}

#[test]
fn tells_each_way_that_a_turn_ends() {
    let cases = [
        (Some(json!({ "kind": "completed" })), "finished"),
        (Some(json!({ "kind": "max-tokens" })), "cut-off"),
        (Some(json!({ "kind": "aborted", "reason": { "kind": "user" } })), "stopped"),
        (Some(json!({ "kind": "aborted", "reason": { "kind": "disposed" } })), "interrupted"),
        (Some(json!({ "kind": "interrupted" })), "interrupted"),
        (None, "open"),
    ];
    for (reason, expected) in cases {
        let home = Home::new();
        let end = reason.map(|reason| event("turn/end", 2, &json!({ "reason": reason })));
        let events: Vec<_> = [event("turn/start", 1, &json!({ "turn": 1 }))].into_iter().chain(end).collect();
        amend(&home.log("s", None, &[]), &json!({}), &events);
        assert_eq!(home.run(&["tasks", "--since=all", "--json"]).column("ended"), json!([expected]));
    }
}

#[test]
fn subagents_count_toward_their_conversation_even_when_its_own_log_is_old() {
    let home = Home::new();
    let root = home.log("root", None, &[finished(0, &[BROKE])]);
    File::options().write(true).open(root).unwrap().set_modified(UNIX_EPOCH).unwrap();
    home.log("child", Some("root"), &[finished(3600, &[THROTTLED])]);
    home.log("grandchild", Some("child"), &[lost(3700, &["terminated"])]);
    home.log("too-old", None, &[lost(0, &[BROKE])]);
    let ran = home.run(&["tasks", "--since=2026-01-01T00:30Z", "--json"]);
    let row = ["session", "ended", "cause", "lostMs", "subagents"].map(|key| ran.column(key));
    assert_eq!(json!(row), json!([["root"], ["finished"], ["server-closed"], [3000], [2]]));
}

#[test]
fn history_corrects_the_cause_and_the_end() {
    let home = Home::new();
    home.log("offline", None, &[lost(20, &["Connection error."])]);
    home.record("offline", 1, 21, Cause::Dns, Outcome::Lost);
    home.log("unfinished", None, &[finished(10, &[])]);
    home.record("unfinished", 1, 11, Cause::ServerClosed, Outcome::Lost);
    let ran = home.run(&["tasks", "--since=all", "--json"]);
    assert_eq!((ran.column("cause"), ran.column("ended")), (json!(["dns", "server-closed"]), json!(["lost", "lost"])));
}

#[test]
fn no_key_or_escape_code_from_a_title_or_a_folder_is_printed() {
    let home = Home::new();
    let hostile = title("Use\u{1b}[2J\nsk-abcdefghijklmnopqr");
    amend(&home.log("s", None, &[lost(0, &[BROKE])]), &json!({ "cwd": "/work\u{9b}2J" }), &[hostile]);
    for args in [&["tasks", "--since=all"][..], &["tasks", "--since=all", "--json"]] {
        let shown = home.finish(home.command(args).env("CLICOLOR_FORCE", "1"), b"").stdout;
        assert!(shown.contains("Use [redacted]") && shown.contains("/work") && !shown.contains("2J"), "{shown}");
    }
}

#[test]
fn an_empty_period_is_no_error() {
    let ran = Home::new().run(&["tasks"]);
    assert!(ran.code == Some(0) && ran.stdout.starts_with("No conversations are on record since"), "{}", ran.stdout);
}
