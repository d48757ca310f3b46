//! One change to a request's body.

use crate::text::Text;
use crate::verdict::DshSetting;

/// One change to a request's body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    /// Asks for at least this many output tokens, where dsh asked for fewer.
    RaiseOutputLimit(u64),
}

impl Edit {
    /// Whether the two can't both be in force, so that the later one replaces the earlier.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self == other
    }

    /// Whether the model gets less than dsh meant it to.
    pub fn is_lossy(&self) -> bool {
        false
    }

    /// A phrase that follows "with", such as "the role `system` in place of `developer`".
    pub fn wording(&self) -> Text {
        Text::default()
    }

    /// The setting that makes dsh send the request this way by itself.
    pub fn setting(&self) -> Option<DshSetting> {
        None
    }
}

/// The body with the edits made, or `None` if they change nothing or it is not a request that we know.
pub fn apply(_url: &str, _body: &str, _edits: &[Edit]) -> Option<String> {
    None
}
