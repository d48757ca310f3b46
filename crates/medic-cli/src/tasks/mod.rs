//! `dsh-medic tasks`: recent conversations, how each ended, and how to resume it.

mod render;
mod resume;
mod sessions;
mod task;

use std::cmp::Reverse;

use medic_core::text;
use medic_core::turn_state::TurnState;
use medic_view::endings::Endings;
use resume::Shell;
use task::TaskBuilder;

use crate::app::App;
use crate::error::Error;
use crate::scan::Scan;
use crate::since;

pub(crate) fn run(app: &App, since: &str) -> Result<(), Error> {
    let since_ms = since::start_ms(since)?;
    let scan = Scan::new(app.home.sessions(), app.home.history(), app.out);
    let history = scan.open_history();
    let endings = Endings::recorded(&scan.query_history(history.as_ref(), |history| history.turns_since(since_ms)));
    let builder = TaskBuilder { app, scan: &scan, history: history.as_ref(), endings, shell: Shell::of_user() };
    let conversations = sessions::conversations(app, &scan, since_ms);
    let mut tasks: Vec<_> = conversations.iter().filter_map(|it| builder.build(it)).collect();
    tasks.retain(|task| task.at_ms >= since_ms);
    tiny_sort::stable::sort_by_key(&mut tasks, |task| (task.ended == TurnState::Finished, Reverse(task.at_ms)));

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
