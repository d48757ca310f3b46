//! Edits to the output limit.

use super::edit::Edit;
use super::images;
use super::json::Json;

pub(super) const NAMES: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
const MIN_THINKING_BUDGET: u64 = 1024;
/// The size that we count for an image. The length of its base64 says little about its tokens.
const IMAGE_BYTES: u64 = 4000;

/// The output token limit that a request states.
pub fn output_limit(body: &str) -> Option<u64> {
    stated(&Json::parse(body)?).map(|(_, limit)| limit)
}

pub(super) fn stated(request: &Json<'_>) -> Option<(&'static str, u64)> {
    NAMES.into_iter().find_map(|name| Some((name, request.number(name)?)))
}

/// The edit that gives a Chat Completions limit its other name.
pub(super) fn other_name(name: &str) -> Edit {
    Edit::RenameOutputLimit(other_chat_name(name))
}

fn other_chat_name(name: &str) -> &'static str {
    if name == "max_tokens" { "max_completion_tokens" } else { "max_tokens" }
}

pub(super) fn input_bytes(request: &Json<'_>) -> u64 {
    fn size(node: &Json<'_>) -> u64 {
        if images::is_image(node) {
            return IMAGE_BYTES;
        }
        let own = node.key.len() + node.as_str().map_or(1, str::len);
        own as u64 + node.children().iter().map(size).sum::<u64>()
    }
    ["messages", "input", "system", "instructions", "tools"].iter().filter_map(|key| request.get(key)).map(size).sum()
}

pub(super) fn rename(request: &mut Json<'_>, to: &'static str) {
    let from = other_chat_name(to);
    if request.get(to).is_some() {
        request.remove(from);
    } else {
        request.rename(from, to);
    }
}

pub(super) fn adjust(request: &mut Json<'_>, edits: &[Edit]) {
    let Some((name, asked)) = stated(request) else { return };
    let (mut least, mut most) = (asked, u64::MAX);
    for edit in edits {
        match edit {
            Edit::RaiseOutputLimit(limit) => least = least.max(*limit),
            Edit::CapOutputLimit(limit) => most = most.min(*limit),
            Edit::FitWindow(window) => most = most.min(window.room(input_bytes(request)).unwrap_or(u64::MAX)),
            _ => {}
        }
    }
    let limit = least.min(most);
    if limit == asked {
        return;
    }
    request.set(name, Json::raw(limit.to_string()));

    // Anthropic wants the thinking budget below the limit, and has a minimum for it.
    let Some(thinking) = request.get_mut("thinking") else { return };
    if thinking.number("budget_tokens").is_none_or(|budget| budget < limit) {
        return;
    }
    if limit > MIN_THINKING_BUDGET {
        thinking.set("budget_tokens", Json::raw((limit / 2).max(MIN_THINKING_BUDGET).to_string()));
    } else {
        request.remove("thinking");
    }
}
