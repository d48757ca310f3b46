//! Provider errors, through the public interface.

mod bodies;
mod corpus;
mod fuzz;
mod proof;
mod streams;
mod waits;

use medic_core::cause::{Cause, Certainty, Retry};
use medic_core::diagnose::provider::{Headers, Reply, RuleMatch, Tokens, classify};

/// Saturday 2 January 2027, 12:00:00 UTC.
const NOW_MS: u64 = 1_798_891_200_000;

fn rule_match_with(status: Option<u16>, headers: &[(&str, &str)], body: &str) -> RuleMatch {
    let headers: Headers = headers.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    classify(&Reply { status, headers: &headers, body, sender: "", received_at_ms: Some(NOW_MS) })
}

fn rule_match(status: u16, body: &str) -> RuleMatch {
    rule_match_with(Some(status), &[], body)
}

#[test]
fn labelled_failures_get_their_cause_decision_and_wait() {
    let cases = corpus::parse(include_str!("cases.jsonl")).unwrap();
    let misses: Vec<_> = cases.iter().filter_map(|case| case.miss(&case.diagnose())).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn masking_a_logged_error_never_changes_its_match() {
    for mut case in corpus::parse(include_str!("cases.jsonl")).unwrap() {
        case.body = medic_core::redact::Redactor::default().mask(&case.body);
        assert_eq!(case.miss(&case.diagnose()), None, "{}", case.body);
    }
}

#[test]
fn a_bad_line_in_a_case_file_is_named() {
    let good = r#"{"id":"a","status":429,"body":"","cause":"rate-limit","retry":"yes"}"#;
    assert_eq!(corpus::parse(&format!("\u{feff}{good}\r\n\r\n{good}\r\n")).map(|cases| cases.len()), Ok(2));
    let error = corpus::parse(&format!("{good}\n\n{}", good.replace("yes", "maybe"))).err().unwrap();
    assert!(error.starts_with("line 3: unknown variant `maybe`"), "{error}");
}

#[test]
fn the_sender_decides_what_insufficient_quota_means() {
    let body = r#"{"error":{"code":"insufficient_quota","message":"You exceeded your current quota."}}"#;
    let cases = [
        ("api.openai.com", Cause::BalanceExhausted, None, Certainty::Certain),
        ("bailian dashscope.aliyuncs.com", Cause::RateLimit, Some(Cause::UsageWindow), Certainty::Likely),
        ("relay.example.com", Cause::BalanceExhausted, Some(Cause::RateLimit), Certainty::Likely),
    ];
    for (sender, cause, also, certainty) in cases {
        let found =
            classify(&Reply { status: Some(429), headers: &Headers::new(), body, sender, received_at_ms: None });
        assert_eq!((found.cause, found.also, found.certainty), (cause, also, certainty), "{sender}");
    }
}

#[test]
fn a_status_alone_is_never_certain() {
    for status in 100..600 {
        let found = rule_match(status, "");
        assert_ne!(found.certainty, Certainty::Certain, "{status}");
        assert!(status < 500 || found.retry == Retry::Yes, "{status}");
    }
    for status in [401, 402, 403, 404, 413] {
        assert_eq!((rule_match(status, "").retry, rule_match(status, "").certainty), (Retry::No, Certainty::Likely));
    }
}

#[test]
fn an_empty_400_is_worth_another_try() {
    let found = rule_match(400, "");
    assert_eq!((found.cause, found.retry, found.certainty), (Cause::UpstreamUnavailable, Retry::Yes, Certainty::Guess));
    assert_eq!(rule_match(400, r#"{"error":{"code":"invalid_value"}}"#).cause, Cause::InvalidRequest);
}

#[test]
fn a_short_wait_or_an_invitation_outranks_the_usual_no() {
    let cases = [
        (503, Some("1"), "Out of memory, please retry", Retry::Yes),
        (503, Some("1"), "Out of memory", Retry::Yes),
        (500, None, "CUDA error: launch failure. Please try again.", Retry::Yes),
        (500, None, r#"{"message":"Out of memory","retryable":true}"#, Retry::Yes),
        (503, Some("5"), "Model not found", Retry::Yes),
        (503, None, "Out of memory", Retry::No),
        (500, None, "Out of memory. Please retry with a smaller model", Retry::No),
        (429, None, "Insufficient balance, please retry once you have paid", Retry::No),
        (500, Some("1"), "Unsupported parameter: top_k", Retry::No),
        (500, Some("1"), "Sensitive words detected", Retry::No),
    ];
    for (status, wait, body, retry) in cases {
        let headers: Vec<_> = wait.map(|seconds| ("retry-after", seconds)).into_iter().collect();
        assert_eq!(rule_match_with(Some(status), &headers, body).retry, retry, "{body}");
    }
}

#[test]
fn a_refusal_that_calls_itself_temporary_is_only_a_guess() {
    assert_eq!(rule_match(401, "Could not check the key").certainty, Certainty::Likely);
    assert_eq!(rule_match(401, "Could not check the key, try again later").certainty, Certainty::Guess);
}

#[test]
fn size_errors_give_both_token_counts() {
    let cases = [
        ("maximum context length is 128,000 tokens. However, you requested 130,500 tokens (500 in", 130_500, 128_000),
        ("prompt is too long: 340027 tokens > 200000 maximum", 340_027, 200_000),
        (
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            1_196_265,
            1_048_575,
        ),
        ("maximum prompt length is 131072 but the request contains 537812 tokens", 537_812, 131_072),
        ("The input (61709 tokens) is longer than the model's context length (40960 tokens).", 61_709, 40_960),
        ("request (4748 tokens) exceeds the available context size (4096 tokens)", 4748, 4096),
        ("prompt token count of 130000 exceeds the limit of 128000", 130_000, 128_000),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 40_000, 32_768),
        ("Please reduce the length of the messages. Current length is 9000 while limit is 8192", 9000, 8192),
        ("Your request exceeded model token limit: 262144 (requested: 270000)", 270_000, 262_144),
        ("Request too large for gpt-oss-120b on tokens per min (TPM): Limit 8000, Requested 15882", 15_882, 8000),
        (r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":1407,"n_ctx":256}}"#, 1407, 256),
    ];
    for (body, requested, limit) in cases {
        assert_eq!(rule_match(400, body).tokens, Tokens { requested: Some(requested), limit: Some(limit) }, "{body}");
    }
    assert_eq!(rule_match(429, "on tokens per min: Limit 8000, Used 7382, Requested 1261").tokens, Tokens::default());
}

#[test]
fn throttles_give_their_window_and_whether_refusals_count() {
    let cases = [
        ("Tokens per minute limit exceeded", Some(60_000), false),
        ("QPS limit reached", Some(1000), false),
        ("Rate limit of 15 per 60s exceeded. Please wait 7 seconds.", Some(60_000), false),
        ("您已达到总请求数限制：5分钟内最多请求20次，包括失败次数", Some(300_000), true),
        ("20 requests per minute allowed. Upgrade for 1000 requests per day", Some(60_000), false),
        ("Tokens per day limit exceeded", None, false),
        ("Too many requests", None, false),
    ];
    for (body, window_ms, counts_refusals) in cases {
        let found = rule_match(429, body);
        assert_eq!((found.window_ms, found.counts_refusals), (window_ms, counts_refusals), "{body}");
    }
}

#[test]
fn advice_names_the_setting_in_both_languages() {
    let cases = [
        (500, "tools param requires --jinja flag", "`--jinja`"),
        (413, "<html><h1>413 Request Entity Too Large</h1><center>nginx</center></html>", "`client_max_body_size`"),
        (504, "<html><h1>504 Gateway Time-out</h1><center>openresty</center></html>", "`proxy_read_timeout`"),
        (404, "model \"qwen3\" not found, try pulling it first", "`ollama pull`"),
        (402, "You requested up to 65536 tokens, but can only afford 5021", "`maxTokens`"),
    ];
    for (status, body, setting) in cases {
        let advice = rule_match(status, body).advice.unwrap_or_default();
        assert!(advice.en.contains(setting) && advice.zh.contains(setting), "{body}");
    }
    assert_eq!(rule_match(413, "Payload Too Large").advice, None);
}
