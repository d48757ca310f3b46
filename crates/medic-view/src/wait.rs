//! The line above the chat's input box during a wait, and the browser's notifications for a user who is away.

use medic_core::cause::Cause;
use medic_core::config::ActiveConfig;
use medic_core::engine::{Alert, WaitView};
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

use crate::card::{Card, card};

/// The fallback that takes over if the route goes on failing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PlannedFallbackView {
    /// Its provider and model.
    pub route: String,
    /// The longest time until then.
    pub in_ms: u64,
}

/// What a conversation is waiting for. The page counts its times down.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct WaitLine {
    /// The cause of the wait; absent in the queue for a slot.
    pub cause: Option<Cause>,
    /// Its heading.
    pub title: Text,
    /// Whether a subagent or a compaction is waiting, and whether the task is unattended.
    pub tags: Vec<Text>,
    /// One line on why.
    pub detail: Text,
    /// The time until the next attempt, which "Retry now" would cut short; absent if it is queued or under way.
    pub left_ms: Option<u64>,
    /// Absent when no fallback is due.
    pub planned_fallback: Option<PlannedFallbackView>,
    /// The failure with its fix, once it has happened twice in a row.
    pub card: Option<Card>,
}

/// The line that `session` shows for a wait.
pub fn wait_line(active: &ActiveConfig, session: &str, wait: WaitView) -> WaitLine {
    let (title, detail) = match wait.cause {
        Some(cause) => (cause.title(), cause.meaning()),
        None => (
            text!("Queued", "排队中"),
            text!("Queued until the route has a free slot.", "正在排队，等待路由空出并发名额。"),
        ),
    };
    let tags = [
        (wait.session != session).then(|| text!("Subagent", "子代理")),
        wait.is_compaction.then(|| text!("Compaction", "上下文压缩")),
        wait.is_unattended.then(|| text!("Keeps trying", "持续尝试")),
    ];
    WaitLine {
        cause: wait.cause,
        title,
        tags: tags.into_iter().flatten().collect(),
        detail,
        left_ms: wait.left_ms,
        planned_fallback: wait
            .planned_fallback
            .map(|it| PlannedFallbackView { route: it.route.to_string(), in_ms: it.ready_in_ms }),
        card: wait.repeated_failure.and_then(|failure| card(active, &failure, None)),
    }
}

/// A notification from the browser.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Notice {
    /// The same in every tab, so that the browser shows it once.
    pub id: String,
    /// What happened.
    pub title: Text,
    /// On which route, and why.
    pub body: Text,
}

impl From<Alert> for Notice {
    fn from(Alert { place, cause, is_lost }: Alert) -> Self {
        let title = if is_lost {
            text!("dsh: a task has stopped", "dsh：任务已中断")
        } else {
            text!("dsh: a task is waiting", "dsh：任务正在等待")
        };
        let route = place.route();
        let body = text!("{route}: {why}", "{route}：{why}", why = cause.meaning());
        Self { id: format!("{}/{}/{is_lost}", place.session, place.at_ms), title, body }
    }
}
