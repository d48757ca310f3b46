//! A log's first line.

use serde::Deserialize;

use super::error::Error;
use super::limits::{FORMATS, safe_name};

/// A log's first line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    /// The session's id.
    pub id: String,
    /// When the session began, in ms since the epoch.
    pub created_at: u64,
    /// The folder that the session works in. It is as dsh logged it, so it is not safe to print.
    pub cwd: Option<String>,
    pub(super) agent_preset: Option<String>,
    pub(super) version: u64,
    pub(super) parent_session: Option<String>,
    origin: Option<String>,
    /// In format 0, the number of events that a fork copied from its parent.
    pub(super) seed_length: u64,
    /// In later formats, the log begins with events copied from the parent, and a marker follows them.
    pub(super) is_seeded: bool,
}

impl Header {
    pub(super) fn parse(line: &[u8]) -> Result<Self, Error> {
        let value: serde_json::Value = match serde_json::from_slice(line) {
            Ok(value) => value,
            Err(error) if error.is_eof() && !line.ends_with(b"\n") => return Err(Error::Empty),
            Err(_) => return Err(Error::NotALog),
        };
        if value["type"] != "session" {
            return Err(Error::NotALog);
        }
        let version = value.get("version").ok_or(Error::NotALog)?;
        if !version.as_u64().is_some_and(|version| FORMATS.contains(&version)) {
            return Err(Error::UnknownFormat(safe_name(&version.to_string())));
        }
        let header = Self::deserialize(value).map_err(|_| Error::NotALog)?;
        Ok(Self {
            id: safe_name(&header.id),
            parent_session: header.parent_session.as_deref().map(safe_name),
            ..header
        })
    }

    /// The session that started this one as a subagent. A fork that the user made is a conversation of its own.
    pub fn delegated_by(&self) -> Option<&str> {
        if self.origin.as_deref() == Some("subagent") { self.parent_session.as_deref() } else { None }
    }
}
