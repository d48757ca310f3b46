//! What the engine tells a decision about the step and the route.

use super::request_change::Unfinished;
use crate::config::settings::Route;
use crate::text;
use crate::text::Text;

/// The latest answers in a row which said that retrying soon won't help.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Refusals {
    /// How many.
    pub count: u32,
    /// The time from the first to the last.
    pub span_ms: u64,
    /// They had one cause and one status.
    pub are_alike: bool,
}

impl Refusals {
    /// A sentence that says how often the route refused, if it was more than once.
    pub fn wording(self) -> Option<Text> {
        let (count, seconds) = (self.count, (self.span_ms + 500) / 1000);
        match (count, self.are_alike) {
            (..=1, _) => None,
            (_, true) => Some(text!(
                "The route gave the same answer {count} times in {seconds} s.",
                "该路由在 {seconds} 秒内 {count} 次给出同样的响应。"
            )),
            (_, false) => Some(text!(
                "The route refused {count} times in a row in {seconds} s.",
                "该路由在 {seconds} 秒内连续 {count} 次拒绝请求。"
            )),
        }
    }
}

/// Who needs the reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Requester {
    /// A step of a turn.
    #[default]
    Step,
    /// A compaction that the user asked for, or that an overflow made necessary.
    NeededCompaction,
    /// A compaction that dsh began ahead of time.
    OptionalCompaction,
    /// The page's test of a route.
    Test,
}

/// The route that a turn would fall back to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NextRoute {
    /// The route.
    pub route: Route,
    /// The time until it may be tried.
    pub ready_in_ms: u64,
}

/// What this step, or this compaction, has tried. Times leave out any that the machine slept.
#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are separate facts")]
pub struct StepFacts {
    /// Who needs the reply.
    pub requester: Requester,
    /// Retries so far on this route.
    pub retries: u32,
    /// Those that followed a paid attempt.
    pub paid_retries: u32,
    /// The time since the first failure.
    pub failing_for_ms: u64,
    /// The time since the first failure on this route.
    pub failing_on_route_ms: u64,
    /// On this route, the failed attempt included.
    pub refusals: Refusals,
    /// Attempts in a row on this route that failed as this one did, itself included.
    pub repeats: u32,
    /// How often the reply has been continued.
    pub continuations: u32,
    /// What the last of those asked the model to finish.
    pub continuing: Option<Unfinished>,
    /// We left out a repair to test whether the route needs it, and the route refused the request.
    pub lacked_a_repair: bool,
    /// dsh has already been asked to compact, because it left the reply almost no room.
    pub has_compacted_for_reply: bool,
    /// Attempts on this route, the failed one included, that dsh alone would have compacted after.
    pub dsh_overflows: u32,
    /// dsh was asked to compact after this attempt, and couldn't.
    pub compaction_was_declined: bool,
    /// We ended the last wait early because the route seemed to be back, and the same failure came again.
    pub early_retry_failed: bool,
    /// The route isn't the one that the user chose.
    pub is_on_fallback: bool,
    /// The turn was on a fallback, and this step tests whether the route that the user chose is back.
    pub is_retesting_chosen_route: bool,
    /// How long the step may go on failing, if the task is unattended.
    pub unattended_ms: Option<u64>,
    /// The other route that is ready soonest, among those that the request fits.
    pub next_route: Option<NextRoute>,
}

/// What the route has done lately, in all conversations.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are separate facts")]
pub struct RouteFacts {
    /// It finished a reply a short while ago.
    pub just_worked: bool,
    /// It has finished a reply, and no turn has given up on it since.
    pub has_worked: bool,
    /// Its address is known never to have answered.
    pub never_answered: bool,
    /// A turn fell back from it, and it hasn't answered since.
    pub caused_fallback: bool,
    /// Other conversations wait to retry on it.
    pub has_other_waiters: bool,
    /// We give its tool calls ids.
    pub fills_call_ids: bool,
    /// We raise a tiny output limit.
    pub raises_output_limit: bool,
    /// Its window in dsh's settings.
    pub context_window: Option<u64>,
    /// The largest request that it has served.
    pub largest_served_tokens: u64,
}
