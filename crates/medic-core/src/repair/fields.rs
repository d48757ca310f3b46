//! Optional fields: which they are, and how to leave one out or change its value.

use std::collections::BTreeSet;

use super::edit::Edit;
use super::json::Json;

const MAX_FIELDS: usize = 256;
/// Top-level fields that hold the task, or choose who serves it.
const ESSENTIAL: &str = "model models fallbacks provider providerOptions messages input system instructions tools \
    functions stream previous_response_id conversation max_tokens max_completion_tokens";
const ESSENTIAL_NESTED: &str = "type role content text function tool_calls tool_call_id tool_use_id call_id arguments \
    input output parameters input_schema description source image_url url data file file_id file_data signature \
    encrypted_content reasoning_content reasoning_text reasoning_details budget_tokens tools";
const CLIENT_IDENTITY: &str = "user user_id safety_identifier client_metadata session_id betas";
/// The objects inside essential fields whose own fields may be optional.
const PARENTS: &str = "system tools tools.function messages messages.content messages.content.content \
    messages.content.image_url messages.tool_calls input input.content input.output";
/// These fields are in different places in each request, so an edit names them without a path and applies everywhere.
const MATCHED_AT_ANY_PATH: [&str; 2] = ["strict", "cache_control"];

pub(super) fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

pub(super) fn is_simple_name(name: &str) -> bool {
    (1..=40).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn identifies_client(field: &Json<'_>) -> bool {
    field.key.starts_with("dsh_") || is_listed(CLIENT_IDENTITY, field.key) || field.get("user_id").is_some()
}

fn is_optional(parent: &str, field: &Json<'_>) -> bool {
    if !is_simple_name(field.key) || identifies_client(field) {
        return false;
    }
    if parent.is_empty() {
        return !is_listed(ESSENTIAL, field.key);
    }
    if !is_listed(PARENTS, parent) {
        return !is_listed(ESSENTIAL_NESTED, field.key) && field.key != "name";
    }
    match field.key {
        "name" => parent == "messages",
        "id" => parent == "input",
        "thinking" | "reasoning" | "summary" => false,
        key => !is_listed(ESSENTIAL_NESTED, key),
    }
}

/// Calls `visit` with each object that may hold optional fields, and its path.
fn each_parent<'a>(node: &mut Json<'a>, path: &str, visit: &mut impl FnMut(&str, &mut Json<'a>)) {
    if node.is_array() {
        return node.children_mut().iter_mut().for_each(|item| each_parent(item, path, visit));
    }
    visit(path, node);
    for child in node.children_mut().iter_mut().filter(|child| !child.children().is_empty()) {
        let inner = join(path, child.key);
        if is_listed(PARENTS, &inner) || (path.is_empty() && is_optional(path, child)) {
            each_parent(child, &inner, visit);
        }
    }
}

fn join(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}

pub(super) fn split(field: &str) -> (&str, &str) {
    field.rsplit_once('.').unwrap_or(("", field))
}

/// The optional fields that occur in the request.
pub(super) fn optional(request: &Json<'_>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    each_parent(&mut request.clone(), "", &mut |path, parent| {
        for field in parent.children() {
            if found.len() < MAX_FIELDS && is_optional(path, field) {
                found.insert(join(if MATCHED_AT_ANY_PATH.contains(&field.key) { "" } else { path }, field.key));
            }
        }
    });
    found
}

pub(super) fn leave_out(request: &mut Json<'_>, field: &str) {
    let (parent_path, name) = split(field);
    let mut has_removed = false;
    let mut remove = |path: &str, parent: &mut Json<'_>| {
        has_removed |= parent.remove_if(|child| child.key == name && is_optional(path, child));
    };
    if MATCHED_AT_ANY_PATH.contains(&field) {
        each_parent(request, "", &mut remove);
    } else if parent_path.is_empty() {
        remove("", request);
    } else {
        each_parent(request, "", &mut |path, parent| {
            if path == parent_path {
                remove(path, parent);
            }
        });
    }
    // If we removed the last field of an options object, remove the object too. A server would refuse an empty one.
    if has_removed && !parent_path.is_empty() {
        request.remove_if(|child| child.key == parent_path && child.is_object() && child.children().is_empty());
    }
}

/// The string value of a top-level field, or of a field inside one.
pub(super) fn value<'j>(request: &'j Json<'_>, field: &str) -> Option<&'j str> {
    field.split('.').try_fold(request, |node, key| node.get(key))?.as_str()
}

pub(super) fn replace_values(request: &mut Json<'_>, edits: &[Edit]) {
    let replacement = |name: &str, value: &str| {
        edits.iter().find_map(|edit| match edit {
            Edit::ReplaceValue { field, from, to } if field == name && from == value && is_simple_name(to) => Some(to),
            _ => None,
        })
    };
    for edit in edits {
        let Edit::ReplaceValue { field, .. } = edit else { continue };
        let top = field.split('.').next().and_then(|key| request.get(key));
        if !top.is_some_and(|top| is_optional("", top)) {
            continue;
        }
        // The server may have refused a replacement too, so follow the replacements to the last one. If they form a
        // loop, no value works, and we change nothing.
        let first = value(request, field).and_then(|value| replacement(field, value));
        let chain: Vec<_> = std::iter::successors(first, |to| replacement(field, to)).take(edits.len() + 1).collect();
        if chain.len() <= edits.len()
            && let Some(to) = chain.last()
            && let Some(node) = field.split('.').try_fold(&mut *request, |node, key| node.get_mut(key))
        {
            node.replace(Json::raw(format!("\"{to}\"")));
        }
    }
}
