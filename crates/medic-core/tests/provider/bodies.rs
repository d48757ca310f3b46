//! The provider's own words, out of every envelope.

use std::time::{Duration, Instant};

use medic_core::cause::Cause;
use medic_core::diagnose::provider::{MAX_MESSAGE_BYTES, embedded_error};

use crate::{rule_match, rule_match_with};

#[test]
fn message_and_code_come_out_of_every_envelope() {
    let cases = [
        (r#"{"error":{"message":"No.","type":"vague_type","code":"exact"}}"#, "No.", Some("exact")),
        (r#"{"error":{"message":"No.","type":"exact","code":"invalid_request_error"}}"#, "No.", Some("exact")),
        (r#"{"error":"No."}"#, "No.", None),
        (r#"{"code":30001,"message":"No.","data":null}"#, "No.", Some("30001")),
        (r#"[{"error":{"code":400,"message":"No.","errors":[{"message":"No."}],"status":"BAD"}}]"#, "No.", Some("BAD")),
        (r#"{"detail":"No."}"#, "No.", None),
        (r#"{"base_resp":{"status_code":1008,"status_msg":"No."}}"#, "No.", Some("1008")),
        (r#"{"error":{"message":"No. (1026)","type":"some_error"}}"#, "No. (1026)", Some("1026")),
        (
            r#"{"error":{"message":"Failed","metadata":{"raw":"{\"error\":{\"message\":\"No.\"}}"}}}"#,
            "Failed: No.",
            None,
        ),
        (r#"{"error":{"message":"litellm.Error: {\"message\":\"No.\"} Group=a"}}"#, "litellm.Error: No. Group=a", None),
        (r#"data: {"type":"response.failed","response":{"error":{"code":"x","message":"No."}}}"#, "No.", Some("x")),
        ("event: error\r\ndata: {\"error\":{\"type\":\"x\",\"message\":\"No.\"}}\r\n\r\n", "No.", Some("x")),
        ("event: error\ndata: No.\n\n", "No.", None),
        (r#"error: {"code":500,"message":"No."}"#, "No.", None),
        ("\u{feff}{\r\n \"error\": {\r\n  \"message\": \"No.\"\r\n }\r\n}", "No.", None),
        (r#"{"error":{"code":"x","message":"Cut sho"#, "Cut sho", Some("x")),
        ("<html><title>No &amp; no</title><script>a<b</script><h1>No &amp; no</h1><p>nginx</p>", "No & no nginx", None),
        ("No.", "No.", None),
    ];
    for (body, message, code) in cases {
        let found = rule_match(400, body);
        assert_eq!((found.message.as_str(), found.code.as_deref()), (message, code), "{body}");
    }
}

#[test]
fn a_status_may_lead_a_one_line_message() {
    let cases = [
        (r#"429 {"error":{"message":"No."}}"#, Cause::RateLimit, "No."),
        ("402: No.", Cause::BalanceExhausted, "No."),
        ("401 No.", Cause::Auth, "No."),
        ("Error code: 403 - {'error': {'message': 'No.', 'param': None}}", Cause::Permission, "No."),
        ("502 status code (no body)", Cause::UpstreamUnavailable, ""),
        ("4290 things", Cause::Unknown, "4290 things"),
    ];
    for (line, cause, message) in cases {
        let found = rule_match_with(None, &[], line);
        assert_eq!((found.cause, found.message.as_str()), (cause, message), "{line}");
    }
}

#[test]
fn an_echoed_prompt_is_neither_kept_nor_classified() {
    let bodies = [
        r#"{"detail":[{"msg":"Wrong","input":{"message":"PROMPT"}}],"body":"PROMPT"}"#,
        r#"{"message":"[{'loc': ('body', 0), 'msg': 'Wrong', 'input': {'content': 'PROMPT'}}]"}"#,
        r#"{"message":"Wrong [type=string_type, input_value='PROMPT {\"message\":\"PROMPT\"}', input_type=str]"}"#,
        r#"{"message":"Wrong message {'role': 'user', 'content': 'PROMPT'}"}"#,
        r#"{"error":{"message":"Wrong","failed_generation":"PROMPT","metadata":{"flagged_input":"PROMPT"}}}"#,
        r#"{"error":{"message":"Wrong input at pos 12: PROMPT"}}"#,
        r#"{"choices":[{"message":{"role":"assistant","content":"PROMPT"}}],"error":"Wrong"}"#,
        "data: {\"choices\":[{\"delta\":{\"content\":\"PROMPT\"}}]}\n\ndata: {\"error\":\"Wrong\"}\n\n",
    ];
    for body in bodies {
        let found = rule_match(422, &body.replace("PROMPT", "my secret is out of memory"));
        assert!(found.message.starts_with("Wrong") && !found.message.contains("secret"), "{}", found.message);
        assert_eq!(found.cause, Cause::InvalidRequest, "{body}");
    }
}

#[test]
fn huge_and_deep_bodies_are_cut_off_in_bounded_time() {
    // Quadratic work on any of these would take minutes.
    const PATIENCE: Duration = Duration::from_secs(5);
    let units =
        ["[", "{\"error\":", "<", "<script>", "model ", "1 ", "1s", "retry 2027-01-01 ", "\\u", "\n", "余", "{'"];
    for unit in units {
        for lead in ["", "<html>", "{\"error\":\"", "data: "] {
            let body = format!("{lead}{}", unit.repeat(1024 * 1024 / unit.len()));
            let start = Instant::now();
            embedded_error(&body);
            assert!(rule_match(500, &body).message.len() <= MAX_MESSAGE_BYTES);
            assert!(start.elapsed() < PATIENCE, "{lead}{unit}: {:?}", start.elapsed());
        }
    }
}
