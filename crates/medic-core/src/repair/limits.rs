//! Edits to the output limit.

use super::edit::Edit;
use super::images;
use super::json::Json;

pub(super) const NAMES: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// With less room than this, compaction helps more than a lower limit.
pub(super) const MIN_USEFUL_OUTPUT: u64 = 1024;
const MIN_THINKING_BUDGET: u64 = 1024;
const WINDOW_MARGIN: u64 = 32;
/// Denser than nearly all text and code, so that new input is not underestimated.
const BYTES_PER_NEW_TOKEN: u64 = 2;
/// What an image counts as. The length of its base64 says little about its tokens.
const IMAGE_BYTES: u64 = 4000;

/// A window that a server stated, and one request measured against it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    /// The most tokens of input and output together.
    pub tokens: u64,
    /// The input tokens of the refused request.
    pub input_tokens: u64,
    /// The size of that input.
    pub input_bytes: u64,
}

impl Window {
    /// The output tokens that surely fit beside an input of this size, if that is a useful amount.
    fn room(self, bytes: u64) -> Option<u64> {
        let in_proportion = self.input_tokens.saturating_mul(bytes) / self.input_bytes.max(1);
        let input = match bytes.checked_sub(self.input_bytes) {
            Some(added) => in_proportion.max(self.input_tokens.saturating_add(added.div_ceil(BYTES_PER_NEW_TOKEN))),
            // A shorter input may be another conversation, in denser text.
            None => in_proportion.saturating_add(in_proportion / 4).min(self.input_tokens),
        };
        let left = self.tokens.saturating_sub(input);
        (left >= MIN_USEFUL_OUTPUT).then(|| left - WINDOW_MARGIN)
    }
}

/// The output token limit that a request states.
pub fn output_limit(body: &str) -> Option<u64> {
    stated(&Json::parse(body)?).map(|(_, limit)| limit)
}

pub(super) fn stated(request: &Json<'_>) -> Option<(&'static str, u64)> {
    NAMES.into_iter().find_map(|name| Some((name, request.number(name)?)))
}

/// The edit that gives a Chat Completions limit its other name.
pub(super) fn other_name(name: &str) -> Edit {
    Edit::RenameOutputLimit(NAMES[usize::from(name == NAMES[0])])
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
    let from = NAMES[usize::from(to == NAMES[0])];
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
