//! The edits that might get a refused request accepted.

use super::apply::would_change;
use super::edit::{Edit, is_about_reasoning};
use super::error_text::ErrorText;
use super::format::Format;
use super::json::Json;
use super::numbers::{self, SizeError};
use super::window::MIN_USEFUL_OUTPUT;
use super::{fields, images, indicated, limits, reasoning};

/// We try these fields one at a time. dsh has a setting for each, so we want to know which one was refused.
const COMMON_FIELDS: [&str; 3] = ["store", "stream_options", "strict"];
/// We leave these fields out in one experiment. We leave out any other field only if an error names it, because we
/// don't know what it does.
const RARE_FIELDS: &str = "prompt_cache_key prompt_cache_retention prompt_cache_options cache_control \
    parallel_tool_calls tool_choice tool_stream temperature top_p top_k include metadata service_tier priority seed \
    frequency_penalty presence_penalty reasoning.summary thinking.display thinking.clear_thinking \
    tools.eager_input_streaming context_management";
const COMMON_OUTPUT_LIMITS: [u64; 2] = [8192, 4096];

/// A request that was refused.
#[derive(Debug, Clone, Copy)]
pub struct RefusedRequest<'a> {
    /// Where it went, which gives its wire format.
    pub url: &'a str,
    /// Its body as it was sent, with any edits already made.
    pub body: &'a str,
    /// The error's whole body, or dsh's message.
    pub error: &'a str,
    /// The body of the last request that the route served, as it was sent.
    pub served_body: Option<&'a str>,
}

/// An edit that would change the refused request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    /// The edit.
    pub edit: Edit,
    /// The route has accepted a request that this edit would also change, so the edit is probably not needed.
    pub is_doubtful: bool,
}

/// What to try.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Suggestions {
    /// The edits that the error indicates. We make them together.
    pub indicated: Vec<Suggestion>,
    /// The error's numbers prove that this request breaks a limit, so the same request would fail again.
    pub is_proven_by_numbers: bool,
    /// All other edits that apply, the likeliest first.
    pub experiments: Vec<Suggestion>,
}

/// Suggests edits, from the error and the request that got it.
pub fn suggest(refused: &RefusedRequest<'_>) -> Suggestions {
    let Some((format, request)) = Format::parse(refused.url, refused.body) else { return Suggestions::default() };
    let error = ErrorText::read(refused.error);
    if indicated::is_about_something_else(&error) {
        return Suggestions::default();
    }
    let served = refused.served_body.and_then(Json::parse);
    let applicable = |edits: Vec<Edit>| -> Vec<Suggestion> {
        let edits = edits.into_iter().filter(|edit| would_change(format, &request, edit));
        let is_doubtful = |edit: &Edit| served.as_ref().is_some_and(|served| would_change(format, served, edit));
        edits.map(|edit| Suggestion { is_doubtful: is_doubtful(&edit), edit }).collect()
    };

    let (edits, is_proven) = read_error(format, &request, &error);
    let indicated = applicable(edits);
    let mut experiments = applicable(experiments(format, &request));
    experiments.retain(|experiment| indicated.iter().all(|suggestion| suggestion.edit != experiment.edit));
    Suggestions { is_proven_by_numbers: is_proven && !indicated.is_empty(), indicated, experiments }
}

/// The edits that the error indicates, and whether its numbers prove that they are needed.
fn read_error(format: Format, request: &Json<'_>, error: &ErrorText) -> (Vec<Edit>, bool) {
    match numbers::read(format, request, error) {
        Some(SizeError::Overflow) => (Vec::new(), false),
        Some(SizeError::Proven(edit)) => (vec![edit], true),
        Some(SizeError::Likely(edit)) => ([vec![edit], indicated::edits(format, request, error)].concat(), false),
        None => (indicated::edits(format, request, error), false),
    }
}

/// All edits to try: those for faulty messages first, then other harmless edits, then lossy ones.
fn experiments(format: Format, request: &Json<'_>) -> Vec<Edit> {
    let messages = request.items(format.messages_key());
    let optional = fields::optional(request);
    let group = |is_member: fn(&str) -> bool| {
        Edit::LeaveOut(optional.iter().filter(|field| is_member(field)).cloned().collect())
    };
    let limit = limits::stated(request);

    let mut edits = vec![
        Edit::ReplaceLoneSurrogates,
        Edit::DropEmptyMessages,
        Edit::SupplyToolResults,
        Edit::DropOrphanResults,
        Edit::WrapInvalidArguments,
        Edit::UseSystemRole,
    ];
    edits.extend(COMMON_FIELDS.map(|field| Edit::LeaveOut(vec![field.to_owned()])));
    edits.extend(limit.map(|(name, _)| limits::other_name(name)));
    edits.push(group(|field| fields::is_listed(RARE_FIELDS, field)));
    // Only a model that reasons can want its reasoning back.
    let has_replayed = would_change(format, request, &Edit::DropReasoning);
    if has_replayed || optional.iter().any(|field| is_about_reasoning(field)) {
        edits.push(Edit::SupplyReasoning);
    }
    edits.extend([
        Edit::InsertAssistantMessage,
        Edit::SimplifySchemas,
        Edit::DropImages(images::fingerprints(messages)),
    ]);
    let sent_limit = limit.map_or(0, |(_, limit)| limit);
    let [first_cap, second_cap] = COMMON_OUTPUT_LIMITS.map(|common| common.min(sent_limit / 2));
    if first_cap >= MIN_USEFUL_OUTPUT {
        edits.push(Edit::CapOutputLimit(first_cap));
    }
    edits.push(group(|field| !field.contains('.') && is_about_reasoning(field)));
    edits.extend([Edit::DropSignedReasoning(reasoning::fingerprints(messages)), Edit::DropReasoning]);
    if second_cap >= MIN_USEFUL_OUTPUT && second_cap != first_cap {
        edits.push(Edit::CapOutputLimit(second_cap));
    }
    tiny_sort::stable::sort_by_key(&mut edits, Edit::is_lossy);
    edits
}
