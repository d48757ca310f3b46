//! How a call is sent: its route, its timers, the reply that it continues, and the edits to its body.

use super::calls::Call;
use super::protocol::{Continuation, FallbackPlan, SendPlan};
use super::reply_times::FirstOutputLimits;
use super::retry_state::{Continuing, RetryState};
use super::route_health::RouteHealth;
use super::session::Session;
use crate::config::dsh::{DshSettings, Provider};
use crate::config::settings::Settings;
use crate::record::Purpose;
use crate::repair;
use crate::repair::Edit;

/// The output limit that a call gets where dsh would leave it almost none.
const RAISED_OUTPUT_LIMIT: u64 = 2048;
/// One step tests no more groups of repairs than this, so that a long list doesn't hold it up.
const MAX_TESTS_IN_A_STEP: u32 = 4;

/// A call that is about to be sent, with the parts of the engine that decide how.
pub(super) struct OutgoingCall<'a> {
    pub(super) settings: &'a Settings,
    pub(super) dsh: &'a DshSettings,
    pub(super) health: &'a mut RouteHealth,
    pub(super) session: Option<&'a mut Session>,
    pub(super) call: &'a Call,
}

impl OutgoingCall<'_> {
    fn retry_state(&mut self) -> Option<&mut RetryState> {
        self.session.as_deref_mut()?.retry_state(self.call.purpose)
    }

    /// A test is sent without the repairs that we know, so that it shows which ones the route needs.
    fn is_test(&self) -> bool {
        self.session.as_deref().is_some_and(Session::is_test)
    }

    fn may_repair(&self) -> bool {
        self.settings.recover && self.settings.repair
    }

    pub(super) fn first_output_limits(&mut self) -> FirstOutputLimits {
        if !self.may_repair() {
            return FirstOutputLimits::default();
        }
        let route = &self.call.route;
        let Some(state) = self.retry_state() else { return FirstOutputLimits::default() };
        let always_ms = state.on(route).longer_timer_ms.max(self.health.learned(route).first_output_ms);
        let is_local = self.dsh.provider(&route.provider).is_some_and(Provider::is_local);
        let timers = self.dsh.timers(&route.provider, self.settings);
        FirstOutputLimits::new(&timers, always_ms, is_local, self.settings.max_wait_ms)
    }

    pub(super) fn plan(&mut self) -> SendPlan {
        let (call, may_repair) = (self.call, self.may_repair());
        let timers = self.dsh.timers(&call.route.provider, self.settings);
        let limits = self.first_output_limits();
        let may_end_stall =
            may_repair && call.purpose == Purpose::Step && self.retry_state().is_some_and(|state| !state.has_stalled);
        let continuation = match self.retry_state().and_then(|state| state.continuing) {
            Some(Continuing::Asking(unfinished)) => Some(Continuation::Ask { note: unfinished.note_for_model() }),
            Some(Continuing::Ended { is_complete }) => Some(Continuation::Replay { is_complete }),
            None => None,
        };
        let edits_body = !self.edits().is_empty();
        let learned = self.health.learned(&call.route);
        SendPlan {
            fallback: fallback_plan(call),
            node_timeout_ms: limits.node_timeout_ms(&timers),
            may_cut: self.settings.recover,
            reads_body: self.settings.recover,
            edits_body,
            continuation,
            fills_call_ids: may_repair && learned.fills_call_ids,
            extendable_timers: limits.extendable_timers(&timers),
            stall_ms: if may_end_stall { learned.replies.stall_ms(&timers) } else { None },
        }
    }

    /// What the route is known to need, and what this request is trying.
    fn edits(&mut self) -> Vec<Edit> {
        if !self.may_repair() {
            return Vec::new();
        }
        let call = self.call;
        let is_test = self.is_test();
        let learned = self.health.learned(&call.route);
        let mut edits: Vec<Edit> = if is_test { Vec::new() } else { learned.repairs.edits().cloned().collect() };
        // If the step had no room for its reply, the summary has none either. A title's limit is small on purpose.
        let step = self.session.as_deref_mut().and_then(|session| session.retry_state(Purpose::Step));
        let step_lacks_room = step.is_some_and(|step| step.has_compacted_for_reply);
        let needs_room = match call.purpose {
            Purpose::Step => learned.raises_output_limit,
            Purpose::Compaction => learned.raises_output_limit || step_lacks_room,
            _ => false,
        };
        for found in self.retry_state().map(|state| state.on(&call.route).search.in_force()).unwrap_or_default() {
            edits.retain(|known| !found.edit.conflicts_with(known));
            edits.push(found.edit);
        }
        if needs_room {
            edits.push(Edit::RaiseOutputLimit(RAISED_OUTPUT_LIMIT));
        }
        edits
    }

    /// The body to send in place of dsh's, if it differs.
    pub(super) fn edit_body(&mut self, url: &str, body: &str) -> Option<String> {
        let mut edits = self.edits();
        if let Some(group) = self.group_to_test(url, body) {
            edits.retain(|edit| !group.contains(edit));
        }
        repair::apply(url, body, &edits)
    }

    /// Picks repairs that this request is to be sent without, to see whether the route needs them.
    fn group_to_test(&mut self, url: &str, body: &str) -> Option<Vec<Edit>> {
        let (route, is_test) = (&self.call.route, self.is_test());
        let on_route = self.session.as_deref_mut()?.retry_state(self.call.purpose)?.on(route);
        if is_test || on_route.search.trials() > 0 || on_route.repair_tests >= MAX_TESTS_IN_A_STEP {
            return None;
        }
        // A request that the edits wouldn't change can't tell us anything about them.
        let group =
            self.health.learned(route).repairs.unproven().find(|group| repair::apply(url, body, group).is_some())?;
        on_route.repair_tests += 1;
        on_route.left_out = Some(group.clone());
        Some(group.clone())
    }
}

fn fallback_plan(call: &Call) -> Option<FallbackPlan> {
    if call.route == call.chosen {
        return None;
    }
    Some(FallbackPlan {
        route: call.route.clone(),
        // The effort was set for the chosen model, and the fallback may refuse it.
        keeps_reasoning_effort: false,
        // A step's output limit is the chosen model's too. The limit of a summary or a title suits any model.
        keeps_max_tokens: call.names_its_purpose,
    })
}
