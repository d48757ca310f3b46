//! The list of tasks for a terminal.

use medic_core::text;
use medic_core::text::{Lang, Text};
use medic_core::turn_state::TurnState;

use super::task::Task;
use crate::display::local_time;
use crate::output::HEADING;

pub(super) fn list(tasks: &[Task], period: &Text, lang: Lang) -> String {
    let (all, unfinished) = (tasks.len(), tasks.iter().filter(|task| task.ended != TurnState::Finished).count());
    let heading = text!(
        "Conversations {period}: {all}. Unfinished: {unfinished}.",
        "{period}共有 {all} 个对话，其中 {unfinished} 个未完成。",
        period = period
    );
    let entries: Vec<_> = tasks.iter().map(|task| entry(task, lang)).collect();
    format!("{}\n\n{}", heading.get(lang), entries.join("\n\n"))
}

fn entry(task: &Task, lang: Lang) -> String {
    let title = task.title.as_ref().map_or_else(|| text!("(no title)", "（无标题）"), Text::same);
    let (time, ended) = (local_time(task.at_ms), state_name(task.ended));
    let mut lines = vec![format!("{HEADING}{time}  [{}]  {}{HEADING:#}", ended.get(lang), title.get(lang))];
    let cause = task.cause.map(|cause| text!("{title} [{cause}]", "{title} [{cause}]", title = cause.title()));
    let cause_label = if task.ended.is_lost() {
        text!("cause: ", "原因：")
    } else {
        text!("last failure: ", "最近一次失败：")
    };
    let fields = [
        (text!("folder: ", "文件夹："), task.folder.as_ref().map(Text::same)),
        (text!("session: ", "会话："), Some(Text::same(&task.session))),
        (cause_label, cause),
        (text!("time lost: ", "损失时间："), (task.lost_ms > 0).then(|| Text::duration(task.lost_ms))),
        (text!("resume: ", "继续："), (task.ended != TurnState::Finished).then(|| how_to_resume(task))),
    ];
    for (label, value) in fields {
        if let Some(value) = value {
            lines.push(format!("  {}{}", label.get(lang), value.get(lang)));
        }
    }
    lines.join("\n")
}

fn how_to_resume(task: &Task) -> Text {
    match &task.resume {
        Some(command) => Text::same(command),
        None => text!(
            "run dsh --profile web, and open this conversation in the sidebar",
            "运行 dsh --profile web，然后在侧边栏中打开这个对话"
        ),
    }
}

fn state_name(state: TurnState) -> Text {
    match state {
        TurnState::Finished => text!("finished", "已完成"),
        TurnState::Lost => text!("lost", "失败"),
        TurnState::CutOff => text!("cut off at the output limit", "在输出上限处被截断"),
        TurnState::Stopped => text!("stopped by the user", "被用户停止"),
        TurnState::Interrupted => text!("interrupted", "被中断"),
        TurnState::Open => text!("still running or interrupted", "仍在运行或已被中断"),
    }
}
