use super::*;
use crate::cause::Cause;
use crate::diagnose::explain;
use crate::record::{Attempt, Outcome, Purpose, Timings};
use crate::verdict::{Change, Scope, Verdict};

fn call(purpose: Purpose, cause: Option<Cause>, total_ms: u64) -> Sample {
    Sample { at_ms: 0, purpose, cause, timings: Timings { total_ms: Some(total_ms), ..Timings::default() } }
}

/// Counts a turn with one failed attempt and a wait of 953 ms.
fn add_turn(tally: &mut Tally, model: &str, cause: Cause, total_ms: u64, outcome: Outcome) {
    tally.add_call("local", model, call(Purpose::Step, Some(cause), total_ms));
    tally.add_turn("local", model, TurnSample { outcome, cause, waited_ms: 953, logged: None });
}

#[test]
fn titles_are_not_calls_and_cost_no_time() {
    let mut tally = Tally::default();
    add_turn(&mut tally, "big", Cause::Auth, 47, Outcome::Lost);
    tally.add_call("local", "big", call(Purpose::Title, None, 500));
    tally.add_call("local", "big", call(Purpose::Title, Some(Cause::Auth), 500));
    tally.add_call("local", "for-titles", call(Purpose::Title, None, 500));
    let [big] = &tally.into_figures()[..] else { panic!("a route that only wrote titles is listed") };
    assert_eq!((big.calls, big.failed_calls, big.failures, big.time_lost.ms(), big.total_ms), (1, 1, 2, 1000, None));
}

#[test]
fn time_lost_is_failed_attempts_and_waits_without_replies_that_were_kept() {
    let mut tally = Tally::default();
    add_turn(&mut tally, "big", Cause::IdleWatchdog, 300_000, Outcome::Saved);
    tally.add_call("local", "big", call(Purpose::Step, Some(Cause::OutputCap), 80_000));
    tally.add_call("local", "big", call(Purpose::Step, None, 20_000));
    let big = &tally.into_figures()[0];
    assert_eq!((big.time_lost.ms(), big.waited_ms), (300_953, 953));
}

#[test]
fn routes_and_advice_are_ranked_by_lost_turns_and_then_by_time() {
    let (mut first, mut second) = (Tally::default(), Tally::default());
    for _ in 0..20 {
        add_turn(&mut first, "noisy", Cause::Overloaded, 5000, Outcome::Saved);
    }
    add_turn(&mut first, "stalling", Cause::IdleWatchdog, 300_000, Outcome::Saved);
    add_turn(&mut first, "broke", Cause::BalanceExhausted, 5, Outcome::Lost);
    add_turn(&mut second, "broke", Cause::BalanceExhausted, 5, Outcome::Lost);
    let routes = first.merge(second).into_figures();
    assert_eq!(routes.iter().map(|it| &it.route.model).collect::<Vec<_>>(), ["broke", "stalling", "noisy"]);
    let changes = vec![Change::new(Scope::Provider, "streamIdleTimeoutMs", Some(300_000), 900_000)];
    let stall = Attempt { verdict: Some(Verdict { changes, ..explain(Cause::IdleWatchdog) }), ..Attempt::default() };
    let advice = advise(&routes, |_, figures| (figures.cause == Cause::IdleWatchdog).then(|| stall.clone()));
    let costs: Vec<_> = advice.iter().map(|advice| advice.cost().en).collect();
    assert_eq!(costs, ["2 lost turns", "301.0 s lost"]);
}
