//! Verdicts on a failed compaction and on a tool that timed out. dsh doesn't show these failures to the user.

use super::context::Context;
use super::fix::{Advice, raise_summary_cap, raise_tool_limit, shorten};
use crate::cause::{Cause, Certainty, Retry};
use crate::config::dsh::DshSettings;
use crate::redact::Redactor;
use crate::text;
use crate::text::Text;
use crate::verdict::Verdict;

fn certain_verdict(cause: Cause, verdict: Text, evidence: Text, advice: Advice<'_>) -> Verdict {
    let (retry, certainty) = (Retry::No, Certainty::Certain);
    Verdict {
        cause,
        also: None,
        retry,
        wait_ms: None,
        certainty,
        verdict,
        evidence,
        snippets: advice.snippets(&Context::default()),
        fix: advice.words,
        changes: advice.changes,
        quote: None,
        phases: Vec::new(),
        remedy: None,
    }
}

/// A compaction that dsh ended with `error`. `cap` is the output limit of its request.
pub fn compaction_failed(dsh: &DshSettings, error: &str, cap: Option<u64>) -> Verdict {
    let (verdict, fix) = if error.contains("truncated at the token cap") {
        let verdict = text!(
            "Compaction failed: the summary was cut off at its token cap.",
            "上下文压缩失败：摘要在 token 上限处被截断。"
        );
        (verdict, raise_summary_cap(dsh, cap))
    } else if error.contains("no text summary") {
        let verdict = text!(
            "Compaction failed: the model's reply held no summary text.",
            "上下文压缩失败：模型的回复中没有摘要文本。"
        );
        (verdict, raise_summary_cap(dsh, cap))
    } else {
        (Cause::CompactionFailed.meaning(), shorten(dsh).into())
    };
    let error = Redactor::default().quote(error);
    certain_verdict(Cause::CompactionFailed, verdict, text!("dsh logged \"{error}\"", "dsh 记录了“{error}”"), fix)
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
pub fn tool_timed_out(dsh: &DshSettings, tool: &str, report: &str) -> Verdict {
    let tool = Redactor::for_names().quote(tool);
    let limit_ms =
        report.split(|c: char| !c.is_ascii_digit()).rfind(|digits| !digits.is_empty()).and_then(|ms| ms.parse().ok());
    let verdict = text!("The tool \"{tool}\" ran past its time limit.", "工具“{tool}”运行超过了时间限制。");
    let evidence = match limit_ms {
        Some(ms) => text!("dsh stopped it after {time}", "dsh 在 {time}后将其终止", time = Text::duration(ms)),
        None => text!("dsh stopped it", "dsh 已将其终止"),
    };
    certain_verdict(Cause::ToolTimeout, verdict, evidence, raise_tool_limit(dsh, &tool, limit_ms))
}
