//! How a call goes out: its timers, the reply that it continues, and the edits to its body. It keeps no state of its own.

use super::attempt_log::{AttemptLog, Continuing};
use super::calls::Call;
use super::protocol::{Continuation, FallbackPlan, SendPlan};
use super::reply_times::FirstOutputLimits;
use super::route_health::RouteHealth;
use super::session::Session;
use crate::config::dsh::DshSettings;
use crate::config::settings::Settings;
use crate::record::Purpose;
use crate::repair;
use crate::repair::Edit;

/// The output limit that a call gets where dsh would leave it almost none.
pub(super) const ROOMY_OUTPUT_LIMIT: u64 = 2048;
/// One step tests no more groups of repairs than this, so that a long list doesn't hold it up.
const MAX_TESTS_IN_A_STEP: u32 = 4;

/// The parts of the engine that one call concerns.
pub(super) struct Sender<'a> {
    pub(super) settings: &'a Settings,
    pub(super) dsh: &'a DshSettings,
    pub(super) health: &'a mut RouteHealth,
    pub(super) session: Option<&'a mut Session>,
    pub(super) call: &'a Call,
}

impl Sender<'_> {
    fn log(&mut self) -> Option<&mut AttemptLog> {
        self.session.as_deref_mut()?.log(self.call.purpose)
    }

    /// A test is sent without the repairs that we know, so that it shows which ones the route needs.
    fn is_test(&self) -> bool {
        self.session.as_deref().is_some_and(Session::is_test)
    }

    fn may_repair(&self) -> bool {
        self.settings.recover && self.settings.repair
    }

    pub(super) fn first_output_limits(&mut self) -> FirstOutputLimits {
        let route = &self.call.route;
        let may_repair = self.may_repair();
        let Some(log) = self.log().filter(|_| may_repair) else { return FirstOutputLimits::default() };
        let sure_ms = log.on(route).longer_timer_ms.max(self.health.learned(route).first_output_ms);
        let is_local = self.dsh.provider(&route.provider).is_some_and(crate::config::dsh::Provider::is_local);
        let timers = self.dsh.timers(&route.provider, self.settings);
        FirstOutputLimits::new(&timers, sure_ms, is_local, self.settings.max_wait_ms)
    }

    pub(super) fn plan(&mut self) -> SendPlan {
        let (call, may_repair) = (self.call, self.may_repair());
        let timers = self.dsh.timers(&call.route.provider, self.settings);
        let limits = self.first_output_limits();
        let may_end_stall =
            may_repair && call.purpose == Purpose::Step && self.log().is_some_and(|log| !log.has_stalled);
        let continuation = self.log().and_then(|log| log.continuing).map(|continuing| match continuing {
            Continuing::Asking(unfinished) => Continuation::Ask { note: unfinished.note_for_model() },
            Continuing::Ended { is_complete } => Continuation::Replay { is_complete },
        });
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
        let mut edits: Vec<Edit> = learned.repairs.edits().filter(|_| !is_test).cloned().collect();
        // A summary that is to make room needs room itself. A title's small limit is meant.
        let step_lacks_room = self
            .session
            .as_deref_mut()
            .and_then(|it| it.log(Purpose::Step))
            .is_some_and(|it| it.has_compacted_for_reply);
        let needs_room = match call.purpose {
            Purpose::Step => learned.raises_output_limit,
            Purpose::Compaction => learned.raises_output_limit || step_lacks_room,
            _ => false,
        };
        for found in self.log().map(|log| log.on(&call.route).search.in_force()).unwrap_or_default() {
            edits.retain(|known| !found.edit.conflicts_with(known));
            edits.push(found.edit);
        }
        edits.extend(needs_room.then_some(Edit::RaiseOutputLimit(ROOMY_OUTPUT_LIMIT)));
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
        let on_route = self.session.as_deref_mut()?.log(self.call.purpose)?.on(route);
        if is_test || on_route.search.trials() > 0 || on_route.repair_tests >= MAX_TESTS_IN_A_STEP {
            return None;
        }
        // A request that the edits wouldn't change can't tell us anything about them.
        let group =
            self.health.learned(route).repairs.unproven().find(|group| repair::apply(url, body, group).is_some())?;
        on_route.repair_tests += 1;
        on_route.left_out = Some(group.clone());
        on_route.left_out.clone()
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
