//! Works out how a conversation ended, and why.

use medic_core::cause::Cause;
use medic_core::redact::printable;
use medic_core::turn_state::TurnState;
use medic_store::history::History;
use medic_view::endings::Endings;
use serde::Serialize;

use super::resume::{self, Shell};
use super::sessions::{Conversation, Session};
use crate::app::App;
use crate::logged;
use crate::scan::Scan;

/// One conversation, and a line of `--json`. All of its text is safe to print.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Task {
    pub(super) session: String,
    pub(super) at_ms: u64,
    pub(super) folder: Option<String>,
    pub(super) title: Option<String>,
    pub(super) ended: TurnState,
    pub(super) cause: Option<Cause>,
    pub(super) lost_ms: u64,
    pub(super) subagents: usize,
    /// Absent when only the Web UI can resume it.
    pub(super) resume: Option<String>,
}

/// What we need to build a [`Task`], besides the conversation's logs.
pub(super) struct TaskBuilder<'a> {
    pub(super) app: &'a App,
    pub(super) scan: &'a Scan,
    pub(super) history: Option<&'a History>,
    pub(super) endings: Endings,
    pub(super) shell: Shell,
}

impl TaskBuilder<'_> {
    /// `None` for a conversation that has had no turn.
    pub(super) fn build(&self, conversation: &Conversation) -> Option<Task> {
        let (root, last_turn) = (&conversation.root, conversation.root.last_turn?);
        let ended = last_turn.state.corrected_by(self.endings.of_turn(&root.header.id, last_turn.number));
        let folder = root.header.cwd.as_deref();
        let resume = match folder {
            Some(folder) if root.can_resume_headless => {
                resume::command(self.shell, folder, &root.header.id, self.app.out.lang)
            }
            _ => None,
        };
        Some(Task {
            session: root.header.id.clone(),
            at_ms: conversation.sessions().filter_map(|it| it.last_turn).map(|turn| turn.at_ms).max()?,
            folder: folder.map(printable),
            title: root.title.as_deref().map(|title| self.app.redactor.quote(title)),
            ended,
            cause: match ended {
                TurnState::CutOff => Some(Cause::OutputCap),
                TurnState::Lost => self.cause_in(root, last_turn.number),
                _ => self.latest_cause(conversation),
            },
            lost_ms: conversation.sessions().map(|it| it.time_lost.ms()).fold(0, u64::saturating_add),
            subagents: conversation.subagents.len(),
            resume,
        })
    }

    fn latest_cause(&self, conversation: &Conversation) -> Option<Cause> {
        let failures = conversation.sessions().filter_map(|session| Some((session, session.last_failure.as_ref()?)));
        let (session, attempt) = failures.max_by_key(|(_, attempt)| attempt.at_ms)?;
        self.cause_in(session, attempt.turn)
    }

    /// History has the whole response and the log has only dsh's message, so we prefer history's cause.
    fn cause_in(&self, session: &Session, turn: u32) -> Option<Cause> {
        let from_history =
            self.scan.query_history(self.history, |history| history.latest_cause_in_turn(&session.header.id, turn));
        from_history.or_else(|| Some(logged::verdict(self.app, session.last_failure.as_ref()?)?.cause))
    }
}
