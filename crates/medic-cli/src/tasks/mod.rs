//! `dsh-medic tasks`: recent conversations, how each ended, and how to resume it.

mod render;
mod resume;
mod sessions;

use std::cmp::Reverse;

use jiff::ZonedDateTime;
use medic_core::cause::Cause;
use medic_core::redact::printable;
use medic_core::text;
use medic_core::turn_state::TurnState;
use medic_store::history::History;
use medic_view::endings::Endings;
use resume::Shell;
use serde::Serialize;
use sessions::{Conversation, Session};

use crate::error::Error;
use crate::scan::Scan;
use crate::{App, logged, since};

/// One conversation, and a line of `--json`. All of its text is safe to print.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    session: String,
    at_ms: u64,
    folder: Option<String>,
    title: Option<String>,
    ended: TurnState,
    cause: Option<Cause>,
    lost_ms: u64,
    subagents: usize,
    /// Absent when only the Web UI can resume it.
    resume: Option<String>,
}

pub(crate) fn run(app: &App, since: &str) -> Result<(), Error> {
    let since_ms = since::parse(since, &ZonedDateTime::now()).ok_or_else(|| Error::BadSince(since.into()))?;
    let scan = Scan::new(app.home.sessions(), app.home.history(), app.out);
    let history = scan.open_history();
    let endings = Endings::recorded(&scan.ask(history.as_ref(), |history| history.turns_since(since_ms)));
    let sources = Sources { app, scan: &scan, history: history.as_ref(), endings, shell: Shell::of_user() };
    let conversations = sessions::conversations(app, &scan, since_ms);
    let mut tasks: Vec<_> = conversations.iter().filter_map(|it| sources.task(it)).collect();
    tasks.retain(|task| task.at_ms >= since_ms);
    tasks.sort_by_key(|task| (task.ended == TurnState::Finished, Reverse(task.at_ms)));

    let period = since::period(since_ms);
    if tasks.is_empty() {
        if !scan.was_complete() {
            return Err(Error::Inconclusive(scan.searched()));
        }
        let nothing = text!("No conversations are on record {period}.", "{period}没有对话记录。", period = period);
        return app.out.print_nothing(&nothing.then(&scan.searched()));
    }
    if app.out.json {
        return tasks.iter().try_for_each(|task| app.out.print_json(task));
    }
    app.out.print(&render::list(&tasks, &period, app.out.lang))
}

/// What a task is worked out from, besides its logs.
struct Sources<'a> {
    app: &'a App,
    scan: &'a Scan,
    history: Option<&'a History>,
    endings: Endings,
    shell: Shell,
}

impl Sources<'_> {
    /// `None` for a conversation that has had no turn.
    fn task(&self, conversation: &Conversation) -> Option<Task> {
        let (root, last_turn) = (&conversation.root, conversation.root.last_turn?);
        let ended = last_turn.state.corrected_by(self.endings.of_turn(&root.header.id, last_turn.number));
        let folder = root.header.cwd.as_deref();
        let resumable_in = folder.filter(|_| root.can_resume_headless);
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
            resume: resumable_in.and_then(|it| resume::command(self.shell, it, &root.header.id, self.app.out.lang)),
        })
    }

    fn latest_cause(&self, conversation: &Conversation) -> Option<Cause> {
        let failures = conversation.sessions().filter_map(|session| Some((session, session.last_failure.as_ref()?)));
        let (session, call) = failures.max_by_key(|(_, call)| call.at_ms)?;
        self.cause_in(session, call.turn)
    }

    /// History saw the wire, so its cause outranks the one read from dsh's message.
    fn cause_in(&self, session: &Session, turn: u32) -> Option<Cause> {
        let watched = self.scan.ask(self.history, |history| history.latest_cause_in_turn(&session.header.id, turn));
        watched.or_else(|| Some(logged::verdict(self.app, session.last_failure.as_ref()?)?.cause))
    }
}
