//! Errors under a 2xx status.

use medic_core::diagnose::provider::embedded_error;
use serde_json::json;

const CHUNK: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n";

#[test]
fn an_error_is_found_wherever_the_tail_begins() {
    let errors = [
        r#"data: {"choices":[],"error":{"code":502,"message":"No."}}"#,
        r#"data:{"choices":[{"error":{"message":"No."}}]}"#,
        r#"data: {"type":"response.failed","response":{"error":{"message":"No."}}}"#,
        r#"data: {"code":"Throttling","message":"No."}"#,
        r#"data: {"base_resp":{"status_code":1008,"status_msg":"No."}}"#,
        r#"error: {"code":500,"message":"No."}"#,
        r#"{"error":"No."}"#,
        "event: error\ndata: No.",
    ];
    for error in errors {
        for cut in 0..=CHUNK.len() {
            let tail = format!("{}{error}\r\n\r\ndata: [DONE]\n\n", &CHUNK[cut..]);
            assert_eq!(embedded_error(&tail), Some(error), "{tail}");
        }
    }
}

#[test]
fn a_whole_body_may_be_the_error() {
    let bodies = [
        "{\n  \"error\": {\n    \"message\": \"No.\"\n  }\n}",
        r#"[{"error":{"code":429}}]"#,
        r#"{"code":500,"msg":"No.","success":false}"#,
        r#"{"error":{"message":"Cut sho"#,
        "<!DOCTYPE html>\n<html><body>Welcome</body></html>",
        "the end of a long page</p>\n</body></html>",
    ];
    for body in bodies {
        assert_eq!(embedded_error(&format!("\u{feff}{body}\n")), Some(body));
    }
}

#[test]
fn healthy_events_are_no_error() {
    let events = [
        r#"{"type":"response.completed","response":{"error":null,"status":"completed"}}"#,
        r#"{"choices":[],"error":null}"#,
        r#"{"choices":[],"error":{"code":0,"message":""}}"#,
        r#"{"code":0,"message":"Success","choices":[]}"#,
        r#"{"base_resp":{"status_code":0,"status_msg":""}}"#,
        r#"{"type":"message_start","message":{"role":"assistant","content":[]}}"#,
        r#"{"type":"response.output_item.done","item":{"type":"mcp_call","error":"tool failed"}}"#,
        r#"{"content":[{"type":"tool_use","input":{"error":"a field of the tool"}}]}"#,
    ];
    for event in events {
        assert_eq!(embedded_error(event), None);
        assert_eq!(embedded_error(&format!("{CHUNK}data: {event}\n\n")), None);
    }
}

#[test]
fn model_output_is_no_error_wherever_the_tail_begins() {
    let outputs = [
        "error: it broke\nevent: error\ndata: {\"error\":{\"message\":\"No.\"}}\n\n",
        "error: {'message': 'No.'} {'error': 'No.'}",
        "<!DOCTYPE html>\n<html><body>502 Bad Gateway</body></html>",
        "{\"error\":\"No.\"} {",
    ];
    for output in outputs {
        let chunk = json!({"choices": [{"delta": {"content": output}}]});
        for body in [format!("data: {chunk}\n\n"), format!("data: {chunk}\n\n{CHUNK}"), format!("{chunk:#}")] {
            for cut in 0..body.len() {
                assert_eq!(embedded_error(&body[cut..]), None, "{}", &body[cut..]);
            }
        }
    }
}
