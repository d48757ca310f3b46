//! What all conversations know of each route: whether it works, how much it takes at once, and whether it is down.

use std::collections::{HashMap, HashSet};

use super::clock::Time;
use super::concurrency::Concurrency;
use super::outbox::Outbox;
use super::protocol::{EarlierRuns, Id};
use super::reply_times::ReplyTimes;
use super::watch::Watch;
use crate::config::settings::Route;
use crate::decide::RouteFacts;
use crate::repair::KnownRepairs;

/// A route has "just worked" for this long, which is enough for a slow tool to run between two steps.
pub const JUST_WORKED_MS: u64 = 1_800_000;
/// dsh keeps 4096 tokens of a window free, and a reply needs some room after that.
const ROOM_FOR_REPLY_TOKENS: u64 = 4096 + 1024;

/// How calls on a route have to differ from dsh's.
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
struct Health {
    learned: Learned,
    /// Until when it counts as having just worked, on the waking clock.
    trusted_until: u64,
    largest_served_tokens: u64,
    context_window: Option<u64>,
    was_looked_up: bool,
    caused_fallback: bool,
    concurrency: Concurrency,
    watch: Option<Watch>,
}

#[derive(Debug, Default)]
pub(super) struct RouteHealth {
    routes: HashMap<Route, Health>,
    /// The scheme, host and port of every server that has answered.
    answered: HashSet<String>,
    /// Until history is read, a server that hasn't answered here may still have answered before.
    knows_history: bool,
}

impl RouteHealth {
    fn of(&mut self, route: &Route) -> &mut Health {
        self.routes.entry(route.clone()).or_default()
    }

    /// Takes in what earlier dsh processes saw.
    pub(super) fn recall(&mut self, earlier_runs: EarlierRuns, time: Time) {
        self.answered.extend(earlier_runs.answered_origins);
        self.knows_history = true;
        for (route, replies) in earlier_runs.replies {
            self.learned(&route).replies.add(replies);
        }
        for (route, at_ms) in earlier_runs.last_successes {
            let left_ms = JUST_WORKED_MS.saturating_sub(time.epoch_ms.saturating_sub(at_ms));
            let health = self.of(&route);
            health.trusted_until = health.trusted_until.max(time.awake_ms + left_ms);
        }
    }

    /// Whether a server has ever answered; `None` while that isn't known.
    pub(super) fn has_answered(&self, origin: &str) -> Option<bool> {
        let has_answered = self.answered.contains(origin);
        (has_answered || self.knows_history).then_some(has_answered)
    }

    pub(super) fn note_answer(&mut self, origin: &str) {
        self.answered.insert(origin.into());
    }

    /// What a decision needs. The caller knows the two facts that are left at their defaults.
    pub(super) fn record(&mut self, route: &Route, time: Time) -> RouteFacts {
        let health = self.of(route);
        RouteFacts {
            just_worked: time.awake_ms < health.trusted_until,
            has_worked: health.trusted_until > 0,
            caused_fallback: health.caused_fallback,
            fills_call_ids: health.learned.fills_call_ids,
            raises_output_limit: health.learned.raises_output_limit,
            context_window: health.context_window,
            largest_served_tokens: health.largest_served_tokens,
            ..RouteFacts::default()
        }
    }

    /// Notes a finished reply, and says whether a turn had fallen back from the route.
    pub(super) fn note_success(&mut self, route: &Route, request_tokens: u64, time: Time) -> bool {
        let health = self.of(route);
        health.trusted_until = time.awake_ms + JUST_WORKED_MS;
        health.largest_served_tokens = health.largest_served_tokens.max(request_tokens);
        health.watch = None;
        std::mem::take(&mut health.caused_fallback)
    }

    /// A refusal was confirmed, so the next turn need not confirm it again.
    pub(super) fn distrust(&mut self, route: &Route) {
        self.of(route).trusted_until = 0;
    }

    pub(super) fn note_left(&mut self, route: &Route) {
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
        match (self.routes.get(route).and_then(|health| health.context_window), request_tokens) {
            (Some(window), Some(tokens)) => tokens + ROOM_FOR_REPLY_TOKENS <= window,
            _ => true,
        }
    }

    /// The latest failure decides what is watched, if anything.
    pub(super) fn set_watch(&mut self, route: &Route, watch: Option<Watch>) {
        self.of(route).watch = watch;
    }

    pub(super) fn is_seen_down(&self, route: &Route) -> bool {
        self.routes.get(route).and_then(|health| health.watch.as_ref()).is_some_and(Watch::is_seen_down)
    }

    /// Starts the checks that are due on the routes that someone waits for, and says when the next is.
    pub(super) fn start_checks(
        &mut self,
        is_awaited: impl Fn(&Route) -> bool,
        outbox: &mut Outbox,
        now: u64,
    ) -> Option<u64> {
        let mut later = Vec::new();
        for (route, health) in &mut self.routes {
            let Some(watch) = &mut health.watch else { continue };
            match watch.next_at() {
                Some(_) if !is_awaited(route) => {}
                Some(at) if at <= now => {
                    let id = outbox.new_id();
                    outbox.push(watch.start(id));
                }
                at => later.extend(at),
            }
        }
        later.into_iter().min()
    }

    /// Takes a check's result, and gives the route if it has just come back.
    pub(super) fn finish_check(&mut self, id: Id, status: Option<u16>, now: u64) -> Option<&Route> {
        let mut watches = self.routes.iter_mut().filter_map(|(route, health)| Some((route, health.watch.as_mut()?)));
        watches.find_map(|(route, watch)| watch.report(id, status, now).then_some(route))
    }
}
