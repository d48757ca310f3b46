//! Hands each request from the page to the part that answers it.
//!
//! A bad request gets a reply and never an error, because an error switches the plugin off.

use std::collections::HashMap;

use medic_core::config::ActiveConfig;
use medic_core::config::change::Action;
use medic_core::config::settings::Route;
use medic_core::engine::{Engine, Now};
use medic_core::record::Attempt;
use medic_core::text;
use medic_core::text::Text;
use medic_store::history::{self, History, Worker};
use medic_view::card::why_cards;
use medic_view::overview::overview;
use medic_view::protocol::{PageReply, PageRequest};
use medic_view::route_test::test_result;
use medic_view::rule_preview::rule_preview;
use medic_view::schedule::preview;
use medic_view::wait::wait_line;

use super::{chat, health};
use crate::mistakes::RunningProfile;
use crate::task::Task;

/// A `PageReply` in JSON.
pub enum PageAnswer {
    /// It is ready.
    Now(String),
    /// It needs history.
    Later(Task),
}

impl PageAnswer {
    pub(crate) fn not_understood() -> Self {
        Self::Now(json(&PageReply::Refused { message: not_understood() }))
    }
}

fn json(reply: &PageReply) -> String {
    serde_json::to_string(reply).unwrap_or_default()
}

fn not_understood() -> Text {
    text!(
        "dsh-medic didn't understand the request. If it was just updated, reload the page.",
        "dsh-medic 无法理解该请求。如果刚刚更新过，请刷新页面。"
    )
}

/// Reads a request to change a setting.
pub(crate) fn parse_action(request: &str) -> Result<Action, Text> {
    match serde_json::from_str(request) {
        Ok(PageRequest::Act { action }) => Ok(action),
        _ => Err(not_understood()),
    }
}

/// The parts of the plugin that the page's requests use.
pub(crate) struct Router<'a> {
    pub(crate) engine: &'a mut Engine,
    pub(crate) active: &'a ActiveConfig,
    pub(crate) history: &'a Worker,
    pub(crate) profile: &'a RunningProfile,
    pub(crate) tests: &'a HashMap<Route, Vec<Attempt>>,
    pub(crate) now: Now,
}

impl Router<'_> {
    pub(crate) fn answer(self, request: PageRequest) -> PageAnswer {
        let (active, now) = (self.active, self.now);
        let reply = match request {
            PageRequest::Act { .. } => return PageAnswer::not_understood(),
            PageRequest::Overview => PageReply::Overview(Box::new(overview(active))),
            PageRequest::Mistakes => PageReply::Mistakes { mistakes: self.profile.current_mistakes(active) },
            PageRequest::Schedule { provider, policy } => match preview(active, provider.as_deref(), &policy) {
                Ok(schedule) => PageReply::Schedule(schedule),
                Err(problems) => PageReply::Invalid { problems },
            },
            PageRequest::Wait { session } => {
                let line = self.engine.wait_of(&session, now).map(|wait| Box::new(wait_line(active, &session, wait)));
                PageReply::Wait { line, is_busy: self.engine.is_busy(&session) }
            }
            PageRequest::RetryNow { session } => {
                self.engine.retry_now(&session);
                PageReply::Wait { line: None, is_busy: self.engine.is_busy(&session) }
            }
            PageRequest::Continue { session, keep_trying, .. } => {
                if let Some(keep_trying) = keep_trying {
                    self.engine.keep_trying(&session, keep_trying.reset_at_ms, now);
                }
                PageReply::Continued { is_running: self.engine.is_running(&session) }
            }
            PageRequest::Notices { after_ms, look_back_ms } => {
                let alerts = self.engine.alerts_after(after_ms.unwrap_or(now.epoch_ms.saturating_sub(look_back_ms)));
                PageReply::Notices { notices: alerts.into_iter().map(Into::into).collect(), now_ms: now.epoch_ms }
            }
            // Only dsh knows the models, so the host fills them in.
            PageRequest::Models { .. } => PageReply::Models { models: Vec::new() },
            PageRequest::Test { route } | PageRequest::TestResult { route } => {
                let attempts = self.tests.get(&route).map_or(&[][..], Vec::as_slice);
                PageReply::TestResult(Box::new(test_result(active, attempts)))
            }
            PageRequest::Card { end } => {
                return self.ask_history(move |active, history| Ok(chat::card(active, history, end)));
            }
            PageRequest::Notes { session, end } => {
                return self.ask_history(move |active, history| chat::notes(active, history, &session, end));
            }
            PageRequest::Why { session, at_ms, inherited } => {
                return self.ask_history(move |active, history| {
                    let (cards, left_out) = why_cards(active, chat::failures(history, &session, &inherited)?, at_ms);
                    Ok(PageReply::Cards { cards, left_out })
                });
            }
            PageRequest::RulePreview { rule } => {
                return self.ask_history(move |_, history| {
                    let preview = rule_preview(&rule, &history.latest_failures(0)?);
                    Ok(preview.map_or_else(|problems| PageReply::Invalid { problems }, PageReply::RulePreview))
                });
            }
            PageRequest::Health { period } => {
                let slices = period.ending_at(now.epoch_ms);
                return self.ask_history(move |active, history| health::of_routes(active, history, slices));
            }
            PageRequest::Verdicts { period, route, cause } => {
                let since_ms = period.ending_at(now.epoch_ms).since_ms;
                return self
                    .ask_history(move |active, history| health::of_cause(active, history, &route, cause, since_ms));
            }
        };
        PageAnswer::Now(json(&reply))
    }

    fn ask_history(
        &self,
        view: impl FnOnce(&ActiveConfig, &History) -> Result<PageReply, history::Error> + Send + 'static,
    ) -> PageAnswer {
        let active = self.active.clone();
        PageAnswer::Later(Task::query(self.history, move |history| {
            let reply = view(&active, history).unwrap_or_else(|error| PageReply::Refused {
                message: text!("The history can't be read: {error}", "无法读取历史记录：{error}"),
            });
            Ok(json(&reply))
        }))
    }
}
