//! Sentences that several fixes use.

use crate::config::dsh::{DshSettings, Interface};
use crate::text;
use crate::text::Text;
use crate::verdict::{Change, as_yaml};

/// "Set a to 2 (now 1) and b to 3 under …".
pub(super) fn set_sentence(changes: &[Change], place: &Text) -> Option<Text> {
    let clauses = changes.iter().map(|Change { key, from, to, .. }| {
        let to = as_yaml(to);
        match from.as_ref().map(as_yaml) {
            Some(from) => text!("{key} to {to} (now {from})", "{key} 设为 {to}（当前为 {from}）"),
            None => text!("{key} to {to}", "{key} 设为 {to}"),
        }
    });
    let all = clauses.reduce(|all, next| text!("{all} and {next}", "{all}、{next}", all = all, next = next))?;
    Some(text!("Set {all} {place}.", "{place}，把 {all}。", all = all, place = place))
}

/// How to get a shorter conversation.
pub(in crate::diagnose) fn shorten(dsh: &DshSettings) -> Text {
    if is_headless(dsh) {
        return text!("Start a new conversation, with a smaller part of the task.", "请新建对话，并缩小任务范围。");
    }
    text!("Run /compact, or start a new conversation.", "请运行 /compact，或新建对话。")
}

pub(super) fn server_window() -> Text {
    text!(
        "The server's window is --ctx-size in llama.cpp, OLLAMA_CONTEXT_LENGTH in Ollama, Context Length in LM Studio and --max-model-len in vLLM.",
        "服务器的窗口由 llama.cpp 的 --ctx-size、Ollama 的 OLLAMA_CONTEXT_LENGTH、LM Studio 的 Context Length 或 vLLM 的 --max-model-len 决定。"
    )
}

/// A headless run has neither commands nor a settings page.
pub(super) fn is_headless(dsh: &DshSettings) -> bool {
    dsh.interface == Some(Interface::Headless)
}
