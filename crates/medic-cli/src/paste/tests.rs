use medic_core::cause::Cause;
use medic_core::diagnose::Context;
use medic_core::redact::Redactor;
use medic_core::verdict::Verdict;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const BODY: &str = r#"{"error":{"message":"Rate limit reached for requests","type":"requests"}}"#;
const METER: &str = "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current\n                                 Dload  Upload   Total   Spent    Left  Speed\n\r  0     0    0     0    0     0      0      0 --:--:-- --:--:-- --:--:--     0";
const VERBOSE: &str = r#"*   Trying 127.0.0.1:7890...
> CONNECT api.example.com:443 HTTP/1.1
> Host: api.example.com:443
>
< HTTP/1.1 200 OK
<
*  SSL certificate verify ok.
> POST /v1/chat/completions?key=plain-words HTTP/2
> Host: api.example.com
> Authorization: Bearer open-sesame
>
} [20 bytes data]
< HTTP/2 401
< content-type: application/json
<
{ [60 bytes data]
{"error":{"message":"Invalid API key open-sesame or plain-words"}}* Connection #0 to host 127.0.0.1 left intact
"#;

fn verdict(text: &str) -> Option<Verdict> {
    diagnose(text, &Context::default(), &Redactor::default())
}

fn response() -> String {
    format!("HTTP/1.1 429 Too Many Requests\nRetry-After: 7\nServer: nginx\n\n{BODY}")
}

/// What people do to any text on its way here.
fn handled(text: &str) -> [String; 6] {
    let each_line = |prefix: &str| text.lines().map(|line| [prefix, line, "\n"].concat()).collect::<String>();
    [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("Is my balance too low?\n\n{text}\n\nOr is the server overloaded?"),
        format!("I get this:\n```\n{text}\n```\nIs the context too long?"),
        each_line("    "),
        each_line("> "),
    ]
}

#[test]
fn preambles_and_header_case_change_nothing() {
    let plain = response();
    let expected = verdict(&plain).unwrap();
    assert_eq!((expected.cause, expected.wait_ms), (Cause::RateLimit, Some(7000)));
    let forms = [
        format!("HTTP/1.1 100 Continue\r\n\r\n{plain}"),
        format!("HTTP/1.0 200 Connection established\nProxy-Agent: x\n\n{plain}"),
        format!("HTTP/1.1 307 Temporary Redirect\nLocation: /v1\n\n{plain}"),
        format!("{METER}{plain}"),
        format!("The reply was: {plain}me@box:~$ "),
        plain.replace("Retry-After", "RETRY-AFTER").replace("Server", "\x1b[1mserver\x1b[0m"),
        plain.replace("HTTP/1.1 429 Too Many Requests", "HTTP/2 429 "),
        plain.replace("\n\n", "\n"),
        plain.replace('\n', "\n\n"),
    ];
    for text in forms {
        assert_eq!(verdict(&text).as_ref(), Some(&expected), "{text}");
    }
}

#[test]
fn each_kind_of_paste_gets_its_cause_however_it_was_handled() {
    let html =
        "<html>\n<head><title>504 Gateway Time-out</title></head>\n\n<body><center>nginx</center></body>\n</html>";
    let event = r#"data: {"choices":[{"delta":{"content":"Insufficient Balance"}}]}"#;
    let cases = [
        (response(), Some(Cause::RateLimit)),
        (VERBOSE.into(), Some(Cause::Auth)),
        (BODY.into(), Some(Cause::RateLimit)),
        ("{\n  \"error\": {\n    \"message\": \"余额不足\"\n  }\n}".into(), Some(Cause::BalanceExhausted)),
        ("Error code: 401 - {'error': {'message': 'no'}}".into(), Some(Cause::Auth)),
        (html.into(), Some(Cause::GatewayTimeout)),
        (html.replace("</html>", ""), Some(Cause::GatewayTimeout)),
        ("proxy error: Failed to read connection".into(), Some(Cause::RouterReload)),
        (format!("HTTP/2 200\n\ndata: {BODY}me@box:~$"), Some(Cause::RateLimit)),
        ("HTTP/2 200\n\n<!DOCTYPE html>\n<html><title>Console</title></html>".into(), Some(Cause::WrongEndpoint)),
        ("HTTP/1.1 502 Bad Gateway\nContent-Length: 0\n".into(), Some(Cause::UpstreamUnavailable)),
        ("HTTP/1.1 404 Not Found\n\n404 page not found".into(), Some(Cause::WrongEndpoint)),
        ("HTTP/1.1 407 Proxy Authentication Required\n".into(), Some(Cause::Proxy)),
        ("curl: (56) CONNECT tunnel failed, response 502".into(), Some(Cause::Proxy)),
        ("curl: (6) Could not resolve host: api.example.com".into(), Some(Cause::Dns)),
        ("curl: (22) The requested URL returned error: 401".into(), Some(Cause::Auth)),
        ("dsh: QUOTA: 402: {\"message\":\"Insufficient Balance\"}".into(), Some(Cause::BalanceExhausted)),
        ("dsh: TRANSPORT: terminated".into(), Some(Cause::ServerClosed)),
        ("dsh: NO_ADAPTER: nothing serves this route".into(), Some(Cause::RouteConfig)),
        ("This turn failedConnection error.TRANSPORT".into(), Some(Cause::ServerUnreachable)),
        ("本轮运行失败\nterminated\nTRANSPORT".into(), Some(Cause::ServerClosed)),
        ("Failure reason: Request timed out.".into(), Some(Cause::SdkTimeout)),
        (
            r#"{"type":"turn/end","seq":9,"time":1,"data":{"reason":{"kind":"error","error":{"code":"QUEUE_FULL"}}}}"#
                .into(),
            Some(Cause::GateQueue),
        ),
        (format!("HTTP/2 200\n\n{event}\n\ndata: {BODY}"), Some(Cause::RateLimit)),
        (format!("HTTP/2 200\n\n{event}"), Some(Cause::StreamTruncated)),
        (r#"{"choices":[{"finish_reason": "length"}]}"#.into(), Some(Cause::OutputCap)),
        (format!("HTTP/2 200\n\n{event}\n\ndata: [DONE]"), None),
        (r#"{"choices":[{"message":{"content":"rate limit"},"finish_reason":"stop"}]}"#.into(), None),
    ];
    for (text, cause) in cases {
        let expected = verdict(&text);
        assert_eq!(expected.as_ref().map(|it| it.cause), cause, "{text}");
        for form in handled(&text) {
            assert_eq!(verdict(&form), expected, "{form}");
        }
    }
}

#[test]
fn a_bare_line_is_found_among_other_words() {
    let cases = [
        ("Hello,\nConnection error.\nAny ideas?", Cause::ServerUnreachable),
        ("TypeError: fetch failed {\n  cause: Error: connect ECONNREFUSED 127.0.0.1:8080\n}", Cause::ServerUnreachable),
        ("pi-ai stream idle timeout after 300000ms", Cause::IdleWatchdog),
        (
            "$ curl https://x.example/v1 \\\n -d '{\"model\":\n\"overloaded\"}'\n{\"error\":\"余额不足\"}",
            Cause::BalanceExhausted,
        ),
        ("What a nice day", Cause::Unknown),
    ];
    for (text, cause) in cases {
        assert_eq!(verdict(text).unwrap().cause, cause, "{text}");
    }
}

#[test]
fn the_keys_of_a_pasted_request_are_masked() {
    let command = "curl 'https://x.example/v1?key=plain-words' -H 'x-api-key: open-sesame'\n{\"error\":\"open-sesame, plain-words\"}";
    for text in [VERBOSE, command] {
        let shown = serde_json::to_string(&verdict(text)).unwrap();
        assert!(shown.contains("[redacted]") && !shown.contains("sesame") && !shown.contains("plain-words"), "{shown}");
    }
}

#[test]
fn a_token_in_a_pasted_path_is_masked_where_the_error_echoes_it() {
    let text = VERBOSE.replace("POST /v1", "POST /tulip/v1").replace("or plain-words", "for tulip");
    assert_eq!(verdict(&text).unwrap().quote.unwrap(), "Invalid API key [redacted] for [redacted]");
}

#[test]
fn the_hostname_of_a_verbose_request_is_evidence() {
    assert!(verdict(VERBOSE).unwrap().evidence.en.ends_with("; https://api.example.com"));
}

#[test]
fn deep_json_and_endless_headers_still_get_a_verdict() {
    let headers: String = (0..10_000).map(|n| ["x-", &n.to_string(), ": y\n"].concat()).collect();
    let text = format!("HTTP/2 429\n{headers}\n{}", "{\"a\":[".repeat(10_000));
    assert_eq!(verdict(&text).unwrap().cause, Cause::RateLimit);
    assert!(exchange::read(&text).wire.headers.len() < 1000);
}

fn piece() -> impl Strategy<Value = String> {
    let fragments = [
        "HTTP/1.1 200 OK\n",
        "HTTP/2 429",
        "http/",
        "< ",
        "> ",
        "* ",
        "\n",
        "\r",
        "\n\n",
        "{\"error\":\"",
        "\"}",
        "{'",
        "<html>",
        "</html>",
        "data: ",
        "dsh: AUTH: ",
        "This turn failed",
        "TRANSPORT",
        "curl: (7) ",
        "curl -H 'a: ",
        "content-length: 2\n",
        "server: ",
        "Host: ",
        "\x1b[2J",
        "\x1b]0;x\x07",
        "\u{9b}1m",
        "\\u001b[2J",
        "\u{202e}",
        "余额",
        "\\",
        " 0 0 --:--:-- ",
        " sk-0a1b2c3d4e5f6a7b8c9d0e1f ",
    ];
    prop_oneof![4 => prop::sample::select(fragments.to_vec()).prop_map(String::from), 1 => ".{0,6}"]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_paste_gets_a_key_or_a_control_code_into_a_verdict(pieces in prop::collection::vec(piece(), 0..24)) {
        if let Some(Verdict { verdict, evidence, fix, quote, .. }) = verdict(&pieces.concat()) {
            let shown = [verdict.en, evidence.en, evidence.zh, fix.en, quote.unwrap_or_default()].concat();
            prop_assert!(!shown.contains(char::is_control) && !shown.contains('\u{202e}') && !shown.contains("4e5f6a7b"), "{shown}");
        }
    }
}
