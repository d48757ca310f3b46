//! What all conversations know of a failing route: when it may next be tried, and by whom.

use url::Url;

use super::protocol::Id;
use crate::cause::Cause;
use crate::decide::Delay;
use crate::evidence::{Failure, Wire};

/// A slow model may take minutes to its first token, so the others wait only this long for the one that went first.
const SCOUT_PATIENCE_MS: u64 = 15_000;
/// An outage that nobody has looked at for this long says nothing of the present.
const STALE_AFTER_MS: u64 = 60_000;
const LOCAL_PROBE_INTERVAL_MS: u64 = 250;
const REMOTE_PROBE_INTERVAL_MS: u64 = 1000;

/// Whether a failure says something of the route, and not just of the one request.
pub(super) fn concerns_route(cause: Cause) -> bool {
    use Cause as C;
    matches!(
        cause,
        C::RateLimit | C::UsageWindow | C::Overloaded | C::UpstreamUnavailable | C::ModelLoading | C::RouterReload
    ) || matches!(cause, C::ServerUnreachable | C::ConnectTimeout | C::Dns | C::Proxy)
}

/// A [`Delay`] on the clock.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Due {
    pub(super) stated: u64,
    pub(super) soon: u64,
    pub(super) late: u64,
}

impl Due {
    pub(super) fn after(now: u64, delay: Delay) -> Self {
        Self { stated: now + delay.stated_ms, soon: now + delay.soon_ms, late: now + delay.late_ms }
    }

    pub(super) fn at(self, seen_down: bool) -> u64 {
        if seen_down { self.late } else { self.soon }
    }

    /// As early as the provider allows.
    pub(super) fn hasten(&mut self) {
        (self.soon, self.late) = (self.stated, self.stated);
    }
}

/// A check for a server's return that costs no tokens.
#[derive(Debug, Clone)]
pub(super) struct Watch {
    /// Addresses that may tell, the one in use last.
    urls: Vec<String>,
    connect_only: bool,
    interval_ms: u64,
    next_at: u64,
    in_flight: Option<Id>,
    seen_down: bool,
}

impl Watch {
    /// A watch on the server that `wire` went to, if this cause ends in a way that can be seen.
    pub(super) fn for_failure(cause: Cause, wire: &Wire) -> Option<Self> {
        let url = Url::parse(&wire.url).ok()?;
        let origin = url.origin().ascii_serialization();
        let urls = match cause {
            Cause::ServerUnreachable => vec![origin],
            Cause::ModelLoading => {
                let ends = ["/chat/completions", "/messages", "/responses"];
                let base = ends.iter().find_map(|end| url.path().strip_suffix(end)).unwrap_or_default();
                vec![format!("{origin}{base}/models"), format!("{origin}{}/health", base.trim_end_matches("/v1"))]
            }
            _ => return None,
        };
        let interval_ms =
            if crate::config::host::is_local(&url) { LOCAL_PROBE_INTERVAL_MS } else { REMOTE_PROBE_INTERVAL_MS };
        let connect_only = cause == Cause::ServerUnreachable;
        Some(Self { urls, connect_only, interval_ms, next_at: 0, in_flight: None, seen_down: false })
    }

    /// When the next check is due, unless one is under way or nothing can tell.
    pub(super) fn next_at(&self) -> Option<u64> {
        (self.in_flight.is_none() && !self.urls.is_empty()).then_some(self.next_at)
    }

    /// Starts a check, and gives its address and whether it only connects.
    pub(super) fn start(&mut self, id: Id) -> (String, bool) {
        self.in_flight = Some(id);
        (self.urls.last().cloned().unwrap_or_default(), self.connect_only)
    }

    /// Takes a check's result, and says whether the server has just come back.
    ///
    /// An address that was never seen failing proves nothing by answering: many say "ok" while the model loads.
    pub(super) fn report(&mut self, id: Id, status: Option<u16>, now: u64) -> bool {
        if self.in_flight.take_if(|started| *started == id).is_none() {
            return false;
        }
        if status.is_none_or(|status| matches!(status, 502 | 503)) {
            (self.seen_down, self.next_at) = (true, now + self.interval_ms);
            return false;
        }
        let is_back = std::mem::take(&mut self.seen_down);
        self.urls.truncate(if is_back { 0 } else { self.urls.len() - 1 });
        is_back
    }
}

/// A route that is failing.
#[derive(Debug)]
pub(super) struct Outage {
    pub(super) cause: Cause,
    /// Redacted, for the countdown of those held back.
    pub(super) failure: Failure,
    /// Failures in a row; those of requests sent together count once.
    pub(super) failures: u32,
    /// Only a call admitted after this one can tell that the outage is over.
    pub(super) learned_after: u64,
    pub(super) due: Due,
    pub(super) watch: Option<Watch>,
    /// The call that went first, and when.
    pub(super) scout: Option<(Id, u64)>,
}

impl Outage {
    pub(super) fn seen_down(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.seen_down)
    }

    /// When the next call may go.
    pub(super) fn opens_at(&self) -> u64 {
        self.due.at(self.seen_down()).max(self.scout.map_or(0, |(_, since)| since + SCOUT_PATIENCE_MS))
    }

    pub(super) fn is_stale(&self, now: u64) -> bool {
        now > self.opens_at().max(self.due.late) + STALE_AFTER_MS
    }
}
