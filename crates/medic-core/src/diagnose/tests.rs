use serde_json::{Value, json};

use super::*;
use crate::cause::{Cause, Certainty, Retry};
use crate::config::dsh::tests::dsh_with_local;
use crate::config::settings::Settings;
use crate::evidence::{Evidence, Failure};
use crate::text::Lang;
use crate::verdict::Verdict;

const URL: &str = "http://127.0.0.1:8080/v1/chat/completions";

fn watched(code: &str, message: &str, mut wire: Value) -> Evidence {
    let body = wire["body"].as_str().unwrap_or_default().to_owned();
    wire["url"] = json!(URL);
    let ending = json!({ "kind": "failed", "failure": { "code": code, "message": message } });
    let evidence = json!({ "ending": ending, "wire": wire, "totalMs": 300_600, "lastSilenceMs": 300_600, "longestSilenceMs": 300_600 });
    let mut evidence: Evidence = serde_json::from_value(evidence).unwrap();
    evidence.wire.as_mut().unwrap().body = body;
    evidence
}

fn verdict_with(evidence: &Evidence, config: &Value, answered_before: Option<bool>) -> Verdict {
    let dsh = dsh_with_local(
        json!({ "streamIdleTimeoutMs": 300_000, "apiKeyEnv": "LOCAL_KEY", "models": [{ "id": "m", "contextWindow": 32_768 }] }),
    );
    let settings = Settings::read(config).0;
    let context = Context {
        provider: "local",
        model: "m",
        dsh: &dsh,
        settings: &settings,
        answered_before,
        ..Context::default()
    };
    diagnose(evidence, &context).unwrap().verdict
}

fn verdict(evidence: &Evidence) -> Verdict {
    verdict_with(evidence, &Value::Null, Some(false))
}

fn socket(code: &str, message: &str) -> Evidence {
    watched("TRANSPORT", "Connection error.", json!({ "error": { "code": code, "message": message } }))
}

#[test]
fn four_timers_with_one_value_are_told_apart() {
    let cases = [
        ("pi-ai stream idle timeout after 300000ms", "", Cause::IdleWatchdog),
        ("Request timed out.", "", Cause::SdkTimeout),
        ("Request timed out.", "UND_ERR_HEADERS_TIMEOUT", Cause::NodeHeadersTimeout),
        ("terminated", "UND_ERR_BODY_TIMEOUT", Cause::NodeBodyTimeout),
    ];
    for (message, code, cause) in cases {
        let verdict = verdict(&watched("TIMEOUT", message, json!({ "error": { "code": code } })));
        assert_eq!((verdict.cause, verdict.certainty), (cause, Certainty::Certain));
    }
}

#[test]
fn only_positive_evidence_makes_a_socket_error_hopeless() {
    let handshake = "Client network socket disconnected before secure TLS connection was established";
    let cases = [
        ("ECONNREFUSED", "", false, Cause::ServerUnreachable, Retry::Yes),
        ("ENOTFOUND", "", false, Cause::Dns, Retry::No),
        ("ENOTFOUND", "", true, Cause::Dns, Retry::Yes),
        ("EAI_AGAIN", "", false, Cause::Dns, Retry::Yes),
        ("DEPTH_ZERO_SELF_SIGNED_CERT", "", true, Cause::Tls, Retry::No),
        ("UNABLE_TO_VERIFY_LEAF_SIGNATURE", "", false, Cause::Tls, Retry::No),
        ("ERR_SSL_WRONG_VERSION_NUMBER", "", false, Cause::Tls, Retry::No),
        ("ERR_SSL_WRONG_VERSION_NUMBER", "", true, Cause::Tls, Retry::Yes),
        ("ECONNRESET", handshake, false, Cause::Tls, Retry::Yes),
        ("ECONNRESET", "read ECONNRESET", false, Cause::ServerClosed, Retry::Yes),
        ("UND_ERR_CONNECT_TIMEOUT", "", false, Cause::ConnectTimeout, Retry::Yes),
    ];
    for (code, message, answered, cause, retry) in cases {
        let verdict = verdict_with(&socket(code, message), &Value::Null, Some(answered));
        assert_eq!((verdict.cause, verdict.retry), (cause, retry), "{code}");
    }
}

#[test]
fn a_logged_error_names_both_causes_that_fit_and_says_it_is_thin() {
    let cases = [
        ("terminated", Cause::ServerClosed, Some(Cause::NodeBodyTimeout)),
        ("Connection error.", Cause::ServerUnreachable, Some(Cause::ServerClosed)),
        ("Request timed out.", Cause::SdkTimeout, Some(Cause::NodeHeadersTimeout)),
        ("connect ECONNREFUSED 127.0.0.1:8080", Cause::ServerUnreachable, None),
        (r#"400: {"message":"We could not parse the JSON body of your request."}"#, Cause::InvalidRequest, None),
        ("curl: (28) Failed to connect to a port 443 after 9 ms: Timeout was reached", Cause::ConnectTimeout, None),
        ("curl: (35) OpenSSL SSL_connect: SSL_ERROR_SYSCALL in connection to a:443", Cause::Tls, None),
        ("curl: (5) Could not resolve proxy: a", Cause::Proxy, None),
        ("curl: (92) HTTP/2 stream 1 was not closed cleanly: INTERNAL_ERROR (err 2)", Cause::ServerClosed, None),
    ];
    for (message, cause, also) in cases {
        let verdict = verdict(&Evidence::logged(Failure {
            message: message.into(),
            code: "TRANSPORT".into(),
            ..Failure::default()
        }));
        assert_eq!((verdict.cause, verdict.also), (cause, also));
        assert!(verdict.certainty < Certainty::Certain && verdict.evidence.en.contains("thinner"));
    }
}

#[test]
fn the_users_rules_outrank_ours_but_never_read_the_models_reply() {
    let config = json!({ "rules": [
        { "match": "key is resting", "provider": "other", "cause": "permission" },
        { "match": "KEY IS  RESTING", "cause": "rate-limit" },
    ] });
    let refused =
        watched("AUTH", "401", json!({ "status": 401, "body": r#"{"error":{"message":"Your key is resting"}}"# }));
    let verdict = verdict_with(&refused, &config, None);
    assert_eq!((verdict.cause, verdict.retry), (Cause::RateLimit, Retry::Yes));

    let cut =
        watched("STREAM_CLOSED", "ended", json!({ "status": 200, "body": "data: {\"text\":\"key is resting\"}\n\n" }));
    assert_eq!(verdict_with(&cut, &config, None).cause, Cause::StreamTruncated);
}

#[test]
fn a_timer_fix_raises_every_timer_that_would_fire_next() {
    let evidence = watched("TIMEOUT", "pi-ai stream idle timeout after 300000ms", json!({ "sentMs": 4 }));
    let raised = |config| -> Vec<_> {
        verdict_with(&evidence, &config, None).changes.into_iter().map(|it| format!("{}={}", it.key, it.to)).collect()
    };
    assert_eq!(raised(json!({})), ["streamIdleTimeoutMs=900000", "timeoutMs=900000"]);
    let pinned = json!({ "providers": { "local": { "undiciTimeoutMs": 400_000 } } });
    assert_eq!(raised(pinned), ["streamIdleTimeoutMs=900000", "timeoutMs=900000", "undiciTimeoutMs=900000"]);
}

#[test]
fn every_cause_has_a_meaning_and_a_fix_in_both_languages() {
    for cause in Cause::ALL {
        let verdict = explain(*cause);
        for text in [verdict.verdict, verdict.fix] {
            assert!(text.en.ends_with('.') && text.zh.ends_with('。'), "{cause}: {text:?}");
        }
    }
}

#[test]
fn verdicts_read_well() {
    let stream = json!({ "status": 200, "headersMs": 20, "firstByteMs": 25, "bytes": 900, "chunksSinceContent": 20, "quietMs": 600 });
    let cases = [
        watched(
            "TIMEOUT",
            "Request timed out.",
            json!({ "sentMs": 4, "quietMs": 300_600, "error": { "code": "UND_ERR_HEADERS_TIMEOUT", "message": "Headers Timeout Error" } }),
        ),
        watched("TIMEOUT", "pi-ai stream idle timeout after 300000ms", stream),
        socket("ECONNREFUSED", "connect ECONNREFUSED 127.0.0.1:8080"),
        Evidence { wire: None, total_ms: Some(2), ..watched("MISSING_CREDENTIAL", "no credential", json!({})) },
        Evidence { ending: crate::evidence::Ending::MaxTokens, max_tokens: Some(4096), ..Evidence::default() },
    ];
    let lines = cases.iter().map(verdict).flat_map(|verdict| {
        [Lang::En, Lang::Zh].map(|lang| verdict.lines(lang).map(|(label, line)| format!("{label}: {line}")).join("\n"))
    });
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n\n"));
}
