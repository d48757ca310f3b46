//! The parts of the engine that handling one failure needs.

use crate::config::dsh::DshSettings;
use crate::config::policy::{Mode, Policy};
use crate::config::settings::{Route, Settings};
use crate::decide::{Decision, StepFacts};
use crate::engine::clock::Time;
use crate::engine::reporter::Reporter;
use crate::engine::route_health::RouteHealth;
use crate::engine::session::{FailedCall, Session};
use crate::engine::waits::Waits;

/// The failing session, and the parts of the engine that all sessions share. It is borrowed for one event.
pub(in crate::engine) struct RecoveryParts<'a> {
    pub(in crate::engine) settings: &'a Settings,
    pub(in crate::engine) dsh: &'a DshSettings,
    pub(in crate::engine) session: &'a mut Session,
    pub(in crate::engine) health: &'a mut RouteHealth,
    pub(in crate::engine) waits: &'a mut Waits,
    pub(in crate::engine) reporter: &'a mut Reporter,
    /// How long a step may go on failing, if the user told this conversation to keep trying.
    pub(in crate::engine) keep_trying_ms: Option<u64>,
    pub(in crate::engine) random: f64,
    pub(in crate::engine) time: Time,
}

impl RecoveryParts<'_> {
    pub(super) fn policy(&self, route: &Route) -> Policy {
        self.dsh.plan(&route.provider, self.settings.for_route(route)).policy
    }

    /// The policy that the `next` line and dsh's countdown show. An unattended task has no limit on its retries.
    pub(super) fn shown_policy(&self, route: &Route, decision: &Decision) -> Policy {
        let policy = self.policy(route);
        if decision.is_unattended { Policy { mode: Mode::Always, ..policy } } else { policy }
    }

    pub(super) fn step_facts(&mut self, failed: &FailedCall) -> StepFacts {
        let state = self.session.retry_state(failed.record.purpose);
        state.map(|state| state.step_facts(&failed.route, self.time.awake_ms)).unwrap_or_default()
    }
}
