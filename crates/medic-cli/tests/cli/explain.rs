use medic_core::cause::Cause;
use serde_json::json;

use crate::rig::{BROKE, Home};

#[test]
fn reads_a_file_words_or_standard_input_in_any_unicode_encoding() {
    let (home, text) = (Home::new(), "HTTP/2 403\r\n\r\n{\"error\":\"余额不足\"}");
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = home.write("reply.txt", &utf16);
    let expected = home.pipe(&["explain", "--json"], text.as_bytes()).json();
    assert_eq!(expected[0]["cause"], "balance-exhausted");
    assert_eq!(home.pipe(&["explain", "-", "--json"], &utf16).json(), expected);
    assert_eq!(home.run(&["explain", file.to_str().unwrap(), "--json"]).json(), expected);
    assert_eq!(home.run(&["explain", text, "--json"]).json(), expected);
    assert_eq!(home.run(&["explain", "Request", "timed", "out.", "--json"]).column("cause"), json!(["sdk-timeout"]));
}

#[test]
fn prints_a_block() {
    let ran = Home::new().run(&["explain", "HTTP/2 429\nretry-after: 7\n\nToo many requests"]);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn explains_every_cause_by_its_id() {
    let home = Home::new();
    for id in Cause::ALL.iter().map(|cause| cause.id()) {
        assert_eq!(home.run(&["explain", &format!("[{}]", id.to_uppercase()), "--json"]).column("cause"), json!([id]));
    }
}

#[test]
fn a_block_of_the_plugin_outranks_dshs_line() {
    let text =
        "medic: session=session-ccc41e50 turn 1 attempt 1 [dns]\n  next: stop\ndsh: TRANSPORT: Connection error.";
    assert_eq!(Home::new().run(&["explain", text, "--json"]).column("cause"), json!(["dns"]));
}

#[test]
fn a_paste_in_the_wrong_place_is_not_echoed_with_its_key() {
    let paste = "401 bad key sk-abcdefghijklmnopqr";
    for args in [&[paste][..], &["why", paste]] {
        assert!(Home::new().run(args).stderr.contains("401 bad key [redacted]"));
    }
}

#[test]
fn a_slip_is_pointed_out_rather_than_diagnosed() {
    let home = Home::new();
    let log = home.log("s", None, &[]);
    let cases = [
        ("idle-wachdog", &b""[..], 2, "Did you mean idle-watchdog?"),
        ("missing.txt", b"", 1, "missing.txt can't be read"),
        (log.to_str().unwrap(), b"", 1, "dsh-medic why"),
        ("-", b" \n", 2, "nothing to explain"),
        ("-", b"\x1f\x8b\x08\0\0", 1, "not text"),
    ];
    for (arg, input, code, problem) in cases {
        let ran = home.pipe(&["explain", arg], input);
        assert!(ran.code == Some(code) && ran.stderr.contains(problem), "{arg}: {}", ran.stderr);
    }
}

#[test]
fn huge_input_is_cut_at_the_limit() {
    let ran = Home::new().pipe(&["explain", "--json"], format!("{BROKE}\n{}", "x".repeat(20 << 20)).as_bytes());
    assert_eq!(ran.column("cause"), json!(["balance-exhausted"]));
    assert!(ran.stderr.contains("first 4 MiB"));
}

#[test]
fn the_users_own_rules_apply() {
    let home = Home::new();
    let patch = "- id: other\n  disabled: !!js process.platform === 'win32'\n- id: medic\n  config:\n    rules:\n      - { match: gremlins, cause: gpu-fault }\n";
    home.write("profiles/web/cordis.patch.yml", patch);
    assert_eq!(home.run(&["explain", "500 gremlins", "--json"]).column("cause"), json!(["gpu-fault"]));
}

#[test]
fn rules_made_in_the_web_ui_apply() {
    let home = Home::new();
    let edit = json!({ "path": ["rules"], "value": [{ "match": "gremlins", "cause": "auth" }], "against": null });
    home.write("medic/state.json", json!({ "version": 1, "edits": [edit] }).to_string());
    assert_eq!(home.run(&["explain", "500 gremlins", "--json"]).column("cause"), json!(["auth"]));
}
