//! The fixtures are one turn as dsh 0.1.0, 0.1.5 and 0.2.1 logged it, without its prompts: a 429, a cut reply, a 402.

use std::fs;
use std::io::Read;

use medic_core::record::Outcome;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

const REAL: [&str; 3] = [
    include_str!("fixtures/format-0.jsonl"),
    include_str!("fixtures/format-3.jsonl"),
    include_str!("fixtures/format-4.jsonl"),
];
const HEADER: &str = "{\"type\":\"session\",\"version\":4,\"id\":\"s\"}\n";

fn frames(text: &str) -> Vec<u8> {
    text.split_inclusive('\n').flat_map(|line| zstd::encode_all(line.as_bytes(), 1).unwrap()).collect()
}

fn read_with(reader: &mut Reader, bytes: impl AsRef<[u8]>) -> Result<Log, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    reader.read(file.path())
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Log, Error> {
    read_with(&mut Reader::default(), bytes)
}

fn lines(events: &[(&str, u64, Value)]) -> String {
    let line = |(seq, (name, time, data)): (usize, &(&str, u64, Value))| {
        json!({ "type": name, "seq": seq, "time": time, "data": data }).to_string() + "\n"
    };
    events.iter().enumerate().map(line).collect()
}

fn log_of(events: &[(&str, u64, Value)]) -> Log {
    read(HEADER.to_owned() + &lines(events)).unwrap()
}

fn lost(message: &str) -> Value {
    json!({ "reason": { "kind": "error", "error": { "code": "X", "message": message } } })
}

fn faults(log: &Log) -> Vec<String> {
    let words = |fault: &Fault| match fault {
        Fault::Request(failure) => failure.message.clone(),
        other => format!("{other:?}"),
    };
    log.attempts.iter().filter_map(|call| call.fault.as_ref()).map(words).collect()
}

#[test]
fn reads_each_format_plain_and_compressed() {
    for (text, bytes) in REAL.iter().flat_map(|text| [(text, text.as_bytes().to_vec()), (text, frames(text))]) {
        let log = read(bytes).unwrap();
        let expected =
            [r#"429: {"message":"Rate limit reached"}"#, "terminated", r#"402: {"message":"Insufficient Balance"}"#];
        assert_eq!(faults(&log), expected, "{text}");
        let places: Vec<_> =
            log.attempts.iter().map(|it| (it.turn, it.attempt, it.first_content_ms.is_some())).collect();
        assert_eq!(places, [(1, 1, false), (1, 2, true), (1, 3, false)]);
        assert!(matches!(log.attempts[1].after_failure, Some(AfterFailure::Retry { retry: 2, of: Some(2), .. })));
        assert_eq!(log.attempts[2].after_failure, Some(AfterFailure::TurnFailed));
        let config = RequestConfig { provider: "local".into(), model: "test-model".into(), max_tokens: Some(4096) };
        assert_eq!(*log.attempts[0].config, config);
        assert!(matches!(
            log.troubled_turns[..],
            [TroubledTurnEnd { outcome: Outcome::Lost, last_failure: 2, waited_ms: 50.., .. }]
        ));
        assert!(log.read_error.is_none());
    }
}

#[test]
fn a_log_saved_again_by_another_tool_reads_the_same() {
    for text in REAL {
        let resaved = |line: &str| {
            let mut value: Value = serde_json::from_str(line).unwrap();
            value.sort_all_objects();
            format!("{value:#}").replace('\n', "") + "\n"
        };
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let forms: [Vec<u8>; 4] = [
            format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into(),
            text.trim_end().into(),
            text.lines().map(resaved).collect::<String>().into(),
            utf16,
        ];
        let expected = read(text).unwrap();
        for log in forms.map(|bytes| read(bytes).unwrap()) {
            assert_eq!(
                (&log.attempts, &log.troubled_turns, log.read_error.is_none()),
                (&expected.attempts, &expected.troubled_turns, true)
            );
        }
    }
}

#[test]
fn a_log_cut_at_any_byte_gives_the_failures_before_the_cut() {
    let (all, mut reader) = (faults(&read(REAL[2]).unwrap()), Reader::default());
    for bytes in [REAL[2].as_bytes().to_vec(), frames(REAL[2])] {
        let mut most = 0;
        for cut in 0..=bytes.len() {
            match read_with(&mut reader, &bytes[..cut]) {
                Err(error) => assert!(matches!(error, Error::Empty) && most == 0, "at {cut}: {error}"),
                Ok(log) => {
                    assert!(log.read_error.is_none() && all.starts_with(&faults(&log)), "at {cut}: {log:?}");
                    assert!(log.attempts.len() >= most, "at {cut}");
                    most = log.attempts.len();
                }
            }
        }
        assert_eq!(most, all.len());
    }
}

#[test]
fn damage_is_reported_and_the_rest_is_kept() {
    let log = read([frames(REAL[0]), vec![7; 64]].concat()).unwrap();
    assert!(matches!((log.attempts.len(), log.read_error), (3, Some(Error::Io(_)))));
    let log = read(REAL[0].replacen('\n', "\noops\n", 1)).unwrap();
    assert!(matches!((log.attempts.len(), log.read_error), (3, Some(Error::BadLines(1)))));
}

#[test]
fn an_unknown_format_is_named() {
    for version in ["1", "5", "\"4\""] {
        let error = read(frames(&REAL[2].replacen("\"version\":4", &format!("\"version\":{version}"), 1))).unwrap_err();
        assert!(matches!(error, Error::UnknownFormat(found) if found == version));
    }
    assert!(matches!(read("{\"version\":4}\n"), Err(Error::NotALog)));
}

#[test]
fn silence_runs_from_the_last_output_in_either_layout() {
    let finish = json!({ "type": "finish", "reason": { "kind": "error", "failure": { "message": "terminated" } } });
    let step = ("step/start", 1000, json!({ "step": 1 }));
    let packed = r#"{"type":"text-chunks","seq0":1,"time0":3000,"data":{"dt":[500,1500]}}"#;
    let ending = lines(&[("assistant/chunk", 305_000, json!({ "chunk": finish }))]);
    let old = read(format!("{HEADER}{}{packed}\n{ending}", lines(std::slice::from_ref(&step)))).unwrap();
    let stream = json!([{ "time0": 3000, "dt": [500, 1500] }, { "time": 305_000, "chunk": finish }]);
    let new = log_of(&[step, ("assistant/attempt", 305_000, json!({ "stream": stream }))]);
    for LoggedAttempt { first_content_ms, last_silence_ms, total_ms, .. } in [&old.attempts[0], &new.attempts[0]] {
        assert_eq!((*first_content_ms, *last_silence_ms, *total_ms), (Some(2000), 300_000, Some(304_000)));
    }
}

#[test]
fn a_hold_is_a_wait_but_no_failure_and_a_wait_counts_as_long_as_it_lasted() {
    let retry = |key| json!({ "policyKey": key, "retry": 1, "delayMs": 60_000, "failure": { "message": key } });
    let log = log_of(&[
        ("llm/retry", 100, retry("medic:hold:1")),
        ("llm/retry-started", 400, json!({})),
        ("llm/retry", 500, retry("medic:1")),
        ("turn/end", 520, json!({ "reason": { "kind": "aborted", "reason": { "kind": "user" } } })),
    ]);
    assert_eq!(faults(&log), ["medic:1"]);
    assert_eq!(
        log.troubled_turns,
        [TroubledTurnEnd { at_ms: 520, outcome: Outcome::Cancelled, waited_ms: 320, last_failure: 0 }]
    );
}

#[test]
fn a_fork_leaves_its_parents_failures_to_the_parent() {
    let events = |marker| {
        lines(&[
            ("request/context", 1, json!({ "provider": "p" })),
            ("turn/end", 2, lost("the parent's")),
            ("session/end-seed", 3, marker),
            ("turn/end", 4, lost("its own")),
            ("session/end-seed", 5, json!({})),
        ])
    };
    let forks = [
        r#"{"type":"session","version":0,"seedLength":2}"#.to_owned() + "\n" + &events(json!({})),
        r#"{"type":"session","version":4,"isSeeded":true}"#.to_owned() + "\n" + &events(json!({ "inherited": true })),
    ];
    for fork in forks {
        let log = read(&fork).unwrap();
        assert_eq!(
            (faults(&log), log.troubled_turns.len(), &*log.attempts[0].config.provider),
            (vec!["its own".into()], 1, "p")
        );
        assert!(read(fork.split_inclusive('\n').take(3).collect::<String>()).unwrap().attempts.is_empty());
    }
}

#[test]
fn finds_hidden_failures_but_not_text_that_only_looks_like_one() {
    let call = |id, name| ("tool/call", 1, json!({ "callId": id, "name": name }));
    let result = |id, text: &str, code| {
        let message = json!({ "source": { "callId": id }, "content": [{ "text": text }] });
        ("tool/result", 2, json!({ "message": message, "error": { "code": code } }))
    };
    let reply = |text: &str, kind| {
        let stream = json!([{ "time0": 1, "texts": [text] }, { "chunk": { "reason": { "kind": kind } } }]);
        ("assistant/message", 3, json!({ "stream": stream }))
    };
    let log = log_of(&[
        call("a", "bash"),
        call("b", "read"),
        call("c", "grep"),
        result("a", "out\n[timed out after 200ms]\n[killed by signal: SIGTERM]", ""),
        result("a", "pruned\n[timed out after 200ms]", ""),
        result("b", "[timed out after 5ms]", ""),
        result("c", "Error: tool call timed out after 30000ms", "TOOL_TIMEOUT"),
        reply(REAL[2], "stop"),
        reply("long", "max-tokens"),
        ("compaction/end", 4, json!({ "error": "This operation was aborted" })),
        ("compaction/end", 5, json!({ "error": "no summary" })),
    ]);
    let expected = [
        r#"ToolTimeout { tool: "bash", limit_ms: Some(200) }"#,
        r#"ToolTimeout { tool: "grep", limit_ms: Some(30000) }"#,
        "MaxTokens",
        r#"Compaction("no summary")"#,
    ];
    assert_eq!(faults(&log), expected);
}

#[test]
fn finds_a_persistent_shells_timeout_in_the_nested_blocks_of_older_formats() {
    let content =
        json!([{ "type": "tool-result", "content": [{ "text": "Your command timed out after 30 seconds" }] }]);
    let log = log_of(&[
        ("tool/call", 1, json!({ "callId": "a", "name": "bash" })),
        ("tool/result", 2, json!({ "message": { "source": { "callId": "a" }, "content": content } })),
    ]);
    assert_eq!(faults(&log), [r#"ToolTimeout { tool: "bash", limit_ms: Some(30000) }"#]);
}

#[test]
fn a_huge_line_and_deep_json_cost_only_themselves() {
    let huge = zstd::encode_all(std::io::repeat(b'x').take(20 * MAX_LINE_BYTES as u64), 1).unwrap();
    let deep = format!("\n{{\"data\":{}\n", "[".repeat(10_000));
    let long = lines(&[("turn/end", 1, lost(&"长".repeat(MAX_MESSAGE_BYTES)))]);
    let mut reader = Reader::default();
    let log = read_with(&mut reader, [frames(HEADER), huge, frames(&deep), frames(&long)].concat()).unwrap();
    assert!(matches!(log.read_error, Some(Error::BadLines(2))));
    assert_eq!(faults(&log), ["长".repeat(MAX_MESSAGE_BYTES / 3)]);
    assert!(reader.line.capacity() <= 2 * MAX_LINE_BYTES);
}

#[test]
fn bombs_stop_at_the_limits() {
    let failures = zstd::encode_all(lines(&[("turn/end", 1, lost(&"x".repeat(16_000)))]).as_bytes(), 1).unwrap();
    let log = read([frames(HEADER), failures.repeat(3000)].concat()).unwrap();
    assert!(matches!(log.read_error, Some(Error::TooLarge)) && log.attempts.len() * 16_000 < MAX_KEPT_BYTES);

    let filler = zstd::encode_all(std::io::repeat(b'x').take(MAX_LOG_BYTES / 64), 1).unwrap();
    assert!(matches!(read([frames(HEADER), filler.repeat(65)].concat()).unwrap().read_error, Some(Error::TooLarge)));

    let mut greedy = zstd::Encoder::new(Vec::new(), 1).unwrap();
    greedy.window_log(27).unwrap();
    std::io::copy(&mut HEADER.as_bytes(), &mut greedy).unwrap();
    assert!(matches!(read(greedy.finish().unwrap()), Err(Error::Io(_))));
}

#[test]
fn lists_the_newest_format_of_each_session_and_follows_subagents() {
    let home = tempfile::tempdir().unwrap();
    let sessions = [
        ("a/root/session.jsonl.zstd", json!({ "id": "stale" })),
        ("a/root/session.v4.jsonl", json!({ "id": "root" })),
        ("a/fork/session.jsonl", json!({ "id": "fork", "parentSession": "root" })),
        ("b/child/session.jsonl", json!({ "id": "child", "parentSession": "root", "origin": "subagent" })),
        ("b/moved/copy.jsonl", json!({ "id": "grandchild", "parentSession": "child", "origin": "subagent" })),
        ("b/loop/session.jsonl", json!({ "id": "loop", "parentSession": "loop", "origin": "subagent" })),
    ];
    for (name, mut header) in sessions {
        (header["type"], header["version"]) = (json!("session"), json!(4));
        let path = home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, header.to_string()).unwrap();
    }
    let catalog = Catalog::of(home.path());
    assert_eq!(catalog.files.len(), 5);
    let root_of = |folder| {
        let file = catalog.files.iter().find(|file| file.folder_name() == folder).unwrap();
        catalog.root_of(file, Reader::default().header(&file.path).unwrap()).1
    };
    assert_eq!(["moved", "fork", "loop"].map(|folder| root_of(folder).id), ["root", "fork", "loop"]);
    let subagents = |folder| catalog.subagents_of(&root_of(folder)).into_iter().map(|(_, id)| id).collect::<Vec<_>>();
    assert_eq!((subagents("root"), subagents("loop").len()), (vec!["child".to_owned(), "grandchild".into()], 0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mangled_log_never_yields_nonsense(
        format in 0..REAL.len(),
        order in prop::collection::vec(any::<prop::sample::Index>(), 0..60),
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), 0..8usize, r#"["{}\[\],:\n-]|[0-9]{1,22}|\\u001b\[2J|\PC{0,4}"#), 0..12),
        compress in any::<bool>(),
    ) {
        let rows: Vec<_> = REAL[format].split_inclusive('\n').collect();
        let text = order.iter().fold(rows[0].to_owned(), |text, index| text + rows[index.index(rows.len())]);
        let mut bytes = if compress { frames(&text) } else { text.into_bytes() };
        for (index, length, new) in edits {
            let at = index.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), new.bytes());
        }
        if let Ok(log) = read(bytes) {
            prop_assert!(log.troubled_turns.is_sorted_by(|a, b| a.last_failure < b.last_failure));
            prop_assert!(log.troubled_turns.iter().all(|turn| matches!(log.attempts[turn.last_failure].fault, Some(Fault::Request(_) | Fault::MaxTokens))));
            let mut names = log.attempts.iter().flat_map(|call| [&call.config.provider, &call.config.model]).chain([&log.header.id]);
            prop_assert!(names.all(|name| !name.contains(char::is_control)));
        }
    }
}
