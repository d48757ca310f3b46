//! The changes that would have saved the most turns, and then the most time.

use std::cmp::Reverse;

use super::figures::{CauseFigures, RouteFigures};
use crate::cause::{Cause, Retry};
use crate::config::settings::Route;
use crate::diagnose::explain;
use crate::record::{Attempt, Place};
use crate::text;
use crate::text::Text;

/// How many changes are advised at once.
const MAX_ADVICE: usize = 3;
/// A cause that cost no turn is worth a change only if it cost this much time.
const MIN_LOST_MS: u64 = 60_000;

/// One change.
#[derive(Debug, Clone)]
pub struct Advice {
    /// The lost turns that it concerns. It would have saved at most this many.
    pub turns: u64,
    /// What it fixes. Absent for the advice to run the plugin.
    pub problem: Option<Problem>,
    /// What to do.
    pub fix: Text,
}

/// One cause on one route.
#[derive(Debug, Clone)]
pub struct Problem {
    /// The cause.
    pub cause: Cause,
    /// The time lost to it.
    pub lost_ms: u64,
    /// The failure whose fix is advised. It has the route, and always a verdict.
    pub failure: Attempt,
}

impl Advice {
    /// What the problem cost, such as "2 lost turns".
    pub fn cost(&self) -> Text {
        match self.turns {
            0 => text!("{time} lost", "损失 {time}", time = Text::duration(self.lost_ms())),
            1 => text!("1 lost turn", "损失 1 轮"),
            turns => text!("{turns} lost turns", "损失 {turns} 轮"),
        }
    }

    /// Whether the failure cost no turn, ends by itself and has no setting to change.
    fn is_only_to_wait(&self) -> bool {
        let verdict = self.problem.as_ref().and_then(|problem| problem.failure.verdict.as_ref());
        self.turns == 0 && verdict.is_some_and(|it| it.retry == Retry::Yes && it.changes.is_empty())
    }

    fn lost_ms(&self) -> u64 {
        self.problem.as_ref().map_or(0, |problem| problem.lost_ms)
    }
}

/// The best few changes for these routes, the best first.
///
/// `latest_in_history` gives a route's latest failure with a cause. Its verdict names the exact setting to change.
pub fn advise(
    routes: &[RouteFigures],
    latest_in_history: impl Fn(&Route, &CauseFigures) -> Option<Attempt>,
) -> Vec<Advice> {
    let causes = || routes.iter().flat_map(|figures| figures.causes.iter().map(|cause| (&figures.route, cause)));
    let mut costly: Vec<_> = causes().filter(|(_, cause)| is_worth_a_change(cause)).collect();
    tiny_sort::stable::sort_by_key(&mut costly, |(_, cause)| Reverse((turns_needing_a_fix(cause), cause.time_lost)));
    let fixes = costly.into_iter().map(|(route, it)| fix_for(route, it, latest_in_history(route, it)));
    let mut advice: Vec<_> = fixes.filter(|it| !it.is_only_to_wait()).take(MAX_ADVICE).collect();

    let turns = causes().map(|(_, cause)| cause.turns_unretried).sum();
    if turns > 0 {
        advice.push(Advice { turns, problem: None, fix: run_the_plugin() });
    }
    tiny_sort::stable::sort_by_key(&mut advice, |it| Reverse(it.turns));
    advice.truncate(MAX_ADVICE);
    advice
}

fn turns_needing_a_fix(cause: &CauseFigures) -> u64 {
    cause.turns_lost - cause.turns_unretried
}

fn is_worth_a_change(cause: &CauseFigures) -> bool {
    if cause.turns_lost > 0 { turns_needing_a_fix(cause) > 0 } else { cause.time_lost.ms() >= MIN_LOST_MS }
}

fn fix_for(route: &Route, figures: &CauseFigures, in_history: Option<Attempt>) -> Advice {
    let cause = figures.cause;
    let mut failure = in_history.unwrap_or_else(|| Attempt {
        place: Place { provider: route.provider.clone(), model: route.model.clone(), ..Place::default() },
        verdict: figures.latest_logged.clone().map(|(_, verdict)| verdict),
        ..Attempt::default()
    });
    let fix = failure.verdict.get_or_insert_with(|| explain(cause)).fix.clone();
    let problem = Problem { cause, lost_ms: figures.time_lost.ms(), failure };
    Advice { turns: turns_needing_a_fix(figures), problem: Some(problem), fix }
}

fn run_the_plugin() -> Text {
    text!(
        "Run dsh with the dsh-medic plugin in every profile. Without it, dsh gave up on failures that usually pass.",
        "请在每个 profile 中都启用 dsh-medic 插件。没有它时，dsh 放弃了这些通常会自行恢复的失败。"
    )
}
