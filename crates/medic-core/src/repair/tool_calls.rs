//! Edits to the tool calls and tool results in a request's messages.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::format::Format;
use super::json::Json;

fn call_ids<'j>(message: &'j Json<'_>) -> impl Iterator<Item = &'j str> {
    let blocks = message.items("content").iter().filter(|block| block.text("type") == "tool_use");
    message.items("tool_calls").iter().chain(blocks).map(|call| call.text("id"))
}

pub(super) fn drop_orphan_results(format: Format, messages: &mut Json<'_>) {
    let mut open = HashSet::new();
    let mut follows_reply = false;
    messages.remove_if(|message| {
        if format == Format::Responses {
            if message.text("type") == "function_call" {
                open.insert(message.text("call_id").to_owned());
            }
            return message.text("type") == "function_call_output" && !open.remove(message.text("call_id"));
        }
        if message.text("role") == "tool" {
            return !open.remove(message.text("tool_call_id"));
        }
        // Anthropic joins neighbouring messages of one role into a turn.
        let is_reply = message.text("role") == "assistant";
        if format == Format::Chat || (is_reply && !follows_reply) {
            open.clear();
        }
        follows_reply = is_reply;
        open.extend(call_ids(message).map(str::to_owned));
        let Some(blocks) = message.array_mut("content") else { return false };
        let is_orphan =
            |block: &mut Json<'_>| block.text("type") == "tool_result" && !open.remove(block.text("tool_use_id"));
        if blocks.remove_if(is_orphan) && blocks.children().is_empty() {
            blocks.insert(0, Json::literal(r#"{"type":"text","text":"[A tool result was left out.]"}"#));
        }
        false
    });
}

fn missing_result(format: Format, id: &str) -> Json<'static> {
    let (shape, id_key, text_key) = match format {
        Format::Chat => (r#"{"role":"tool"}"#, "tool_call_id", "content"),
        Format::Responses => (r#"{"type":"function_call_output"}"#, "call_id", "output"),
        Format::Anthropic => (r#"{"type":"tool_result"}"#, "tool_use_id", "content"),
    };
    let mut result = Json::literal(shape);
    result.set(id_key, Json::raw(format!("\"{id}\"")));
    result.set(text_key, Json::raw(r#""[No result was recorded for this call.]""#));
    result
}

pub(super) fn supply_results(format: Format, messages: &mut Json<'_>) {
    let additions = match format {
        Format::Chat => missing_chat_results(messages.children()),
        Format::Responses => missing_responses_results(messages.children()),
        Format::Anthropic => supply_anthropic_results(messages.children_mut()),
    };
    messages.insert_all(additions);
}

fn missing_chat_results(messages: &[Json<'_>]) -> Vec<(usize, Json<'static>)> {
    let (mut additions, mut end) = (Vec::new(), 0);
    for turn in messages.chunk_by(|_, next| next.text("role") == "tool") {
        end += turn.len();
        let mut answered: HashSet<_> = turn[1..].iter().map(|result| result.text("tool_call_id")).collect();
        let missing = call_ids(&turn[0]).filter(|id| answered.insert(id));
        additions.extend(missing.map(|id| (end, missing_result(Format::Chat, id))));
    }
    additions
}

fn missing_responses_results(items: &[Json<'_>]) -> Vec<(usize, Json<'static>)> {
    let is_call = |item: &Json<'_>| item.text("type") == "function_call";
    let results = items.iter().filter(|item| item.text("type") == "function_call_output");
    let mut answered: HashSet<_> = results.map(|result| result.text("call_id")).collect();
    let (mut additions, mut end) = (Vec::new(), 0);
    for run in items.chunk_by(|a, b| is_call(a) && is_call(b)) {
        end += run.len();
        let ids = run.iter().filter(|item| is_call(item)).map(|call| call.text("call_id"));
        additions.extend(ids.filter(|id| answered.insert(id)).map(|id| (end, missing_result(Format::Responses, id))));
    }
    additions
}

/// Puts results into the next user message where it can, and returns the new messages that the others need.
fn supply_anthropic_results(messages: &mut [Json<'_>]) -> Vec<(usize, Json<'static>)> {
    let mut additions = Vec::new();
    for next in 1..=messages.len() {
        let turn = messages[next..].iter().take_while(|message| message.text("role") == "user");
        if call_ids(&messages[next - 1]).next().is_none() {
            continue;
        }
        let blocks = turn.flat_map(|message| message.items("content"));
        let mut answered: HashSet<_> = blocks.map(|block| block.text("tool_use_id")).collect();
        let missing = call_ids(&messages[next - 1]).filter(|id| answered.insert(id));
        let results: Vec<_> = missing.map(|id| (0, missing_result(Format::Anthropic, id))).collect();
        let user = messages.get_mut(next).filter(|message| message.text("role") == "user");
        if let Some(blocks) = user.and_then(|message| message.array_mut("content")) {
            blocks.insert_all(results);
        } else if !results.is_empty() {
            let mut blocks = Json::literal("[]");
            blocks.insert_all(results);
            let mut message = Json::literal(r#"{"role":"user"}"#);
            message.set("content", blocks);
            additions.push((next, message));
        }
    }
    additions
}

pub(super) fn wrap_invalid_arguments(messages: &mut Json<'_>) {
    for message in messages.children_mut() {
        if message.text("type") == "function_call" {
            wrap_argument_text(message);
        }
        let calls = message.items_mut("tool_calls").iter_mut();
        calls.filter_map(|call| call.get_mut("function")).for_each(wrap_argument_text);
        for block in message.items_mut("content") {
            if block.text("type") == "tool_use" && !block.get("input").is_some_and(Json::is_object) {
                let mut wrapper = Json::literal("{}");
                if let Some(input) = block.get("input") {
                    wrapper.set("invalid_arguments", input.clone());
                }
                block.set("input", wrapper);
            }
        }
    }
}

/// Keeps the broken text inside the new object, so that the model still sees its mistake.
fn wrap_argument_text(call: &mut Json<'_>) {
    let source = call.get("arguments").map_or(r#""""#, Json::source);
    // Text that doesn't decode has a lone surrogate, which is another edit's job.
    let Ok(text) = serde_json::from_str::<String>(source) else { return };
    if serde_json::from_str::<&RawValue>(&text).is_ok_and(|value| value.get().starts_with('{')) {
        return;
    }
    let object = if text.trim().is_empty() { "{}".to_owned() } else { format!(r#"{{"invalid_arguments":{source}}}"#) };
    call.set("arguments", Json::raw(serde_json::Value::from(object).to_string()));
}
