use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::anonymizer::Anonymizer;
use crate::config::dsh::{DshSettings, Provider};
use crate::evidence::Wire;

fn request(url: &str, headers: &[(&str, &str)]) -> Redactor {
    let request_headers = headers.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
    Redactor::for_request(&Wire { url: url.into(), request_headers, ..Wire::default() })
}

#[test]
fn masks_the_requests_own_keys_whatever_their_shape() {
    let redactor = request(
        "https://gw.example/t0123456789abcdefghijklmn/v1?code=q0123456789abcdefghij",
        &[
            ("Authorization", "Bearer hunter2"),
            ("x-gateway-pass", "correct-horse-battery"),
            ("user-agent", "dsh/0.2.1-rc.2-abcdefghijk"),
        ],
    );
    assert_eq!(redactor.quote("bad key hunter2!"), "bad key [redacted]!");
    assert_eq!(redactor.quote("saw correct-horse-b..."), "saw [redacted]...");
    assert_eq!(
        redactor.quote("q0123456789abcdefghij, dsh/0.2.1-rc.2-abcdefghijk"),
        "[redacted], dsh/0.2.1-rc.2-abcdefghijk"
    );
    assert_eq!(
        redactor.url("https://me:pw@gw.example/t0123456789abcdefghijklmn/v1?code=x"),
        "https://gw.example/[redacted]/v1"
    );
}

#[test]
fn masks_keys_it_was_not_told_of() {
    let cases = [
        ("Incorrect API key provided: sk-proj-abcdefghijklmnop.", "Incorrect API key provided: [redacted]."),
        ("Authorization: Bearer abc123def456", "Authorization: Bearer [redacted]"),
        ("GET /v1?alt=sse&key=whatever failed", "GET /v1?alt=sse&key=[redacted] failed"),
        ("via http://me:secret@proxy:8080", "via http://[redacted]@proxy:8080"),
        (r#"{"api_key":"0a1b2c3d4e5f"}"#, r#"{"api_key":"[redacted]"}"#),
        ("密钥sk-abcdefghijklmnopqr无效", "密钥[redacted]无效"),
    ];
    for (text, expected) in cases {
        assert_eq!(Redactor::default().quote(text), expected);
    }
}

#[test]
fn leaves_ordinary_errors_alone() {
    for text in ["Missing bearer authentication in header", "max_tokens: 8192 is too large", "api key: invalid"] {
        assert_eq!(Redactor::default().quote(text), text);
    }
}

#[test]
fn a_key_split_by_control_codes_is_still_masked() {
    let redactor = request("", &[("x-api-key", "hunter2hunter2")]);
    assert_eq!(redactor.quote("hunter2\x1b[0m\u{200b}hunter2"), "[redacted]");
}

#[test]
fn quotes_are_one_bounded_line_without_terminal_codes() {
    assert_eq!(printable("\x1b[31mred\x1b]0;title\x07\r\n  next:\u{202e} \x1bc\u{9b}2J"), "red next: c");
    assert_eq!(Redactor::default().quote(&"长".repeat(100_000)).chars().count(), MAX_QUOTE_CHARS + 1);
}

#[test]
fn without_the_request_masks_known_and_random_words() {
    let redactor = Redactor::for_environment([("my_key".into(), " correct horse ".into())]);
    let cases = [
        ("bad key correct horse!", "bad key [redacted]!"),
        ("密钥team-9f8e7d6c5b4a39281706abcd无效", "密钥[redacted]无效"),
        ("key 3f2b1c4d-0000-4abc-9def-0123456789ab.", "key [redacted]."),
        (r#""no:\n9f8e7d6c5b4a39281706\uff1a9f8e7d6c5b4a39281706""#, r#""no:\n[redacted]\uff1a[redacted]""#),
        ("No credit left on house-style-4f9a77c1", "No credit left on [redacted]"),
        ("No credit left on QhTzWkLpXvNbRsYd", "No credit left on [redacted]"),
        ("No credit left on wJa7rXUtn3EMI/K7MD+bPx", "No credit left on [redacted]"),
        (
            "The key for gpt-4o-2024-08-06, team-blue-2024, is spent",
            "The key for gpt-4o-2024-08-06, [redacted], is spent",
        ),
        ("token hunter22 is spent", "token [redacted] is spent"),
        ("Cannot POST /abc/v1/chat/completions", "Cannot POST /[redacted]/v1/chat/completions"),
        ("at http://gw:80/v1/abc/messages.", "at http://gw:80/v1/[redacted]/messages."),
    ];
    for (text, expected) in cases {
        assert_eq!(redactor.mask(text), expected);
    }
}

#[test]
fn model_names_error_codes_and_times_stay_readable() {
    let cases = [
        "claude-sonnet-4-5-20250929 ModelNotReadyException at 1798897913864, context_length_exceeded",
        "Qwen/Qwen3-Coder-480B-A35B-Instruct, Meta-Llama-3.1-405B-Instruct, Mixtral-8x22B-v0.1, qwen3coder30b",
        "us.anthropic.claude-3-5-haiku-20241022-v1:0 or model our-finetune-v2-final",
        "ERR_HTTP2_STREAM_ERROR Http2StreamException InternalError.Algo.InvalidParameter",
        "try again in 23h59m59s, at 2026-01-02T03:04:05Z or after 300000ms",
        "see https://platform.openai.com/docs/guides/error-codes",
    ];
    for text in cases.into_iter().flat_map(|text| [text.into(), format!("This key is refused. {text}")]) {
        assert_eq!(Redactor::default().mask(&text), text);
    }
}

#[test]
fn a_url_keeps_only_the_well_known_parts_of_its_path() {
    let cases = [
        ("https://gw.example/abc/v1/chat/completions/", "https://gw.example/[redacted]/v1/chat/completions"),
        ("http://gw.example:81/api/paas/v4/x?a=b#c", "http://gw.example:81/api/paas/v4/[redacted]"),
        ("https://gw.example/v1beta/models/m:generateContent", "https://gw.example/v1beta/models/m:generateContent"),
        ("socks5://me:pw@proxy:1080", "socks5://proxy:1080"),
        ("/login?ticket=plain", "/login"),
        ("/?ticket=plain", "/"),
        ("//me:pw@gw.example/v1#plain", "//[redacted]/v1"),
    ];
    for (url, expected) in cases {
        assert_eq!(Redactor::default().url(url), expected);
    }
}

#[test]
fn echoes_of_a_paths_token_and_a_redirects_query_are_masked() {
    let headers = [("location".into(), "/login?ticket=sesame%20seeds".into())].into();
    let wire = Wire { url: "https://gw.example/ten/v1/messages".into(), headers, ..Wire::default() };
    let quote = Redactor::for_request(&wire).quote("no tenant ten for v1 messages, req_4f9a77c1; go to ?ticket=sesame");
    assert_eq!(quote, "no tenant [redacted] for v1 messages, req_4f9a77c1; go to ?ticket=[redacted]");
}

#[test]
fn a_public_line_names_no_host_or_provider() {
    let value = json!({ "baseURL": "http://gpubox/v1", "apiKeyEnv": "ACME_API_KEY" });
    let provider = Provider { id: "acme".into(), name: "Acme Labs".into(), value, ..Provider::default() };
    let anonymizer = Anonymizer::new(&DshSettings { providers: vec![provider], ..DshSettings::default() }, ["backup"]);
    let cases = [
        ("upstream tools.corp.example:5432 and Wiki.CORP failed.", "upstream [host]:5432 and [host] failed."),
        ("GPUbox, node-3:8000, getaddrinfo ENOTFOUND vault", "[host], [host]:8000, getaddrinfo ENOTFOUND [host]"),
        ("10.1.2.3 fd00::1:8080 [2001:db8::7]:443", "[host] [host] [[host]]:443"),
        ("Acme Labs: set ACME_API_KEY or use backup/m", "provider-1: set [redacted] or use provider-2/m"),
        ("llm-pi-ai.providers.acme in settings.yaml", "llm-pi-ai.providers.provider-1 in settings.yaml"),
    ];
    for (text, expected) in cases {
        assert_eq!(anonymizer.line(text), expected);
    }
    let plain = "localhost:8080 ::1:80 127.0.0.1 gpt-4.1-mini llama3:70b Throttling.RateQuota messages.0.content vk::Device 03:04:05";
    assert_eq!(anonymizer.line(plain), plain);
    assert_eq!(anonymizer.route("acme", "/srv/ann/big.gguf"), "provider-1/big.gguf");
    assert_eq!(anonymizer.route("deepseek-official", ""), "deepseek-official/?");
}

fn encoded(key: &str, before: &str) -> Vec<String> {
    let each = |escape: fn(u32) -> String| key.chars().map(|c| escape(c.into())).collect::<String>();
    let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let inside = format!("{before}{key}:tail");
    vec![
        key.into(),
        percent(key),
        percent(&percent(key)),
        each(|c| format!("%{c:02x}")),
        each(|c| format!("\\u{c:04x}")),
        each(|c| format!("&#{c};")),
        each(|c| format!("&#x{c:X};")),
        key.replace('/', "\\/"),
        html_escape::encode_safe(key).into(),
        hex::encode(&inside),
        hex::encode_upper(key),
        BASE64_STANDARD.encode(&inside).trim_end_matches('=').into(),
        percent(BASE64_STANDARD.encode(key).trim_end_matches('=')),
        BASE64_URL_SAFE_NO_PAD.encode(&inside),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_requests_key_is_masked_in_any_encoding(key in "[a-zA-Z0-9+/=_~<>&?-]{6,60}", before in "[a-z]{0,5}") {
        let redactor = request("", &[("x-api-key", &key)]);
        for echo in encoded(&key, &before) {
            prop_assert_eq!(redactor.quote(&format!("saw “{echo}” here")), "saw “[redacted]” here", "{}", echo);
        }
    }

    #[test]
    fn any_token_in_a_path_is_masked(token in "[x-z][a-zA-Z0-9_-]{2,30}") {
        let url = format!("https://gw.example/{token}/v1/messages");
        let redactor = request(&url, &[]);
        prop_assert_eq!(redactor.url(&url), "https://gw.example/[redacted]/v1/messages");
        prop_assert_eq!(redactor.quote(&format!("no tenant {token}.")), "no tenant [redacted].");
        prop_assert_eq!(Redactor::default().quote(&url), "https://gw.example/[redacted]/v1/messages");
    }

    #[test]
    fn a_random_key_is_masked_without_the_request(key in "[a-f0-9]{32}|[a-zA-Z0-9]{32,48}|team-[a-z0-9]{20}") {
        prop_assert_eq!(Redactor::default().quote(&format!("402 {key} is spent")), "402 [redacted] is spent");
    }

    #[test]
    fn any_text_can_be_masked(text in r"(%[0-9a-fE]{0,2}|\\u?[0-9d]{0,4}|&#?[a-z0-9]{0,4};?|[/:.]|v1|密钥|\PC){0,40}") {
        let redactor = Redactor::for_environment([("KEY".into(), "密钥密钥密钥".into())]);
        redactor.url(&text);
        Anonymizer::default().line(&redactor.mask(&text));
    }
}
