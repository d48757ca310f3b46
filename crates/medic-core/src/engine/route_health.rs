//! What all conversations know of each route: whether it works, how much it takes at once, and whether it is down.

use std::collections::{HashMap, HashSet};

use super::clock::Time;
use super::concurrency::Concurrency;
use super::protocol::Id;
use super::reply_times::ReplyTimes;
use super::reporter::Reporter;
use super::server_check::ServerCheck;
use crate::config::settings::Route;
use crate::decide::RouteFacts;
use crate::repair::KnownRepairs;

/// A route has "just worked" for this long, which is enough for a slow tool to run between two steps.
pub const JUST_WORKED_MS: u64 = 1_800_000;
/// dsh keeps 4096 tokens of a window free, and a reply needs some room after that.
const ROOM_FOR_REPLY_TOKENS: u64 = 4096 + 1024;

/// What history knows from earlier dsh processes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EarlierRuns {
    /// The scheme, hostname and port of every server that has answered.
    pub answered_origins: Vec<String>,
    /// When each route last finished a reply, in ms since the epoch.
    pub last_successes: Vec<(Route, u64)>,
    /// Each route's latest good replies.
    pub replies: Vec<(Route, ReplyTimes)>,
}

/// What we have learned about how to send calls on a route.
#[derive(Debug, Default)]
pub(super) struct Learned {
    pub(super) repairs: KnownRepairs,
    pub(super) raises_output_limit: bool,
    pub(super) fills_call_ids: bool,
    /// A finish reason that dsh doesn't know, and that this server uses for the end.
    pub(super) end_word: Option<String>,
    /// The time to allow for the first output, or 0 if the route's timers have always sufficed.
    pub(super) first_output_ms: u64,
    pub(super) replies: ReplyTimes,
}

#[derive(Debug, Default)]
struct RouteState {
    learned: Learned,
    /// The route counts as having just worked until this [`Time::awake_ms`].
    just_worked_until: u64,
    largest_served_tokens: u64,
    context_window: Option<u64>,
    was_looked_up: bool,
    caused_fallback: bool,
    concurrency: Concurrency,
    check: Option<ServerCheck>,
}

#[derive(Debug, Default)]
pub(super) struct RouteHealth {
    routes: HashMap<Route, RouteState>,
    /// The scheme, hostname and port of every server that has answered.
    answered: HashSet<String>,
    /// False until history is read. Until then, we don't know whether a server answered an earlier dsh process.
    knows_history: bool,
}

impl RouteHealth {
    fn of(&mut self, route: &Route) -> &mut RouteState {
        self.routes.entry(route.clone()).or_default()
    }

    /// Adds what earlier dsh processes saw.
    pub(super) fn add_earlier_runs(&mut self, earlier_runs: EarlierRuns, time: Time) {
        self.answered.extend(earlier_runs.answered_origins);
        self.knows_history = true;
        for (route, replies) in earlier_runs.replies {
            self.learned(&route).replies.add(replies);
        }
        for (route, at_ms) in earlier_runs.last_successes {
            let left_ms = JUST_WORKED_MS.saturating_sub(time.epoch_ms.saturating_sub(at_ms));
            let state = self.of(&route);
            state.just_worked_until = state.just_worked_until.max(time.awake_ms + left_ms);
        }
    }

    /// Whether a server has ever answered; `None` while that isn't known.
    pub(super) fn has_answered(&self, origin: &str) -> Option<bool> {
        let has_answered = self.answered.contains(origin);
        if has_answered || self.knows_history { Some(has_answered) } else { None }
    }

    pub(super) fn note_answer(&mut self, origin: &str) {
        self.answered.insert(origin.into());
    }

    /// What a decision needs. The caller fills in `never_answered` and `has_other_waiters`.
    pub(super) fn facts(&mut self, route: &Route, time: Time) -> RouteFacts {
        let state = self.of(route);
        RouteFacts {
            just_worked: time.awake_ms < state.just_worked_until,
            has_worked: state.just_worked_until > 0,
            caused_fallback: state.caused_fallback,
            fills_call_ids: state.learned.fills_call_ids,
            raises_output_limit: state.learned.raises_output_limit,
            context_window: state.context_window,
            largest_served_tokens: state.largest_served_tokens,
            ..RouteFacts::default()
        }
    }

    /// Notes a finished reply, and says whether a turn had fallen back from the route.
    pub(super) fn note_success(&mut self, route: &Route, request_tokens: u64, time: Time) -> bool {
        let state = self.of(route);
        state.just_worked_until = time.awake_ms + JUST_WORKED_MS;
        state.largest_served_tokens = state.largest_served_tokens.max(request_tokens);
        state.check = None;
        std::mem::take(&mut state.caused_fallback)
    }

    /// We have confirmed a refusal. The route no longer counts as working, so the next turn believes it sooner.
    pub(super) fn forget_success(&mut self, route: &Route) {
        self.of(route).just_worked_until = 0;
    }

    pub(super) fn note_fallback_from(&mut self, route: &Route) {
        self.of(route).caused_fallback = true;
    }

    /// What was learned no longer holds once a provider's settings or key have changed.
    pub(super) fn forget(&mut self, provider: &str) {
        self.routes.retain(|route, _| route.provider != provider);
    }

    pub(super) fn learned(&mut self, route: &Route) -> &mut Learned {
        &mut self.of(route).learned
    }

    pub(super) fn concurrency(&mut self, route: &Route) -> &mut Concurrency {
        &mut self.of(route).concurrency
    }

    /// True the first time, when the caller should ask dsh about the model.
    pub(super) fn needs_look_up(&mut self, route: &Route) -> bool {
        !std::mem::replace(&mut self.of(route).was_looked_up, true)
    }

    pub(super) fn set_context_window(&mut self, route: &Route, tokens: Option<u64>) {
        self.of(route).context_window = tokens;
    }

    /// False if the route's window is known to be too small for a request of this size.
    pub(super) fn has_room_for(&self, route: &Route, request_tokens: Option<u64>) -> bool {
        match (self.routes.get(route).and_then(|state| state.context_window), request_tokens) {
            (Some(window), Some(tokens)) => tokens + ROOM_FOR_REPLY_TOKENS <= window,
            _ => true,
        }
    }

    /// Sets how we check for the server's return, if its latest failure allows that.
    pub(super) fn set_check(&mut self, route: &Route, check: Option<ServerCheck>) {
        self.of(route).check = check;
    }

    pub(super) fn is_seen_down(&self, route: &Route) -> bool {
        self.routes.get(route).and_then(|state| state.check.as_ref()).is_some_and(ServerCheck::is_seen_down)
    }

    /// Starts the checks that are due on the routes that someone waits for, and says when the next is.
    pub(super) fn start_checks(
        &mut self,
        is_awaited: impl Fn(&Route) -> bool,
        reporter: &mut Reporter,
        now: u64,
    ) -> Option<u64> {
        let mut later = Vec::new();
        for (route, state) in &mut self.routes {
            let Some(check) = &mut state.check else { continue };
            let Some(due_at) = check.next_at() else { continue };
            if !is_awaited(route) {
                continue;
            }
            if due_at > now {
                later.push(due_at);
                continue;
            }
            let id = reporter.new_id();
            reporter.push(check.start(id));
        }
        later.into_iter().min()
    }

    /// Takes a check's result, and gives the route if it has just come back.
    pub(super) fn finish_check(&mut self, id: Id, status: Option<u16>, now: u64) -> Option<&Route> {
        for (route, state) in &mut self.routes {
            if let Some(check) = &mut state.check
                && check.report(id, status, now)
            {
                return Some(route);
            }
        }
        None
    }
}
