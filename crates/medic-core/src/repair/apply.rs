//! Applies edits to a request. The order is fixed, so that a later edit never creates a fault that an earlier one
//! repairs.

use super::edit::Edit;
use super::format::Format;
use super::json::Json;
use super::{fields, images, limits, messages, reasoning, schema, tool_calls};

/// The body with the edits made, or `None` if they change nothing or it is not a request that we know.
pub fn apply(url: &str, body: &str, edits: &[Edit]) -> Option<String> {
    if edits.is_empty() {
        return None;
    }
    let (format, mut request) = Format::parse(url, body)?;
    edit_request(format, &mut request, edits);
    if !request.is_changed() {
        return None;
    }
    let mut edited = String::with_capacity(body.len() + 1024);
    request.write(&mut edited);
    if edited == body { None } else { Some(edited) }
}

pub(super) fn would_change(format: Format, request: &Json<'_>, edit: &Edit) -> bool {
    let mut copy = request.clone();
    edit_request(format, &mut copy, std::slice::from_ref(edit));
    copy.is_changed()
}

fn edit_request(format: Format, request: &mut Json<'_>, edits: &[Edit]) {
    let has = |edit: Edit| edits.contains(&edit);
    if has(Edit::ReplaceLoneSurrogates) {
        messages::replace_lone_surrogates(request);
    }
    if let Some(messages) = request.array_mut(format.messages_key()) {
        edit_messages(format, messages, edits);
    }
    if has(Edit::SimplifySchemas) {
        schema::simplify_tools(request);
    }
    for edit in edits {
        match edit {
            Edit::ThinkAtEffort(effort) => reasoning::think_at(format, request, effort),
            Edit::RenameOutputLimit(name) if format == Format::Chat => limits::rename(request, name),
            _ => {}
        }
    }
    fields::replace_values(request, edits);
    for edit in edits {
        if let Edit::LeaveOut(names) = edit {
            for name in names {
                fields::leave_out(request, name);
            }
        }
    }
    // Last, because the room in the window depends on what is left of the input.
    limits::adjust(request, edits);
}

fn edit_messages(format: Format, messages: &mut Json<'_>, edits: &[Edit]) {
    let has = |edit: Edit| edits.contains(&edit);
    for edit in edits {
        match edit {
            Edit::UseSystemRole => messages::use_system_role(messages),
            Edit::DropReasoning => reasoning::drop_replayed(format, messages, None),
            Edit::DropSignedReasoning(signed) => reasoning::drop_replayed(format, messages, Some(signed)),
            Edit::DropAllImages => images::replace(format, messages, None),
            Edit::DropImages(refused) => images::replace(format, messages, Some(refused)),
            Edit::WrapInvalidArguments => tool_calls::wrap_invalid_arguments(messages),
            _ => {}
        }
    }
    if has(Edit::DropEmptyMessages) {
        messages::drop_empty(messages);
    }
    if has(Edit::DropOrphanResults) {
        tool_calls::drop_orphan_results(format, messages);
    }
    if has(Edit::SupplyToolResults) {
        tool_calls::supply_results(format, messages);
    }
    if has(Edit::InsertAssistantMessage) {
        messages::insert_assistant_messages(messages);
    }
    if has(Edit::SupplyReasoning) && !has(Edit::DropReasoning) {
        reasoning::supply(format, messages);
    }
}
