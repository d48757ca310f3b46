//! Failures that dsh doesn't show: compaction and tool timeouts.

use crate::cause::{Cause, Certainty, Retry};
use crate::config::host::Host;
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;
use crate::verdict::Verdict;

const DEFAULT_SUMMARY_CAP: u64 = 8192;
const DEFAULT_TOOL_LIMIT_MS: u64 = 60_000;
const TOOL_RAISE_FACTOR: u64 = 4;

fn certain(cause: Cause, verdict: Text, evidence: Text, fix: Text) -> Verdict {
    let (retry, certainty) = (Retry::No, Certainty::Certain);
    Verdict {
        cause,
        also: None,
        retry,
        wait_ms: None,
        certainty,
        verdict,
        evidence,
        fix,
        changes: Vec::new(),
        quote: None,
        phases: Vec::new(),
        remedy: None,
    }
}

/// The Web UI gives each agent preset its own rows for compaction and tools.
pub(super) fn in_row(host: &Host, id: &str) -> Text {
    text!(
        "{row} (in the Web UI, that row of your agent preset)",
        "{row}（Web UI 中则是所用代理预设里的这一行）",
        row = host.row(id, "")
    )
}

pub(super) fn raise_summary_cap(host: &Host, cap: Option<u64>) -> Text {
    let to = cap.unwrap_or(DEFAULT_SUMMARY_CAP).saturating_mul(2);
    let now = cap.map_or_else(Text::default, |cap| text!(" (now {cap})", "（当前为 {cap}）"));
    text!(
        "Set maxTokens to {to}{now} {place}, or give it a model that doesn't think at length with summarizationProvider and summarizationModel.",
        "请{place}把 maxTokens 设为 {to}{now}，或用 summarizationProvider 和 summarizationModel 指定一个不做长篇思考的模型。",
        now = now,
        place = in_row(host, "compaction-basic")
    )
}

pub(super) fn raise_tool_limit(host: &Host, tool: &str, limit_ms: Option<u64>) -> Text {
    let to = limit_ms.unwrap_or(DEFAULT_TOOL_LIMIT_MS).saturating_mul(TOOL_RAISE_FACTOR).max(DEFAULT_TOOL_LIMIT_MS);
    let (row, key) = match tool {
        "bash" | "pwsh" => {
            return text!(
                "Ask the model to pass a timeoutMs of {to} or to run the command in the background. The default is timeoutMs {place}.",
                "可以让模型把 timeoutMs 设为 {to}，或在后台运行该命令。默认值是{place}的 timeoutMs。",
                place = host.row(&format!("{tool}-sandbox"), "")
            );
        }
        "web_fetch" => ("tool-web", "fetchTimeoutMs"),
        "web_search" => ("tool-web", "searchTimeoutMs"),
        "glob" | "grep" => ("tool-fs-search", "timeoutMs"),
        _ => {
            return text!(
                "Raise the limit to {to} ms in the row of the plugin that provides the tool (toolCallTimeoutMs for an MCP server), or give the tool less to do.",
                "请在提供该工具的插件配置中把时限调到 {to} 毫秒（MCP 服务器为 toolCallTimeoutMs），或减少该工具的工作量。"
            );
        }
    };
    text!("Set {key} to {to} {place}.", "请{place}把 {key} 设为 {to}。", place = in_row(host, row))
}

/// A compaction that dsh ended with `error`. `cap` is the output limit of its request.
pub fn compaction_failed(host: &Host, error: &str, cap: Option<u64>) -> Verdict {
    let (verdict, fix) = if error.contains("truncated at the token cap") {
        let verdict = text!(
            "Compaction failed: the summary was cut off at its token cap.",
            "上下文压缩失败：摘要在 token 上限处被截断。"
        );
        (verdict, raise_summary_cap(host, cap))
    } else if error.contains("no text summary") {
        let verdict = text!(
            "Compaction failed: the model's reply held no summary text.",
            "上下文压缩失败：模型的回复中没有摘要文本。"
        );
        (verdict, raise_summary_cap(host, cap))
    } else {
        let fix = text!("Run /compact again, or start a new conversation.", "请再次运行 /compact，或新建对话。");
        (Cause::CompactionFailed.meaning(), fix)
    };
    let error = Redactor::default().quote(error);
    certain(Cause::CompactionFailed, verdict, text!("dsh logged \"{error}\"", "dsh 记录了“{error}”"), fix)
}

/// A compaction that failed because its request did.
pub fn compaction_request_failed(request: Verdict) -> Verdict {
    let cause = request.cause;
    let verdict =
        text!("Compaction failed because its request did [{cause}].", "上下文压缩因请求失败而未完成 [{cause}]。")
            .then(&request.verdict);
    Verdict { cause: Cause::CompactionFailed, also: Some(cause), verdict, ..request }
}

/// A tool that ran past its limit. `report` is dsh's message, or the limit in ms.
pub fn tool_timed_out(host: &Host, tool: &str, report: &str) -> Verdict {
    let tool = Redactor::for_names().quote(tool);
    let limit_ms =
        report.split(|c: char| !c.is_ascii_digit()).rfind(|digits| !digits.is_empty()).and_then(|ms| ms.parse().ok());
    let verdict = text!("The tool \"{tool}\" ran past its time limit.", "工具“{tool}”运行超过了时间限制。");
    let evidence = match limit_ms {
        Some(ms) => text!("dsh stopped it after {time}", "dsh 在 {time}后将其终止", time = Text::duration(ms)),
        None => text!("dsh stopped it", "dsh 已将其终止"),
    };
    certain(Cause::ToolTimeout, verdict, evidence, raise_tool_limit(host, &tool, limit_ms))
}
