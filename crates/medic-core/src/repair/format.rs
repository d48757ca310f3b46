//! The three wire formats.

use super::json::Json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Chat,
    Responses,
    Anthropic,
}

impl Format {
    /// Reads a request, if it is one that we know.
    pub(super) fn parse<'a>(url: &str, body: &'a str) -> Option<(Self, Json<'a>)> {
        let format = match url.split(['?', '#']).next()?.trim_end_matches('/').rsplit('/').next()? {
            "completions" => Self::Chat,
            "responses" => Self::Responses,
            "messages" => Self::Anthropic,
            _ => return None,
        };
        let request = Json::parse(body)?;
        request.get(format.messages_key())?;
        Some((format, request))
    }

    pub(super) fn messages_key(self) -> &'static str {
        if self == Self::Responses { "input" } else { "messages" }
    }
}
