//! Stated waits. The time is noon UTC on 2 January 2027.

use medic_core::cause::Retry;

use crate::{rule_match, rule_match_with};

type HeaderCase = (&'static [(&'static str, &'static str)], Option<u64>);

#[test]
fn waits_are_read_from_headers() {
    let cases: &[HeaderCase] = &[
        (&[("retry-after", " 7 ")], Some(7000)),
        (&[("retry-after", "0.0101")], Some(11)),
        (&[("retry-after", "2"), ("retry-after-ms", "1250")], Some(1250)),
        (&[("retry-after", "Sat, 02 Jan 2027 12:01:00 GMT")], Some(60_000)),
        (&[("retry-after", "Sat, 02 Jan 2027 12:01:00 GMT"), ("date", "Sat, 02 Jan 2027 12:00:50 GMT")], Some(10_000)),
        (&[("retry-after", "Sat, 02 Jan 2027 11:00:00 GMT")], Some(0)),
        (&[("retry-after", "-1")], None),
        (&[("retry-after", "NaN")], None),
        (&[("retry-after-ms", "99999999999999999999999999999999999999999999")], Some(u64::MAX)),
        (&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1798891230")], Some(30_000)),
        (&[("x-ratelimit-reset", "1798891230500")], Some(30_500)),
        (&[("ratelimit-remaining", "0"), ("ratelimit-reset", "9")], Some(9000)),
        (&[("ratelimit", "\"day\";r=5;t=900, \"burst\";r=0;t=30")], Some(30_000)),
        (&[("ratelimit", "limit=10, remaining=0, reset=4")], Some(4000)),
        (&[("x-ratelimit-remaining", "3"), ("x-ratelimit-reset", "9")], None),
    ];
    for &(headers, wait_ms) in cases {
        assert_eq!(rule_match_with(Some(429), headers, "").wait_ms, wait_ms, "{headers:?}");
    }
}

#[test]
fn only_an_exhausted_bucket_on_a_limit_error_is_a_wait() {
    let openai = [
        ("x-ratelimit-remaining-requests", "99"),
        ("x-ratelimit-reset-requests", "6m0s"),
        ("x-ratelimit-remaining-tokens", "0"),
        ("x-ratelimit-reset-tokens", "7.66s"),
    ];
    let anthropic = [
        ("anthropic-ratelimit-input-tokens-remaining", "0"),
        ("anthropic-ratelimit-input-tokens-reset", "2027-01-02T12:00:07.660Z"),
        ("anthropic-ratelimit-requests-remaining", "49"),
        ("anthropic-ratelimit-requests-reset", "2027-01-02T12:00:59Z"),
    ];
    for headers in [openai, anthropic] {
        assert_eq!(rule_match_with(Some(429), &headers, "").wait_ms, Some(7660));
        assert_eq!(rule_match_with(Some(500), &headers, "").wait_ms, None);
    }
}

#[test]
fn waits_are_read_from_bodies() {
    let cases = [
        ("Please try again in 232ms.", 232),
        ("Please try again in 4.8225s.", 4823),
        ("Try again in 16m7.68s", 967_680),
        ("Please retry after 41 seconds.", 41_000),
        ("Resets in 2 hours and 5 minutes", 7_500_000),
        ("try again in 4 days 2 hours 1 minute", 352_860_000),
        ("Please wait about 1 minute(s)", 60_000),
        ("5-hour limit reached. Resets in 3hr 20min.", 12_000_000),
        ("1分钟内最多请求5次，请在30秒后重试", 30_000),
        ("请等待 1分30秒", 90_000),
        (r#"{"error":{"details":[{"retryDelay":"34s"}]}}"#, 34_000),
        (r#"{"retry_after":120}"#, 120_000),
        (r#"{"error":{"metadata":{"headers":{"Retry-After":"26"}}}}"#, 26_000),
        (r#"{"error":{"resets_at":1798894800}}"#, 3_600_000),
        ("usage limit reached|1798894800", 3_600_000),
        ("您的限额将在 2027-01-02 21:00:00 重置", 3_600_000),
        ("将于2027年1月2日 21:00 恢复", 3_600_000),
        ("It will reset at 2027-01-02 08:00:00 -0500 EST", 3_600_000),
        ("Limit resets at: 2027-01-02 12:00:30 UTC", 30_000),
        ("Resets at 2027-01-02 13:00:00", 3_600_000),
        ("Retry at 2027-01-02T13:00:00.000Z", 3_600_000),
        ("Quota resets at 00:00 UTC", 43_200_000),
        ("Limit reached, resets 9pm (UTC+8)", 3_600_000),
    ];
    for (body, wait_ms) in cases {
        assert_eq!(rule_match(429, body).wait_ms, Some(wait_ms), "{body}");
    }
}

#[test]
fn windows_timers_names_and_unknown_zones_are_no_wait() {
    let bodies = [
        "You have exceeded the 5-hour quota",
        "1分钟内最多请求5次",
        "No response within the 120-second window",
        "Try again with llama-1m or 1M tokens",
        "Try again. Request id 7d1c2e9a-3s",
        "Try again with API version 2027-02-01",
        "Limit reached, resets 9pm (America/Los_Angeles)",
        "Try again. Failed at 2027-01-01 10:00:00 UTC",
    ];
    for body in bodies {
        assert_eq!(rule_match(429, body).wait_ms, None, "{body}");
    }
}

#[test]
fn a_long_wait_means_later_and_no_wait_rescues_a_refused_key() {
    let retry = |status, seconds| rule_match_with(Some(status), &[("retry-after", seconds)], "").retry;
    assert_eq!([retry(503, "120"), retry(503, "121"), retry(401, "1")], [Retry::Yes, Retry::Later, Retry::No]);
}

#[test]
fn a_reset_that_has_just_passed_is_no_long_wait() {
    let cases = [
        ("您的限额将在 2027-01-02 19:59:59 重置", 0),
        ("您的限额将在 2027-01-02 20:00:00 重置", 0),
        ("您的限额将在 2027-01-02 20:00:01 重置", 1000),
        ("Usage limit reached. Resets at 2027-01-02 19:30:00", 0),
        ("Usage limit reached. Resets at 2027-01-02 11:59:59", 0),
        ("Usage limit reached. Resets at 2027-01-02 19:59:59 +0800 CST", 0),
        ("Usage limit reached. Resets at 2027-01-02T11:55:00Z", 0),
        ("Usage limit reached, resets 11:59 UTC", 0),
        ("Usage limit reached, resets 7:45pm (UTC+8)", 0),
        ("usage limit reached|1798891199", 0),
        ("Usage limit reached, resets 11:00 UTC", 82_800_000),
        ("Usage limit reached at 2027-01-02 19:59:59. Resets at 2027-01-02 21:00:00", 3_600_000),
    ];
    for (body, wait_ms) in cases {
        let found = rule_match(429, body);
        let retry = if wait_ms <= 1000 { Retry::Yes } else { Retry::Later };
        assert_eq!((found.wait_ms, found.retry), (Some(wait_ms), retry), "{body}");
    }
}
