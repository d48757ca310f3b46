//! The ways to change a request and send it again at once. None of them uses up a retry.

use crate::repair::{Edit, Trial};
use crate::text;
use crate::text::Text;

/// What kept a reply from being finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unfinished {
    /// The output limit, in the answer's text.
    CutInText,
    /// The output limit, before any answer.
    CutInReasoning,
    /// The output limit, in a tool call.
    CutInToolCall,
    /// The model stopped after its reasoning.
    NoAnswer,
    /// A tool call has no name.
    UnnamedToolCall,
}

impl Unfinished {
    /// What the model is told. It is sent with the one request, and never stored in the conversation.
    pub fn note_for_model(self) -> String {
        let note = match self {
            Self::CutInText => {
                "Your last message was cut off at the output limit. Continue it from the exact character where it \
                 stopped. Do not repeat any of it, and add no introduction."
            }
            Self::CutInReasoning => {
                "Your last message holds your reasoning so far, which was cut off at the output limit. Do not repeat \
                 it. Keep further reasoning short, and give your answer or call a tool."
            }
            Self::CutInToolCall => {
                "Your last message was cut off at the output limit inside a tool call. No tool call of that message \
                 was run, so nothing ran and nothing was changed. Make the calls again. If the arguments were long, \
                 split the work into several smaller calls."
            }
            Self::NoAnswer => {
                "Your last message held only reasoning, with no answer and no tool call. Continue the task now: give \
                 your answer or call a tool."
            }
            Self::UnnamedToolCall => {
                "Your last message held a tool call with no name, so nothing ran. Make the call again with the name \
                 of one of your tools, or give your answer."
            }
        };
        format!("{note} Keep to the language of the conversation, and do not mention this note.")
    }

    fn wording(self) -> Text {
        match self {
            Self::CutInText | Self::CutInReasoning => {
                text!("continue the reply where the output limit cut it off", "从输出上限截断处继续回复")
            }
            Self::CutInToolCall => text!(
                "make its tool call again, since the output limit cut it off and nothing ran",
                "重新发起工具调用（原调用被输出上限截断，未执行任何操作）"
            ),
            Self::NoAnswer => text!("give the answer that its reasoning lacked", "在思考之后给出回答"),
            Self::UnnamedToolCall => {
                text!("make its tool call again with a name; nothing ran", "带上工具名称重新调用（未执行任何操作）")
            }
        }
    }
}

/// How the next attempt differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RequestChange {
    /// It gets these edits, besides those that the route is known to need.
    Repair(Trial),
    /// It gets back a repair that the last attempt left out as a test.
    RestoreRepair,
    /// It asks the model to go on. `number` counts from 1.
    Continue {
        /// Why.
        unfinished: Unfinished,
        /// Which continuation of this reply it is.
        number: u32,
        /// `maxContinues`.
        most: u64,
    },
    /// It gets a useful output limit, where dsh would leave it almost none.
    RaiseOutputLimit,
    /// Tool calls with no id get one.
    FillCallIds,
    /// We wait for as long as dsh's timers allow, even if the reply stalls.
    AllowFullTime,
    /// It isn't sent: the reply so far is handed to dsh, as finished or as cut off.
    EndWithReplySoFar {
        /// The model has nothing to add.
        is_complete: bool,
    },
}

/// "A, B and C", for edits.
pub fn edits_wording<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Text {
    let mut phrases: Vec<_> = edits.into_iter().map(Edit::wording).collect();
    let last = phrases.pop().unwrap_or_default();
    match phrases.into_iter().reduce(|all, next| text!("{all}, {next}", "{all}，{next}", all = all, next = next)) {
        Some(others) => text!("{others} and {last}", "{others}，{last}", others = others, last = last),
        None => last,
    }
}

impl RequestChange {
    pub(super) fn wording(&self) -> Text {
        match self {
            Self::Repair(Trial { edits, is_indicated: true }) => {
                text!("repair the request: retry with {edits}", "修正请求后重试：{edits}", edits = edits_wording(edits))
            }
            Self::Repair(Trial { edits, is_indicated: false }) => text!(
                "look for a repair: retry with {edits}",
                "尝试找出修正方法并重试：{edits}",
                edits = edits_wording(edits)
            ),
            Self::RestoreRepair => text!(
                "retry with the repair that was left out as a test, since the route does need it",
                "恢复为验证而省去的修正后重试：该路由确实需要它"
            ),
            Self::Continue { unfinished, number, most } => text!(
                "ask the model to {what} (continuation {number} of {most})",
                "让模型{what}（第 {number} 次续写，共 {most} 次）",
                what = unfinished.wording()
            ),
            Self::RaiseOutputLimit => text!(
                "retry with a higher output limit, since dsh leaves almost none in a window this small",
                "调高输出上限后重试：窗口太小，dsh 几乎没有给输出留出空间"
            ),
            Self::FillCallIds => text!("retry, and give its tool calls ids", "重试，并为工具调用补上 id"),
            Self::AllowFullTime => text!("retry now, with the route's full time", "立即重试，并给足该路由的完整时限"),
            Self::EndWithReplySoFar { .. } => text!("the turn ends with the reply so far", "本轮以现有的回复结束"),
        }
    }

    /// The line that tells the user afterwards. A repair gets its line only once it has worked.
    pub fn remedy(&self) -> Option<Text> {
        match self {
            Self::Continue { unfinished, .. } => Some(text!(
                "dsh-medic asked the model to {what}.",
                "dsh-medic 已让模型{what}。",
                what = unfinished.wording()
            )),
            Self::RaiseOutputLimit => Some(text!(
                "dsh-medic raised the output limit, since dsh leaves almost none in a window this small.",
                "窗口太小，dsh 几乎没有给输出留出空间，dsh-medic 已调高输出上限。"
            )),
            Self::FillCallIds => Some(text!(
                "dsh-medic gives this model's tool calls the ids that they lack.",
                "dsh-medic 会为该模型的工具调用补上缺少的 id。"
            )),
            Self::AllowFullTime => Some(text!(
                "dsh-medic ended a stalled reply early, and asked again.",
                "dsh-medic 提前结束了停滞的回复，并已重新请求。"
            )),
            Self::Repair(_) | Self::RestoreRepair | Self::EndWithReplySoFar { .. } => None,
        }
    }
}
