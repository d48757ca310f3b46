use std::fs;

use medic_core::cause::Cause;
use medic_core::record::Outcome;
use serde_json::json;

use crate::rig::{BROKE, Home, THROTTLED, finished, lost};

#[test]
fn shows_the_latest_conversation_that_failed_with_its_subagents() {
    let home = Home::new();
    home.log("session-aaaaaaaa-1", None, &[finished(10, &[THROTTLED, THROTTLED]), lost(20, &[BROKE])]);
    home.log("child", Some("session-aaaaaaaa-1"), &[]);
    home.log("grandchild", Some("child"), &[lost(60, &["terminated"])]);
    home.log("session-failed-earlier", None, &[lost(30, &[BROKE]), finished(80, &[])]);
    home.log("session-never-failed", None, &[finished(90, &[])]);
    insta::assert_snapshot!(home.run(&["why"]).stdout);
    assert!(home.run(&["why", "-n", "1"]).stdout.ends_with("Older verdicts: 2. Add --keep 3 to see them.\n"));
    assert_eq!(home.run(&["why", "child", "--json"]).column("session"), json!(["grandchild"]));
}

#[test]
fn a_lost_turn_comes_before_the_next_days_recovered_failures() {
    let home = Home::new();
    home.log("dead", None, &[lost(10, &[BROKE]), finished(20, &[THROTTLED])]);
    home.log("recovered", None, &[finished(3600, &[THROTTLED])]);
    let ran = home.run(&["why", "--json"]);
    assert_eq!((ran.column("session"), ran.column("ended")), (json!(["dead", "dead"]), json!(["lost", "finished"])));
    assert_eq!(home.run(&["why", "dead", "--json"]).column("ended"), json!(["finished", "lost"]));
    home.record("watched", 1, 30, Cause::Dns, Outcome::Lost);
    assert_eq!(home.run(&["why", "--json"]).column("session"), json!(["watched"]));
    home.log("two-days-on", None, &[finished(2 * 86_400, &[THROTTLED])]);
    assert_eq!(home.run(&["why", "--json"]).column("session"), json!(["two-days-on"]));
}

#[test]
fn a_conversation_is_named_by_an_id_prefix_a_file_or_a_folder() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let file = home.log("session-abc1", None, &[lost(10, &[BROKE])]);
    home.log("child", Some("session-abc1"), &[lost(5, &[THROTTLED])]);
    home.log("session-abc2", None, &[lost(20, &["terminated"])]);
    let paths: Vec<_> = file.ancestors().map(|path| path.to_str().unwrap()).collect();
    let both = json!(["balance-exhausted", "rate-limit"]);
    for name in ["abc1", "ABC1", "session-abc1", "session=session-abc1"] {
        assert_eq!(home.run(&["why", name, "--json"]).column("cause"), both, "{name}");
    }
    for (index, path) in paths[..5].iter().enumerate() {
        let expected = if index < 2 { both.clone() } else { json!(["server-closed"]) };
        assert_eq!(elsewhere.run(&["why", path, "--json"]).column("cause"), expected, "{path}");
    }
    let copy = elsewhere.write("attachment.txt", fs::read(&file).unwrap());
    assert_eq!(elsewhere.run(&["why", copy.to_str().unwrap(), "--json"]).column("cause"), json!(["balance-exhausted"]));

    for (name, problem) in
        [("abc", "2 sessions, such as session-abc1, session-abc2"), ("zzz", "Looked in HOME/sessions")]
    {
        let ran = home.run(&["why", name]);
        assert!(ran.code == Some(1) && ran.stderr.contains(problem), "{}", ran.stderr);
    }
}

#[test]
fn history_speaks_for_the_turns_that_it_watched_and_logs_for_the_rest() {
    let home = Home::new();
    let file = home.log("s", None, &[lost(10, &[BROKE]), lost(20, &["Connection error."])]);
    home.record("s", 2, 21, Cause::Dns, Outcome::Lost);
    let ran = home.run(&["why", "--json"]);
    assert_eq!(
        (ran.column("cause"), ran.column("source")),
        (json!(["dns", "balance-exhausted"]), json!(["history", "log"]))
    );
    fs::remove_file(file).unwrap();
    for args in [&["why", "--json"][..], &["why", "s", "--json"]] {
        assert_eq!(home.run(args).column("cause"), json!(["dns"]));
    }
}

#[test]
fn logs_answer_alone_when_history_is_corrupt() {
    let home = Home::new();
    home.log("s", None, &[lost(10, &[BROKE])]);
    let history = home.write("medic/history.db", "not a database, ".repeat(100));
    let ran = home.run(&["why", "--json"]);
    assert_eq!((ran.column("cause"), ran.stderr.lines().count()), (json!(["balance-exhausted"]), 1));
    assert_eq!(fs::read_to_string(history).unwrap(), "not a database, ".repeat(100));
}

#[test]
fn an_unknown_format_is_named_and_never_passes_for_a_clean_record() {
    let home = Home::new();
    home.log("s", None, &[lost(10, &[BROKE])]);
    home.write("sessions/--work--/s/session.v5.jsonl", "{\"type\":\"session\",\"version\":5}\n");
    for args in [&["why"][..], &["why", "s"], &["report"]] {
        let ran = home.run(args);
        assert!(ran.code == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("format 5"), "{}", ran.stderr);
    }
}

#[test]
fn five_silent_minutes_point_at_nodes_timer() {
    let home = Home::new();
    let file = home.log("s", None, &[lost(0, &["Request timed out."])]);
    assert_eq!(home.run(&["why", "--json"]).column("cause"), json!(["sdk-timeout"]));
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("1767225601000", "1767225901000")).unwrap();
    assert_eq!(home.run(&["why", "--json"]).column("cause"), json!(["node-headers-timeout"]));
}

#[test]
fn no_key_or_escape_code_from_a_log_is_printed() {
    let home = Home::new();
    let error = "401 \u{1b}]0;title\u{7}\u{1b}[2Jbad key sk-abcdefghijklmnopqr, open-sesame, 0a1b2c3d4e5f6a7b8c9d0e1f";
    let file = home.log("s", None, &[lost(0, &[error])]);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("acme", "ac\\u001b[2J\\u009b2Jme")).unwrap();
    for args in [&["why"][..], &["why", "--json"], &["report", "--since=all"], &["report", "--since=all", "--json"]] {
        // With colour on, nothing downstream strips a code.
        let shown =
            home.finish(home.command(args).env("ACME_API_KEY", "open-sesame").env("CLICOLOR_FORCE", "1"), b"").stdout;
        assert!(shown.contains("acme"), "{shown}");
        for secret in ["abcdefgh", "sesame", "0a1b2c", "2J", "title"] {
            assert!(!shown.contains(secret), "{shown}");
        }
    }
}
