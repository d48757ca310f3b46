//! Checks whether a server is back, without a model request and so without cost.

use url::Url;

use super::protocol::{Effect, Id};
use crate::cause::Cause;
use crate::config::dsh::is_local;
use crate::evidence::Wire;

const LOCAL_INTERVAL_MS: u64 = 250;
const REMOTE_INTERVAL_MS: u64 = 1000;

/// The health check URLs that a model request's server may have, the likeliest first.
pub fn health_check_urls(request_url: &str) -> Vec<String> {
    let Ok(url) = Url::parse(request_url) else { return Vec::new() };
    let origin = url.origin().ascii_serialization();
    let ends = ["/chat/completions", "/messages", "/responses"];
    let base = ends.iter().find_map(|end| url.path().strip_suffix(end)).unwrap_or_default();
    vec![format!("{origin}{}/health", base.trim_end_matches("/v1")), format!("{origin}{base}/models")]
}

#[derive(Debug, Clone)]
pub(super) struct ServerCheck {
    /// The URLs that may show whether the server is back. We use the last one.
    urls: Vec<String>,
    connect_only: bool,
    interval_ms: u64,
    next_at: u64,
    in_flight: Option<Id>,
    seen_down: bool,
}

impl ServerCheck {
    /// A check on the server that `wire` went to, if a check can see this kind of failure end.
    pub(super) fn for_failure(cause: Cause, wire: &Wire) -> Option<Self> {
        let url = Url::parse(&wire.url).ok()?;
        let origin = url.origin().ascii_serialization();
        let urls = match cause {
            Cause::ServerUnreachable => vec![origin],
            Cause::ModelLoading => health_check_urls(&wire.url).into_iter().rev().collect(),
            _ => return None,
        };
        let interval_ms = if is_local(&url) { LOCAL_INTERVAL_MS } else { REMOTE_INTERVAL_MS };
        let connect_only = cause == Cause::ServerUnreachable;
        Some(Self { urls, connect_only, interval_ms, next_at: 0, in_flight: None, seen_down: false })
    }

    pub(super) fn is_seen_down(&self) -> bool {
        self.seen_down
    }

    /// When the next check is due. `None` if one is under way, or no URL is left to try.
    pub(super) fn next_at(&self) -> Option<u64> {
        if self.in_flight.is_some() || self.urls.is_empty() { None } else { Some(self.next_at) }
    }

    pub(super) fn start(&mut self, id: Id) -> Effect {
        self.in_flight = Some(id);
        Effect::Probe { id, url: self.urls.last().cloned().unwrap_or_default(), connect_only: self.connect_only }
    }

    /// Takes a check's result, and says whether the server has just come back.
    ///
    /// If an address answered all through the outage, it can't tell us when the outage ends, so we try the next one.
    pub(super) fn report(&mut self, id: Id, status: Option<u16>, now: u64) -> bool {
        if self.in_flight.take_if(|started| *started == id).is_none() {
            return false;
        }
        if status.is_none_or(|status| matches!(status, 502 | 503)) {
            (self.seen_down, self.next_at) = (true, now + self.interval_ms);
            return false;
        }
        let is_back = std::mem::take(&mut self.seen_down);
        if is_back {
            self.urls.clear();
        } else {
            self.urls.pop();
        }
        is_back
    }
}
