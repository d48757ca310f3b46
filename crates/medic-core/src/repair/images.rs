//! Replaces images with a note.

use super::format::Format;
use super::json::Json;

/// The fields of a message or a tool result that hold blocks.
const BLOCK_LISTS: [&str; 2] = ["content", "output"];

pub(super) fn is_image(block: &Json<'_>) -> bool {
    matches!(block.text("type"), "image" | "image_url" | "input_image")
}

/// Identifies an image by its data alone, because dsh adds and removes cache markers on the block around it.
fn fingerprint(block: &Json<'_>) -> u64 {
    let holder = ["source", "image_url", "file_id"].iter().find_map(|key| block.get(key)).unwrap_or(block);
    holder.get("url").unwrap_or(holder).fingerprint()
}

/// The sorted fingerprints of the images in a list of messages.
pub(super) fn fingerprints(messages: &[Json<'_>]) -> Vec<u64> {
    fn collect(blocks: &[Json<'_>], found: &mut Vec<u64>) {
        for block in blocks {
            if is_image(block) {
                found.push(fingerprint(block));
            }
            for key in BLOCK_LISTS {
                collect(block.items(key), found);
            }
        }
    }
    let mut found = Vec::new();
    collect(messages, &mut found);
    tiny_sort::unstable::sort(&mut found);
    found.dedup();
    found
}

/// Replaces the images with these sorted fingerprints, or all of them.
pub(super) fn replace(format: Format, list: &mut Json<'_>, only: Option<&[u64]>) {
    for block in list.children_mut() {
        if is_image(block) && only.is_none_or(|only| only.binary_search(&fingerprint(block)).is_ok()) {
            let mut note =
                Json::literal(r#"{"type":"text","text":"[An image was left out: the provider refused it.]"}"#);
            if format == Format::Responses {
                note.set("type", Json::raw(r#""input_text""#));
            }
            block.replace(note);
        }
        for key in BLOCK_LISTS {
            if let Some(inner) = block.array_mut(key) {
                replace(format, inner, only);
            }
        }
    }
}
