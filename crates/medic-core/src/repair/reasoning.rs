//! Edits to the earlier reasoning that dsh sends back to the model, and to whether the model thinks.

use super::format::Format;
use super::json::Json;
use super::messages::is_empty_reply;

pub(super) const CHAT_FIELDS: [&str; 4] = ["reasoning_content", "reasoning", "reasoning_text", "reasoning_details"];

fn is_reasoning(block: &Json<'_>) -> bool {
    matches!(block.text("type"), "thinking" | "redacted_thinking" | "reasoning")
}

/// The fingerprint of a block's signature, which only the model that wrote the block accepts.
fn signature(block: &Json<'_>) -> Option<u64> {
    let key = ["signature", "encrypted_content", "data", "id"].into_iter().find(|key| !block.text(key).is_empty())?;
    block.get(key).map(Json::fingerprint)
}

/// The sorted fingerprints of the signed reasoning in a list of messages.
pub(super) fn fingerprints(messages: &[Json<'_>]) -> Vec<u64> {
    let blocks = messages.iter().flat_map(|message| {
        let blocks = message.items("content").iter().chain([message]).filter(|block| is_reasoning(block));
        blocks.chain(message.items("reasoning_details"))
    });
    let mut found: Vec<_> = blocks.filter_map(signature).collect();
    tiny_sort::unstable::sort(&mut found);
    found.dedup();
    found
}

/// Drops the reasoning with these sorted fingerprints, or all of it.
pub(super) fn drop_replayed(format: Format, messages: &mut Json<'_>, only: Option<&[u64]>) {
    let is_chosen = |block: &Json<'_>| {
        only.is_none_or(|only| signature(block).is_some_and(|signature| only.binary_search(&signature).is_ok()))
    };
    let mut follows_dropped = false;
    messages.remove_if(|message| {
        if format == Format::Responses {
            if is_reasoning(message) {
                follows_dropped = is_chosen(message);
                return follows_dropped;
            }
            // OpenAI refuses an item's id without the reasoning that came with it.
            follows_dropped &= is_from_model(message);
            if follows_dropped {
                message.remove("id");
            }
            return false;
        }
        if message.text("role") != "assistant" {
            return false;
        }
        let dropped_field = message.remove_if(|field| match only {
            None => CHAT_FIELDS.contains(&field.key),
            Some(_) => field.key == "reasoning_details" && field.children().iter().any(is_chosen),
        });
        let blocks = message.array_mut("content");
        let dropped_block = blocks.is_some_and(|list| list.remove_if(|block| is_reasoning(block) && is_chosen(block)));
        (dropped_field || dropped_block) && is_empty_reply(message)
    });
}

fn is_from_model(item: &Json<'_>) -> bool {
    item.text("role") == "assistant" || item.text("type").ends_with("_call") || is_reasoning(item)
}

pub(super) fn supply(format: Format, messages: &mut Json<'_>) {
    if format == Format::Responses {
        let empty = r#"{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":""}]}"#;
        let (mut additions, mut index) = (Vec::new(), 0);
        for turn in messages.children().chunk_by(|a, b| is_from_model(a) == is_from_model(b)) {
            if is_from_model(&turn[0]) && !turn.iter().any(is_reasoning) {
                additions.push((index, Json::literal(empty)));
            }
            index += turn.len();
        }
        return messages.insert_all(additions);
    }
    for message in messages.children_mut().iter_mut().filter(|message| message.text("role") == "assistant") {
        if format == Format::Chat {
            if message.get("reasoning_content").and_then(Json::as_str).is_none() {
                message.set("reasoning_content", Json::raw(r#""""#));
            }
        } else if let Some(blocks) = message.array_mut("content")
            && !blocks.children().iter().any(is_reasoning)
        {
            blocks.insert(0, Json::literal(r#"{"type":"thinking","thinking":"","signature":""}"#));
        }
    }
}

pub(super) fn think_at(format: Format, request: &mut Json<'_>, effort: &str) {
    let Some(thinking) = request.get_mut("thinking") else { return };
    if thinking.text("type") != "disabled" {
        return;
    }
    let effort = Json::raw(format!("\"{effort}\""));
    if format == Format::Chat {
        thinking.set("type", Json::raw(r#""enabled""#));
        return request.set("reasoning_effort", effort);
    }
    // In this format `enabled` needs a token budget. The model always thinks, so we can just remove the field.
    request.remove("thinking");
    if request.get("output_config").is_none() {
        request.set("output_config", Json::literal("{}"));
    }
    if let Some(config) = request.get_mut("output_config") {
        config.set("effort", effort);
    }
}
