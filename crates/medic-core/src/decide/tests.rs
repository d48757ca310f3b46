use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::codes::matchable;
use crate::config::policy::{Policy, Source};
use crate::diagnose::explain;
use crate::verdict::Verdict;

fn diagnosis(cause: Cause, wait_ms: Option<u64>) -> Diagnosis {
    Diagnosis { verdict: Verdict { wait_ms, ..explain(cause) }, window_ms: None, counts_refusals: false }
}

fn decide_with(
    config: &Value,
    source: Source,
    diagnosis: &Diagnosis,
    edit: impl FnOnce(&mut Situation<'_>),
) -> Result<Delay, Stop> {
    let settings = Settings::read(config).0;
    let plan = Plan { policy: settings.policy.clone(), source };
    let mut situation = Situation {
        settings: &settings,
        plan: &plan,
        diagnosis,
        codes: matchable("PI_AI_ERROR", &diagnosis.verdict),
        retries: 0,
        route_failures: 0,
        failing_for_ms: 0,
        output_began: false,
        never_answered: false,
        watchable: false,
        random: 0.5,
    };
    edit(&mut situation);
    decide(&situation)
}

#[test]
fn first_failures_are_decided_by_verdict_and_settings() {
    let cases = [
        (json!({}), Cause::Overloaded, None, Ok(1000)),
        (json!({}), Cause::RateLimit, Some(232), Ok(282)),
        (json!({}), Cause::UsageWindow, Some(967_680), Ok(967_730)),
        (json!({}), Cause::UsageWindow, Some(3_600_000), Ok(3_600_000)),
        (json!({}), Cause::UsageWindow, Some(86_399_000), Err(Stop::ResetsTooLate(86_399_000))),
        (json!({}), Cause::UsageWindow, None, Err(Stop::ResetUnknown)),
        (json!({}), Cause::BalanceExhausted, None, Err(Stop::Hopeless)),
        (json!({ "stopWhenHopeless": false }), Cause::BalanceExhausted, None, Ok(1000)),
        (json!({ "mode": "always" }), Cause::Auth, None, Ok(1000)),
        (json!({ "retryableCodes": ["TIMEOUT"] }), Cause::Overloaded, None, Err(Stop::NotListed)),
        (json!({ "retryableCodes": ["SERVER"] }), Cause::Overloaded, None, Ok(1000)),
        (json!({ "maxRetries": 0 }), Cause::Overloaded, None, Err(Stop::OutOfRetries(0))),
        (json!({ "maxWaitMs": 999 }), Cause::Overloaded, None, Err(Stop::OutOfTime)),
    ];
    for (config, cause, wait_ms, expected) in cases {
        let decision = decide_with(&config, Source::Medic, &diagnosis(cause, wait_ms), |_| ());
        assert_eq!(decision.map(|delay| delay.soon_ms), expected, "{config} {cause}");
    }
}

#[test]
fn paid_attempts_and_the_users_own_policy_keep_doubling() {
    let fourth = |source, output_began| {
        let edit = |it: &mut Situation<'_>| (it.retries, it.output_began) = (3, output_began);
        decide_with(&Value::Null, source, &diagnosis(Cause::ServerClosed, None), edit).unwrap().soon_ms
    };
    assert_eq!(
        [fourth(Source::Medic, false), fourth(Source::Medic, true), fourth(Source::User, false)],
        [1953, 8000, 8000]
    );
}

#[test]
fn a_limiter_that_counts_refusals_gets_a_quiet_window() {
    let counting = Diagnosis { window_ms: Some(60_000), counts_refusals: true, ..diagnosis(Cause::RateLimit, None) };
    assert_eq!(decide_with(&Value::Null, Source::Medic, &counting, |_| ()).unwrap().soon_ms, 60_000);
}

#[test]
fn a_spent_allowance_gets_one_try_after_a_wait_too_short_to_be_its_reset() {
    let after = |retries| {
        decide_with(&Value::Null, Source::Medic, &diagnosis(Cause::UsageWindow, Some(20_000)), |it| {
            it.retries = retries;
        })
    };
    assert_eq!(
        [after(0).map(|delay| delay.soon_ms), after(1).map(|delay| delay.soon_ms)],
        [Ok(20_050), Err(Stop::ResetUnknown)]
    );
}

#[test]
fn a_route_that_never_answered_gets_two_minutes() {
    let at = |failing_for_ms, never_answered| {
        let edit = |it: &mut Situation<'_>| {
            (it.failing_for_ms, it.never_answered, it.watchable) = (failing_for_ms, never_answered, true);
        };
        decide_with(&Value::Null, Source::Medic, &diagnosis(Cause::ServerUnreachable, None), edit)
            .map(|delay| delay.late_ms)
    };
    assert_eq!(
        [at(100_000, true), at(120_000, true), at(120_000, false)],
        [Ok(20_000), Err(Stop::NeverAnswered), Ok(60_000)]
    );
}

fn extreme(usual: u64) -> impl Strategy<Value = u64> {
    prop_oneof![0..usual, any::<u64>(), Just(u64::MAX)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_delay_respects_the_stated_wait_and_every_budget(
        cause in proptest::sample::select(Cause::ALL),
        wait_ms in proptest::option::of(extreme(200_000)),
        window_ms in proptest::option::of(extreme(200_000)),
        (always, users_own, output_began, never_answered, watchable, counts_refusals) in any::<(bool, bool, bool, bool, bool, bool)>(),
        (initial, longest) in (1..5000u64, prop_oneof![5000..100_000u64, Just(MAX_TIMER_MS)]),
        (max_retries, max_wait_ms) in (0..100u64, 0..4_000_000u64),
        (retries, route_failures) in (prop_oneof![0..100u32, any::<u32>()], any::<u32>()),
        failing_for_ms in extreme(4_000_000),
        (jitter, random) in (0.0..=1.0f64, 0.0..=1.0f64),
    ) {
        let config = json!({
            "mode": if always { "always" } else { "normal" }, "maxRetries": max_retries, "maxWaitMs": max_wait_ms,
            "initialDelayMs": initial, "maxDelayMs": longest, "jitterRatio": jitter,
        });
        prop_assert_ne!(&Settings::read(&config).0.policy, &Policy::medic_default());
        let diagnosis = Diagnosis { window_ms, counts_refusals, ..diagnosis(cause, wait_ms) };
        let decision = decide_with(&config, if users_own { Source::User } else { Source::Medic }, &diagnosis, |it| {
            *it = Situation { retries, route_failures, failing_for_ms, output_began, never_answered, watchable, random, ..*it };
        });
        let Ok(delay) = decision else {
            prop_assert!(!always, "always mode stopped");
            return Ok(());
        };
        let stated = wait_ms.filter(|_| diagnosis.verdict.retry != Retry::No).unwrap_or(0);
        prop_assert!(stated.min(MAX_TIMER_MS) <= delay.stated_ms);
        prop_assert!(delay.stated_ms <= delay.soon_ms && delay.soon_ms <= delay.late_ms && delay.late_ms <= MAX_TIMER_MS);
        prop_assert!(delay.late_ms <= longest.max(delay.stated_ms));
        if !always {
            prop_assert!(u64::from(retries) < max_retries && !diagnosis.verdict.is_hopeless());
            prop_assert!(failing_for_ms.saturating_add(delay.late_ms) <= max_wait_ms);
        }
    }
}
