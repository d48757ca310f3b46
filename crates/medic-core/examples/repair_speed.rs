//! Times repairs on a 4 MB request: `cargo run --release --example repair_speed`.
#![allow(clippy::print_stdout)]

use std::time::Instant;

use medic_core::repair::{Edit, apply};
use serde_json::json;

fn main() {
    let output = "let name = \"value\"; // a line of a file\n".repeat(45);
    let mut messages = vec![json!({"role": "developer", "content": "Be brief."})];
    for id in (0..2000).map(|index| format!("call_{index}")) {
        let call = json!({"id": id, "type": "function", "function": {"name": "read", "arguments": "{}"}});
        messages.push(json!({"role": "assistant", "reasoning_content": "Read it.", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output}));
    }
    let body = json!({"model": "m", "messages": messages, "store": false, "max_tokens": 32768}).to_string();
    let edits = [
        Edit::UseSystemRole,
        Edit::LeaveOut(vec!["store".into(), "cache_control".into()]),
        Edit::CapOutputLimit(8192),
        Edit::DropReasoning,
        Edit::ReplaceLoneSurrogates,
        Edit::SupplyToolResults,
    ];
    for edits in [&edits[..1], &edits] {
        let times = (0..20).map(|_| {
            let start = Instant::now();
            assert!(apply("http://localhost/v1/chat/completions", &body, edits).is_some());
            start.elapsed()
        });
        let mut times: Vec<_> = times.collect();
        times.sort();
        println!("{} bytes, {} edits: median {:?}", body.len(), edits.len(), times[times.len() / 2]);
    }
}
