//! Fixes for a tool that ran past its time limit.

use serde_json::json;

use super::advice::Advice;
use super::preset_row::{assign, place, with_preset_steps};
use super::snippet::{self, keys};
use crate::config::dsh::DshSettings;
use crate::text;

const DEFAULT_TOOL_LIMIT_MS: u64 = 60_000;
const TOOL_RAISE_FACTOR: u64 = 4;
/// dsh's default `maxTimeoutMs`, to which it silently cuts a shell command's limit.
const MAX_SHELL_LIMIT_MS: u64 = 600_000;

pub(in crate::diagnose) fn raise_tool_limit<'a>(dsh: &'a DshSettings, tool: &str, limit_ms: Option<u64>) -> Advice<'a> {
    let to = limit_ms.unwrap_or(DEFAULT_TOOL_LIMIT_MS).saturating_mul(TOOL_RAISE_FACTOR).max(DEFAULT_TOOL_LIMIT_MS);
    let (row, key) = match tool {
        "bash" | "pwsh" => return raise_shell_limit(dsh, &format!("{tool}-sandbox"), limit_ms, to),
        "web_fetch" => ("tool-web", "fetchTimeoutMs"),
        "web_search" => ("tool-web", "searchTimeoutMs"),
        "glob" | "grep" => ("tool-fs-search", "timeoutMs"),
        _ => {
            return text!(
                "Raise the limit to {to} ms in the row of the plugin that provides the tool (toolCallTimeoutMs for an MCP server), or give the tool less to do.",
                "请在提供该工具的插件配置中把时限调到 {to} 毫秒（MCP 服务器为 toolCallTimeoutMs），或减少该工具的工作量。"
            )
            .into();
        }
    };
    let words = text!(
        "Give the tool less to do, or set {key} to {to} {place}, keeping the other keys that dsh gives it.",
        "请减少该工具的工作量，或{place}把 {key} 设为 {to}，并保留 dsh 原有的其他键。",
        place = place(dsh, row)
    );
    Advice { assignments: assign(dsh, row, &keys([key]), to), ..with_preset_steps(dsh, words).into() }
}

/// The shell's plugin is not part of an agent preset, so its row also applies in the Web UI.
fn raise_shell_limit<'a>(dsh: &'a DshSettings, row: &str, limit_ms: Option<u64>, wanted_ms: u64) -> Advice<'a> {
    let config = dsh.config_of(row);
    let to = wanted_ms.min(config["maxTimeoutMs"].as_u64().unwrap_or(MAX_SHELL_LIMIT_MS));
    if limit_ms.is_some_and(|limit_ms| limit_ms >= to) {
        return text!(
            "Ask the model to run the command in the background: dsh allows no longer limit.",
            "请让模型在后台运行该命令：dsh 不允许更长的时限。"
        )
        .into();
    }
    let words = text!(
        "Ask the model to pass a timeoutMs of {to} or to run the command in the background.",
        "可以让模型把 timeoutMs 设为 {to}，或在后台运行该命令。"
    );
    // If the limit was not the default, the model chose it, and raising the default would not help.
    if limit_ms != config["timeoutMs"].as_u64() {
        return words.into();
    }
    let default = text!(
        "To raise the default, set timeoutMs to {to} {place}.",
        "若要调大默认值，请{place}把 timeoutMs 设为 {to}。",
        place = dsh.row(row, "")
    );
    Advice { assignments: snippet::in_row(dsh, row, &keys(["timeoutMs"]), json!(to)), ..words.then(&default).into() }
}
