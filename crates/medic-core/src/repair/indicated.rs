//! The edits that an error's words indicate. The caller keeps those that would change the request.

use super::edit::{Edit, is_about_reasoning};
use super::error_text::ErrorText;
use super::format::Format;
use super::json::Json;
use super::{fields, images, limits, reasoning};

const EFFORTS: [&str; 8] = ["none", "off", "minimal", "low", "medium", "high", "xhigh", "max"];
const EFFORT_FIELDS: [&str; 4] = ["reasoning_effort", "reasoning.effort", "output_config.effort", "thinking"];
const OTHER_VALUES: [&str; 5] = ["auto", "enabled", "adaptive", "default", "detailed"];
const REASONING_WORDS: &str = "reasoning|thinking|thought|思考|推理|思维";
const MISSING_WORDS: &str = "missing|required|passed back|pass back|sent back|must be provided|must include|\
    must contain|must start|must have|lacks|缺少|缺失|回传|传回|必须包含";

/// Whether the error is about the account, the content or the client. We never edit a request to get around those.
pub(super) fn is_about_something_else(error: &ErrorText) -> bool {
    error.has(
        "rate limit|rate_limit|ratelimit|too many requests|per minute|per min|quota|credits|insufficient balance|insufficient_balance|api key|api_key|\
        unauthorized|authentication|permission|moderation|content_filter|content policy|content_policy|safety system|\
        security policy|inappropriate|sensitive content|overloaded|限流|频率|余额|额度|密钥|敏感|违规|审核|无权",
    )
}

pub(super) fn edits(format: Format, request: &Json<'_>, error: &ErrorText) -> Vec<Edit> {
    let messages = request.items(format.messages_key());
    let mut edits = message_edits(error);
    if error.has_word("developer") || (error.has("role|角色") && !error.has("tool|assistant|工具")) {
        edits.push(Edit::UseSystemRole);
    }
    if error.has(
        "grammar|schema|gbnf|regex|pattern|.parameters|语法|minlength|maxlength|minitems|maxitems|\
        exclusivem|uniqueitems|propertynames|'format'",
    ) {
        edits.push(Edit::SimplifySchemas);
    }
    if error.has("image|multimodal|multi-modal|mmproj|图片|图像|多模态|视觉") || error.has_word("vision") {
        let is_about_one =
            error.has("format|size|dimension|large|decode|corrupt|pixel|mime|media type|格式|解析|尺寸|大小");
        let takes_none = error.has(
            "support|text-only|text only|only text|unknown variant|not a multi|not a vision|\
            at most 0|支持|纯文本",
        );
        edits.push(if takes_none && !is_about_one {
            Edit::DropAllImages
        } else {
            Edit::DropImages(images::fingerprints(messages))
        });
    }
    let replay = replay_edit(messages, error);
    let is_about_replay = replay.is_some();
    edits.extend(replay);
    if !is_about_replay && let Some(edit) = effort_edit(request, error) {
        edits.push(edit);
        return edits;
    }
    edits.extend(field_edits(request, error, is_about_replay));
    edits
}

fn message_edits(error: &ErrorText) -> Vec<Edit> {
    let mut edits = Vec::new();
    let is_about_tools = error.has("tool|function|工具|函数");
    if error.has("surrogate|hex escape|unicode|utf-8|utf8|not valid json|invalid json|代理|编码") {
        edits.push(Edit::ReplaceLoneSurrogates);
    }
    if error.has("empty|blank|whitespace|at least 1|content or tool_calls|must have content|为空|非空") {
        edits.push(Edit::DropEmptyMessages);
    }
    if error.has("arguments|tool_use.input|unterminated string|expecting value")
        || (is_about_tools && error.has("json"))
    {
        edits.push(Edit::WrapInvalidArguments);
    }
    if is_about_tools && error.has("call|result|respon|tool_use|output|调用|结果") {
        edits.extend([Edit::SupplyToolResults, Edit::DropOrphanResults]);
    }
    if error.has("alternate|交替|顺序")
        || (error.has("role|角色") && error.has_word("user") && error.has("after|follow|order"))
    {
        edits.push(Edit::InsertAssistantMessage);
    }
    edits
}

/// The edit for an error about the earlier reasoning that dsh sends back to the model.
fn replay_edit(messages: &[Json<'_>], error: &ErrorText) -> Option<Edit> {
    if error.has("signature|encrypted|decrypt|签名|'rs_") && !error.has("reasoning.encrypted_content|include") {
        let signed = reasoning::fingerprints(messages);
        let is_unsigned = signed.is_empty() || error.has("field required");
        return Some(if is_unsigned { Edit::DropReasoning } else { Edit::DropSignedReasoning(signed) });
    }
    let is_in_history = error.has(
        "reasoning_content|reasoning_details|reasoning_text|messages|input[|content[|\
        assistant|block|item|history|passed back|历史|回传|传回|思考内容|思维链",
    );
    if !(error.has(REASONING_WORDS) && is_in_history) {
        return None;
    }
    let is_missing = error.has(MISSING_WORDS) && !error.has("not be passed|following item");
    Some(if is_missing { Edit::SupplyReasoning } else { Edit::DropReasoning })
}

/// Changes the reasoning effort to the nearest one that the error lists. Of two that are equally near, it takes the
/// lower.
fn effort_edit(request: &Json<'_>, error: &ErrorText) -> Option<Edit> {
    let sent = EFFORT_FIELDS.into_iter().find_map(|field| Some((field, fields::value(request, field)?)));
    let from = sent.map_or("none", |(_, value)| value);
    let rank = EFFORTS.iter().position(|effort| *effort == from).unwrap_or(4);
    let listed: Vec<_> = (0..EFFORTS.len()).filter(|index| *index != rank && error.has_word(EFFORTS[*index])).collect();
    if listed.len() < 2 && !error.has("effort|reasoning|thinking|思考|推理") {
        return None;
    }
    // We skip `none` and `off`: turning thinking off is the last thing to try, and Python prints `None` for any empty
    // field.
    let to = EFFORTS[listed.into_iter().filter(|index| *index >= 2).min_by_key(|index| index.abs_diff(rank))?];
    if fields::value(request, "thinking.type") == Some("disabled") {
        return Some(Edit::ThinkAtEffort(to));
    }
    Some(Edit::ReplaceValue { field: sent?.0.to_owned(), from: from.to_owned(), to: to.to_owned() })
}

fn field_edits(request: &Json<'_>, error: &ErrorText, is_about_replay: bool) -> Vec<Edit> {
    let mut optional = fields::optional(request);
    optional.retain(|field| !limits::NAMES.contains(&field.as_str()));
    optional.retain(|field| !(is_about_replay && is_about_reasoning(field)));
    let mut named: Vec<_> = optional.iter().filter(|field| error.names(fields::split(field).1)).collect();
    if named.is_empty() && error.has(REASONING_WORDS) {
        named.extend(optional.iter().filter(|field| !field.contains('.') && is_about_reasoning(field)));
    }
    // An error that names `a.b` also names `a`, but only `b` is at fault.
    let innermost = named.iter().filter(|field| !named.iter().any(|other| fields::split(other).0 == field.as_str()));
    innermost
        .map(|field| listed_value(request, error, field).unwrap_or_else(|| Edit::LeaveOut(vec![(*field).clone()])))
        .collect()
}

/// Replaces the field's value with one that the error lists as allowed.
fn listed_value(request: &Json<'_>, error: &ErrorText, field: &str) -> Option<Edit> {
    let field = if field == "thinking" { "thinking.type" } else { field };
    let from = fields::value(request, field).filter(|value| fields::is_simple_name(value))?;
    // `adaptive` and `enabled` need different fields beside them.
    if field == "thinking.type" && (from == "adaptive" || request.get("thinking")?.get("budget_tokens").is_some()) {
        return None;
    }
    let leads =
        ["one of", "supported values", "allowed values", "should be", "must be", "only", "请使用", "可选", "仅支持"];
    let list = leads.iter().find_map(|lead| error.as_str().split_once(lead))?.1.lines().next()?;
    let words = list.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_list = list.contains(" or ") || list.contains(',');
    let quoted: Vec<_> = if is_list { list.split(['\'', '"', '`']).skip(1).step_by(2).collect() } else { Vec::new() };
    let mut values = words.filter(|word| OTHER_VALUES.contains(word)).chain(quoted);
    let to = values.find(|value| *value != from && fields::is_simple_name(value) && request.get(value).is_none())?;
    Some(Edit::ReplaceValue { field: field.to_owned(), from: from.to_owned(), to: to.to_owned() })
}
