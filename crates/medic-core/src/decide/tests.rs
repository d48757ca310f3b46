//! Single decisions. The engine's tests play whole turns.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::cause::{Certainty, Retry};
use crate::config::policy::{MAX_TIMER_MS, Plan, Policy};
use crate::config::settings::Settings;
use crate::diagnose::provider::Tokens;
use crate::diagnose::{Proof, VerdictWithProof, explain};
use crate::evidence::{Failure, ReplyShape};
use crate::repair::Search;
use crate::verdict::Verdict;

const OVERFLOW: &str = "CONTEXT_WINDOW_EXCEEDED";

fn attempt(code: &str, cause: Cause, wait_ms: Option<u64>) -> FailedAttempt {
    let diagnosed = VerdictWithProof {
        verdict: Verdict { wait_ms, ..explain(cause) },
        window_ms: None,
        counts_refusals: false,
        reported_message: String::new(),
        tokens: Tokens::default(),
        proof: Proof::None,
        was_accepted: false,
    };
    let reported = Failure { code: code.into(), ..Failure::default() };
    FailedAttempt {
        diagnosed,
        reported,
        status: None,
        request_tokens: None,
        can_check_server: false,
        total_ms: 5,
        had_output: false,
        reply: ReplyShape::default(),
        asked_output_limit: None,
        sent_output_limit: None,
        unknown_finish_word: None,
    }
}

/// Decides on a step's first failure, unless `edit` says otherwise.
fn decide_with(
    config: &Value,
    source: Source,
    attempt: &FailedAttempt,
    edit: impl FnOnce(&mut Situation<'_>),
) -> Decision {
    let settings = Settings::read(config).0;
    let plan = Plan { policy: settings.policy.clone(), source };
    let refusals = Refusals { count: attempt.is_refusal().into(), ..Refusals::default() };
    let mut situation = Situation {
        settings: &settings,
        plan: &plan,
        dsh_policy: &if source == Source::User { plan.policy.clone() } else { Policy::dsh_default() },
        attempt,
        step: StepFacts { refusals, ..StepFacts::default() },
        search: &Search::default(),
        route: RouteFacts::default(),
        random: 0.5,
    };
    edit(&mut situation);
    decide(&situation)
}

fn delay_or_stop(decision: &Decision) -> Result<u64, Stop> {
    match &decision.action {
        Action::Retry(delay) => Ok(delay.usual_ms),
        Action::Stop(stop) => Err(*stop),
        other => panic!("{other:?}"),
    }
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
        let decision = decide_with(&config, Source::Medic, &attempt("PI_AI_ERROR", cause, wait_ms), |_| ());
        assert_eq!(delay_or_stop(&decision), expected, "{config} {cause}");
    }
}

#[test]
fn paid_attempts_and_the_users_own_policy_keep_doubling() {
    let after = |source, was_accepted, retries| {
        let mut cut = attempt("TRANSPORT", Cause::ServerClosed, None);
        cut.diagnosed.was_accepted = was_accepted;
        let edit = |it: &mut Situation<'_>| (it.step.retries, it.step.paid_retries) = (retries, retries);
        delay_or_stop(&decide_with(&Value::Null, source, &cut, edit))
    };
    let fourth = [after(Source::Medic, false, 3), after(Source::Medic, true, 3), after(Source::User, false, 3)];
    assert_eq!(fourth, [Ok(1953), Ok(8000), Ok(8000)]);
    let eleventh = [after(Source::Medic, true, 10), after(Source::User, true, 10)];
    assert_eq!(eleventh, [Err(Stop::OutOfPaidRetries(10)), Ok(60_000)]);
}

#[test]
fn a_limiter_that_counts_refusals_gets_a_quiet_window() {
    let mut counting = attempt("RATE_LIMIT", Cause::RateLimit, None);
    (counting.diagnosed.window_ms, counting.diagnosed.counts_refusals) = (Some(60_000), true);
    assert_eq!(delay_or_stop(&decide_with(&Value::Null, Source::Medic, &counting, |_| ())), Ok(60_000));
}

#[test]
fn a_spent_allowance_gets_one_try_after_a_wait_too_short_to_be_its_reset() {
    let after = |retries| {
        let edit = |it: &mut Situation<'_>| (it.step.retries, it.step.refusals.count) = (retries, retries + 1);
        delay_or_stop(&decide_with(
            &Value::Null,
            Source::Medic,
            &attempt("QUOTA", Cause::UsageWindow, Some(20_000)),
            edit,
        ))
    };
    assert_eq!([after(0), after(1)], [Ok(20_050), Err(Stop::ResetUnknown)]);
}

#[test]
fn a_compaction_that_the_turn_can_do_without_is_retried_only_briefly() {
    let after = |requester, failing_for_ms| {
        let edit = |it: &mut Situation<'_>| (it.step.requester, it.step.failing_for_ms) = (requester, failing_for_ms);
        delay_or_stop(&decide_with(&Value::Null, Source::Medic, &attempt("SERVER", Cause::Overloaded, None), edit))
    };
    let (optional, needed) = (Requester::OptionalCompaction, Requester::NeededCompaction);
    assert_eq!(
        [after(optional, 0), after(optional, 4500), after(needed, 4500)],
        [Ok(1000), Err(Stop::TurnGoesOn), Ok(1000)]
    );
}

#[test]
fn only_wrong_guesses_are_corrected_and_never_into_or_out_of_an_overflow() {
    let cases = [
        ("AUTH", Cause::RateLimit, "RATE_LIMIT"),
        ("SERVER", Cause::ContextOverflow, "SERVER"),
        (OVERFLOW, Cause::BalanceExhausted, OVERFLOW),
        (OVERFLOW, Cause::RequestTooLarge, OVERFLOW),
        ("STREAM_CLOSED", Cause::StreamTruncated, "STREAM_CLOSED"),
        ("STREAM_CLOSED", Cause::Overloaded, "SERVER"),
        ("ACCOUNT_QUOTA", Cause::BalanceExhausted, "ACCOUNT_QUOTA"),
        ("PI_AI_ERROR", Cause::Unknown, "PI_AI_ERROR"),
    ];
    for (reported, cause, expected) in cases {
        let decision = decide_with(&Value::Null, Source::Medic, &attempt(reported, cause, None), |_| ());
        assert_eq!(decision.code, expected, "{reported} for {cause}");
    }
}

#[test]
fn a_guess_is_retried_as_unknown_and_another_plugins_own_code_is_not() {
    let decision = |code, cause| {
        let mut guessed = attempt(code, cause, None);
        guessed.diagnosed.verdict.certainty = Certainty::Guess;
        delay_or_stop(&decide_with(&Value::Null, Source::Medic, &guessed, |_| ()))
    };
    let decisions = [
        decision("AUTH", Cause::Permission),
        decision("HTTP_418", Cause::Unknown),
        decision("BUDGET_SPENT", Cause::Unknown),
    ];
    assert_eq!(decisions, [Ok(1000), Ok(1000), Err(Stop::NotListed)]);
}

fn extreme(usual: u64) -> impl Strategy<Value = u64> {
    prop_oneof![0..usual, any::<u64>(), Just(u64::MAX)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_delay_respects_the_stated_wait_and_every_budget(
        cause in proptest::sample::select(Cause::ALL).prop_filter("not retried", |it| !it.is_unfinished_reply() && !matches!(it, Cause::Stalled | Cause::BrokenToolCall)),
        code in proptest::sample::select(vec!["PI_AI_ERROR", "SERVER", "AUTH"]),
        (wait_ms, window_ms) in (proptest::option::of(extreme(200_000)), proptest::option::of(extreme(200_000))),
        [always, users_own, was_accepted, never_answered, can_check_server, counts_refusals, just_worked, has_other_waiters] in any::<[bool; 8]>(),
        (initial, longest) in (1..5000u64, prop_oneof![5000..100_000u64, Just(MAX_TIMER_MS)]),
        (max_retries, max_wait_ms) in (0..100u64, 0..3_000_000u64),
        (retries, paid_retries) in (prop_oneof![0..100u32, any::<u32>()], prop_oneof![0..12u32, any::<u32>()]),
        failing_for_ms in extreme(4_000_000),
        (jitter, random) in (0.0..=1.0f64, 0.0..=1.0f64),
    ) {
        let config = json!({
            "mode": if always { "always" } else { "normal" }, "maxRetries": max_retries, "maxWaitMs": max_wait_ms,
            "initialDelayMs": initial, "maxDelayMs": longest, "jitterRatio": jitter,
        });
        prop_assert_ne!(&Settings::read(&config).0.policy, &Policy::medic_default());
        let mut attempt = FailedAttempt { can_check_server, ..attempt(code, cause, wait_ms) };
        attempt.diagnosed = VerdictWithProof { window_ms, counts_refusals, was_accepted, ..attempt.diagnosed };
        let decision = decide_with(&config, if users_own { Source::User } else { Source::Medic }, &attempt, |it| {
            it.step = StepFacts { retries, paid_retries, failing_for_ms, ..it.step.clone() };
            it.route = RouteFacts { just_worked, never_answered, has_other_waiters, ..it.route };
            it.random = random;
        });
        let Action::Retry(delay) = decision.action else {
            prop_assert!(!always, "always mode stopped");
            return Ok(());
        };
        if delay.reason != DelayReason::Confirming {
            let stated = wait_ms.filter(|_| attempt.diagnosed.verdict.retry != Retry::No).unwrap_or(0);
            prop_assert!(stated.min(MAX_TIMER_MS) <= delay.stated_ms);
        }
        prop_assert!(delay.stated_ms <= delay.usual_ms && delay.usual_ms <= delay.latest_ms && delay.latest_ms <= MAX_TIMER_MS);
        prop_assert!(delay.latest_ms <= longest.max(delay.stated_ms) || matches!(delay.reason, DelayReason::Paid { .. }), "too long");
        if !always {
            prop_assert!(u64::from(retries) < max_retries);
            prop_assert!(users_own || !was_accepted || paid_retries < 10);
            prop_assert!(failing_for_ms.saturating_add(delay.latest_ms) <= max_wait_ms);
        }
    }
}
