//! The readings that are taken as proof: an overflow code, token counts and a content refusal.

use medic_core::cause::{Cause, Certainty, Retry};
use medic_core::diagnose::provider::Tokens;

use crate::rule_match;

#[test]
fn only_an_overflow_code_makes_an_overflow_certain() {
    let cases = [
        (r#"{"error":{"code":"context_length_exceeded","message":"No"}}"#, Certainty::Certain),
        (r#"{"error":{"type":"exceed_context_size_error"}}"#, Certainty::Certain),
        (r#"{"error":{"code":"model_max_prompt_tokens_exceeded"}}"#, Certainty::Certain),
        ("context_length_exceeded", Certainty::Likely),
        ("The request exceeds the available context size", Certainty::Likely),
        (r#"{"error":{"code":"invalid_request_error","message":"Prompt too long"}}"#, Certainty::Likely),
        (r#"{"error":{"reason":"The prompt too long to process"}}"#, Certainty::Likely),
        (r#"{"error":{"code":"token_limit_exceeded"}}"#, Certainty::Likely),
    ];
    for (body, certainty) in cases {
        let found = rule_match(400, body);
        assert_eq!((found.cause, found.certainty), (Cause::ContextOverflow, certainty), "{body}");
    }
}

#[test]
fn overflows_give_both_counts() {
    let cases = [
        ("Prompt is too long: 9000 tokens > 8192 maximum on the free tier. Add credits", 9000, 8192),
        ("input length and `max_tokens` exceed context limit: 7000 + 2000 > 8192, decrease either", 9000, 8192),
        ("Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.", 9000, 8192),
        (
            "maximum context length is 8192 tokens. You requested 9000 tokens (7000 in the messages, 2000 in the completion)",
            9000,
            8192,
        ),
        (
            "maximum context length is 8192 tokens. You requested 2000 output tokens and your prompt contains 7000 input tokens",
            9000,
            8192,
        ),
        (
            "You passed 7000 input tokens and requested 2000 output tokens. The context length is only 8192 tokens",
            9000,
            8192,
        ),
        (
            "'max_tokens' is too large: 2000. The maximum context length is 8192 tokens and your request has 7000 input tokens",
            9000,
            8192,
        ),
        (
            "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 7000 `inputs` tokens and 2000 `max_new_tokens`",
            9000,
            8192,
        ),
        ("prompt (7000) + max_tokens (2000) exceeds the context window (8192)", 9000, 8192),
        ("The decoder prompt (length 9000) is longer than the maximum model length of 8192.", 9000, 8192),
        ("The request needs about 9000 tokens, and the context limit is 8192 tokens", 9000, 8192),
        ("Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)", 9000, 8192),
        ("<400> InternalError.Algo.InvalidParameter: Input length 9000 exceeds the maximum length 8192", 9000, 8192),
        ("length of prompt_tokens (9000) must be less than max_seq_len (8192).", 9000, 8192),
        ("Input of 9000 tokens to acme-2507 exceeds the 8192-token context window", 9000, 8192),
        ("[1261][Prompt 超长：当前 9000 tokens，最大 8192 tokens][20270102120000]", 9000, 8192),
        ("输入长度9000超过模型最大输入长度8192", 9000, 8192),
        ("该模型的最大上下文长度为 8,192 个 token，但您请求了 9,000 个 token", 9000, 8192),
    ];
    for (body, requested, limit) in cases {
        let found = rule_match(400, body);
        let tokens = Tokens { requested: Some(requested), limit: Some(limit) };
        assert_eq!((found.cause, found.tokens), (Cause::ContextOverflow, tokens), "{body}");
    }
}

#[test]
fn other_numbers_are_not_token_counts() {
    let bodies = [
        "Request queue length 900 exceeds the limit 512",
        "Prompt too long: request took 61000 ms, limit 60000 ms",
        "Context length exceeded: request 61000ms, limit 60000ms",
        "total message size 5943865 exceeds limit 2097152",
        "Request body too large: content length 5943865 exceeds the limit 2097152",
        "Input length 30000 exceeds the maximum of 20000 characters",
        "Prompt too long: input bytes 30000, limit 20000",
        "Context limit 8192 exceeded (request id: 20270102120000)",
        "Context limit 8192 exceeded by request 550e8400-9999-41d4",
        "The maximum context length is 1024. Bad input (2013)",
        "Range of input length should be [1, 129024]",
        "输入长度 30000 字，超过上限 20000 字",
    ];
    for body in bodies {
        for status in [400, 413, 500] {
            let Tokens { requested, limit } = rule_match(status, body).tokens;
            assert!(requested.is_none() || limit.is_none(), "{status} {body}: {requested:?}, {limit:?}");
        }
    }
}

#[test]
fn passing_faults_are_not_read_as_lasting_ones() {
    let cases = [
        (504, "Processing the prompt took too long", Cause::GatewayTimeout),
        (504, "上下文处理超时", Cause::GatewayTimeout),
        (500, "Request queue length exceeded", Cause::Overloaded),
        (500, "请求队列长度超过限制", Cause::Overloaded),
        (429, "Request rate too high. Add credits to raise your limit.", Cause::RateLimit),
        (500, "Failed to fetch credit balance: deadline exceeded", Cause::ServerError),
        (500, "OOM command not allowed", Cause::ServerError),
        (500, "Content filter service crashed", Cause::ServerError),
        (500, "Safety check failed", Cause::ServerError),
        (500, "Node flagged as unhealthy", Cause::ServerError),
        (500, "内容审核调用出错", Cause::ServerError),
        (200, "Failed to run content moderation", Cause::ServerError),
        (502, "unsafe legacy renegotiation disabled", Cause::UpstreamUnavailable),
        (429, "Slow your requests, as our usage policy asks", Cause::RateLimit),
    ];
    for (status, body, cause) in cases {
        let found = rule_match(status, body);
        assert_eq!((found.cause, found.retry), (cause, Retry::Yes), "{body}");
    }
}
