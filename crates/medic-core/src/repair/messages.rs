//! Edits to the roles and text of a request's messages. dsh sends a faulty message again in every later request.

use super::json::Json;

pub(super) fn use_system_role(messages: &mut Json<'_>) {
    for message in messages.children_mut().iter_mut().filter(|message| message.text("role") == "developer") {
        message.set("role", Json::raw(r#""system""#));
    }
}

fn is_blank(escaped: &str) -> bool {
    let mut rest = escaped.trim_start();
    while let Some(after) = ["\\n", "\\r", "\\t"].iter().find_map(|space| rest.strip_prefix(space)) {
        rest = after.trim_start();
    }
    rest.is_empty()
}

fn is_blank_block(block: &Json<'_>) -> bool {
    matches!(block.text("type"), "text" | "input_text" | "output_text") && is_blank(block.text("text"))
}

pub(super) fn is_empty_reply(message: &Json<'_>) -> bool {
    message.text("role") == "assistant"
        && message.items("tool_calls").is_empty()
        && is_blank(message.text("content"))
        && message.items("content").iter().all(is_blank_block)
}

pub(super) fn drop_empty(messages: &mut Json<'_>) {
    messages.remove_if(|message| {
        if let Some(blocks) = message.array_mut("content")
            && !blocks.children().iter().all(is_blank_block)
        {
            blocks.remove_if(|block| is_blank_block(block));
        }
        message.remove_if(|field| field.key == "tool_calls" && field.is_array() && field.children().is_empty());
        is_empty_reply(message)
    });
}

pub(super) fn insert_assistant_messages(messages: &mut Json<'_>) {
    let pairs = messages.children().windows(2).enumerate();
    let gaps = pairs.filter(|(_, pair)| pair[0].text("role") == "tool" && pair[1].text("role") == "user");
    let reply = r#"{"role":"assistant","content":"I have the tool results."}"#;
    let additions = gaps.map(|(index, _)| (index + 1, Json::literal(reply))).collect();
    messages.insert_all(additions);
}

pub(super) fn replace_lone_surrogates(node: &mut Json<'_>) {
    if node.as_str().is_none() {
        return node.children_mut().iter_mut().for_each(replace_lone_surrogates);
    }
    let text = node.source();
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut replaced, mut copied, mut pair_end) = (String::new(), 0, 0);
    for at in memchr::memmem::find_iter(text.as_bytes(), b"\\u") {
        let is_escaped = text.as_bytes()[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        match unit(at) {
            _ if is_escaped || at < pair_end => {}
            Some(0xD800..=0xDBFF) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => pair_end = at + 12,
            Some(0xD800..=0xDFFF) => {
                replaced.extend([&text[copied..at], "\u{FFFD}"]);
                copied = at + 6;
            }
            _ => {}
        }
    }
    if copied > 0 {
        replaced.push_str(&text[copied..]);
        node.replace(Json::raw(replaced));
    }
}
