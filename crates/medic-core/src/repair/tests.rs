use serde_json::Value;

use super::*;

type Request = (&'static str, &'static str);

const CHAT: Request = (
    "http://localhost/v1/chat/completions",
    r#"{"model":"m","messages":[{"role":"developer","content":"Be brief."},
{"role":"user","content":[{"type":"text","text":"KEEP one"},{"type":"image_url","image_url":{"url":"data:AAAA"}}]},
{"role":"assistant","content":""},{"role":"tool","tool_call_id":"x","content":"cut \ud83d"},
{"role":"assistant","content":null,"reasoning_content":"hm","tool_calls":[
{"id":"a","type":"function","function":{"name":"grep","arguments":"{\"pat"}},
{"id":"b","type":"function","function":{"name":"grep","arguments":"{}"}}]},
{"role":"tool","tool_call_id":"a","content":"ok"},{"role":"user","content":"KEEP two \ud83d\ude00 \\ud83d"}],
"stream":true,"stream_options":{"include_usage":true},"store":false,"max_tokens":32768,"reasoning_effort":"medium",
"user":"KEEP id","tools":[{"type":"function","function":{"name":"KEEP_tool","strict":false,
"parameters":{"properties":{"pattern":{"description":"KEEP property","maxLength":9}}}}}]}"#,
);
const RESPONSES: Request = (
    "http://localhost/v1/responses",
    r#"{"model":"m","input":[{"role":"developer","content":"Be brief."},
{"role":"user","content":[{"type":"input_text","text":"KEEP one"}]},
{"type":"reasoning","id":"rs_1","encrypted_content":"abc","summary":[]},
{"type":"function_call","id":"fc_1","call_id":"a","name":"grep","arguments":""},
{"type":"function_call_output","call_id":"x","output":[{"type":"input_image","image_url":"data:AAAA"}]}],
"store":false,"max_output_tokens":32768,"reasoning":{"effort":"xhigh","summary":"auto"},
"include":["reasoning.encrypted_content"],"tools":[{"type":"function","name":"KEEP_tool","parameters":{}}]}"#,
);
const ANTHROPIC: Request = (
    "http://localhost/v1/messages?beta=true",
    r#"{"model":"m","max_tokens":32768,"thinking":{"type":"enabled","budget_tokens":16000},"messages":[
{"role":"user","content":[{"type":"text","text":"KEEP one","cache_control":{"type":"ephemeral"}}]},
{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"foreign"},{"type":"text","text":""},
{"type":"tool_use","id":"a","name":"grep","input":{"cache_control":"KEEP argument"}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"x","content":[{"type":"image","source":{"data":"AAAA"}}]},
{"type":"text","text":"KEEP two"}]}],"metadata":{"user_id":"KEEP id"},"dsh_plugin_packages":["KEEP plugin"],
"tools":[{"name":"KEEP_tool","input_schema":{"properties":{"n":{"minimum":1}}}}]}"#,
);

fn read((url, body): Request, error: &str) -> Suggestions {
    suggest(&RefusedRequest { url, body, error, served_body: None })
}

fn indicated(request: Request, error: &str) -> Vec<Edit> {
    read(request, error).indicated.into_iter().map(|suggestion| suggestion.edit).collect()
}

#[test]
fn an_error_points_at_what_it_names() {
    let cases = [
        (
            CHAT,
            r#"{"error":{"message":"up: {\"message\":\"bad variant `developer`\"}"}}"#,
            "the role `system` in place of `developer`",
        ),
        (
            CHAT,
            "[{'loc': ('body', 'store'), 'input': {'stream_options': {}, 'role': 'developer'}}]",
            "no `store` field",
        ),
        (CHAT, r#"{"detail":[{"loc":["body","store"],"input":{"strict":1,"image_url":2}}]}"#, "no `store` field"),
        (CHAT, "不支持参数stream_options", "no `stream_options` field"),
        (CHAT, "tools[0].function.strict is unknown", "no `strict` field"),
        (CHAT, "思考强度无效，请使用 low、high 或 max。", "`reasoning_effort` set to `low`"),
        (CHAT, "Send 'max_completion_tokens', not 'max_tokens'", "the output limit named `max_completion_tokens`"),
        (CHAT, "400 max_tokens must be <= 8192", "an output limit of 8192"),
        (CHAT, "max_tokens 的取值范围是 [1, 16384]", "an output limit of 16384"),
        (CHAT, r#"500 {"code":"1210","message":"max_tokens 过大"}"#, "an output limit of 16384"),
        (CHAT, "max_tokens is too large", "an output limit of 16384"),
        (CHAT, "reasoning_content has to be passed back", "empty reasoning where it was missing"),
        (CHAT, "messages[4].reasoning_content: extra field", "no earlier reasoning"),
        (CHAT, "该模型不支持图片", "a note in place of each image"),
        (CHAT, "could not decode the image", "a note in place of each refused image"),
        (CHAT, "role 'user' can't come after role 'tool'", "an assistant message after tool results"),
        (CHAT, "can't build the grammar", "simpler tool schemas"),
        (CHAT, "lone surrogate at column 900", "broken Unicode characters replaced"),
        (RESPONSES, "Unknown parameter: max_output_tokens", "no `max_output_tokens` field"),
        (RESPONSES, "'xhigh' is invalid. Use 'low' or 'high'.", "`reasoning.effort` set to `high`"),
        (RESPONSES, "Unknown parameter: 'reasoning.summary'", "no `reasoning.summary` field"),
        (ANTHROPIC, "messages.1.content.0: bad `signature` in `thinking`", "no reasoning whose signature was refused"),
        (ANTHROPIC, "messages.0.content.0.cache_control: not permitted", "no `cache_control` field"),
        (ANTHROPIC, "text blocks must be non-empty", "no empty messages"),
        (ANTHROPIC, "metadata.user_id and dsh_plugin_packages are refused", ""),
        (CHAT, "invalid parameter", ""),
        (CHAT, "Rate limit: lower max_tokens to 6000", ""),
        (CHAT, "request (50000 tokens) exceeds the context size (40960 tokens)", ""),
    ];
    for (request, error, expected) in cases {
        let wordings: Vec<_> = indicated(request, error).iter().map(|edit| edit.wording().en).collect();
        assert_eq!(wordings.join(" and "), expected, "{error}");
    }
}

#[test]
fn the_output_limit_fits_a_stated_window() {
    let cases = [
        ("Maximum context length is 40960 tokens. You requested 44768 tokens (12000 in, 32768 out)", Some(28928)),
        ("max_tokens too large: 32768. The context length is 40960 and you have 12000 input tokens", Some(28928)),
        ("input length and max_tokens exceed context limit: 12000 + 32768 > 40960", Some(28928)),
        ("context length is 40960. You requested 32768 output tokens and have at least 8193 input tokens", Some(16352)),
        ("input length and max_tokens exceed context limit: 40000 + 32768 > 40960", None),
    ];
    for (error, expected) in cases {
        let edits = indicated(CHAT, error);
        assert_eq!(apply(CHAT.0, CHAT.1, &edits).and_then(|body| output_limit(&body)), expected, "{error}");
        assert_eq!(read(CHAT, error).is_proven_by_numbers, expected.is_some());
        assert_eq!(apply(CHAT.0, &CHAT.1.replace("KEEP one", &"word ".repeat(50_000)), &edits), None);
    }
}

#[test]
fn later_images_and_signatures_stay() {
    let edits = indicated(ANTHROPIC, "corrupt image, bad signature");
    assert_eq!(edits.len(), 2);
    assert_eq!(apply(ANTHROPIC.0, &ANTHROPIC.1.replace("foreign", "own").replace("AAAA", "BBBB"), &edits), None);
}

#[test]
fn any_edits_keep_the_users_words_and_tools_and_settle_at_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for request @ (url, body) in [CHAT, RESPONSES, ANTHROPIC] {
        let mut all: Vec<_> = read(request, "").experiments.into_iter().map(|suggestion| suggestion.edit).collect();
        all.extend(indicated(request, "context limit: 12000 + 32768 > 40960"));
        all.extend([Edit::RaiseOutputLimit(50_000), Edit::DropAllImages]);
        all.push(Edit::LeaveOut(["tools", "user", "metadata", "messages.content.text"].map(String::from).into()));
        for _ in 0..300 {
            random.shuffle(&mut all);
            let edits = &all[..random.usize(1..=all.len())];
            let Some(once) = apply(url, body, edits) else { continue };
            assert_eq!(once.matches("KEEP").count(), body.matches("KEEP").count(), "{edits:?}");
            assert!(serde_json::from_str::<Value>(&once.replace(r"cut \ud83d", "")).is_ok(), "{once}");
            assert_eq!(apply(url, &once, edits), None, "{edits:?}");
        }
    }
}

#[test]
fn unreadable_input_gives_nothing() {
    let deep = format!(r#"{{"messages":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for body in ["", "{", "[]", &deep] {
        assert_eq!(
            suggest(&RefusedRequest { url: CHAT.0, body, error: "store", served_body: None }),
            Suggestions::default()
        );
    }
    assert_eq!(indicated(CHAT, &"{[思".repeat(200_000)), []);
}

#[test]
fn mends_leave_each_call_with_one_result() {
    for request @ (url, body) in [CHAT, RESPONSES, ANTHROPIC] {
        let edits = indicated(request, "a tool call has no matching result");
        assert_eq!(edits, [Edit::SupplyToolResults, Edit::DropOrphanResults]);
        let replaced = apply(url, body, &edits).unwrap();
        assert_eq!(replaced.matches("No result was recorded").count(), 1, "{replaced}");
        assert!(!replaced.contains(r#"_id":"x""#), "{replaced}");
    }
}

#[test]
fn a_model_that_always_thinks_gets_the_lowest_listed_effort() {
    let body = r#"{"messages":[ {"role":"user", "content":"\u4f60"} ],"thinking":{"type":"disabled"}}"#;
    let edits = indicated((CHAT.0, body), "无法关闭思考，可选 low、high 或 max");
    let expected = body.replace(r#""disabled"}"#, r#""enabled"},"reasoning_effort":"low""#);
    assert_eq!(apply(CHAT.0, body, &edits), Some(expected));
}

#[test]
fn the_thinking_budget_stays_below_a_lowered_limit() {
    let capped = apply(ANTHROPIC.0, ANTHROPIC.1, &[Edit::CapOutputLimit(8192)]).unwrap();
    assert!(capped.contains(r#""max_tokens":8192,"thinking":{"type":"enabled","budget_tokens":4096}"#));
}

#[test]
fn an_edit_is_doubtful_if_the_route_served_what_it_changes() {
    let served_body = Some(r#"{"messages":[],"store":false}"#);
    let experiments = suggest(&RefusedRequest { url: CHAT.0, body: CHAT.1, error: "", served_body }).experiments;
    let doubtful: Vec<_> = experiments.into_iter().filter(|tried| tried.is_doubtful).map(|tried| tried.edit).collect();
    assert_eq!(doubtful, [Edit::LeaveOut(vec!["store".into()])]);
}

#[test]
fn a_content_check_gets_no_experiments() {
    assert_eq!(read(CHAT, "The image breaks our content policy"), Suggestions::default());
}
