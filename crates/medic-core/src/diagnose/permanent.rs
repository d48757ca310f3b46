//! The fix that makes one of our repairs permanent.

use super::Context;
use crate::text::Text;
use crate::verdict::{Change, DshSetting};

/// The `fix` line and its changes. `None` if this route's adapter has none of the settings.
pub fn make_permanent(_context: &Context<'_>, _settings: &[DshSetting]) -> Option<(Text, Vec<Change>)> {
    None
}
