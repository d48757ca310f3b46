//! What is known of a call besides its evidence.

use std::sync::LazyLock;

use crate::config::dsh::DshSettings;
use crate::config::settings::{Route, Settings};

static NO_DSH_SETTINGS: LazyLock<DshSettings> = LazyLock::new(DshSettings::default);
static DEFAULT_SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

/// What is known of a call besides its evidence. In the default, nothing is known.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The provider's id.
    pub provider: &'a str,
    /// The model's id.
    pub model: &'a str,
    /// dsh's settings.
    pub dsh: &'a DshSettings,
    /// dsh-medic's settings.
    pub settings: &'a Settings,
    /// Whether this address has ever answered; `None` when that isn't known.
    pub answered_before: Option<bool>,
    /// The call went to a fallback, and not to the route that the user chose.
    pub is_fallback: bool,
    /// When the call ended, in ms since the epoch.
    pub at_ms: Option<u64>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self {
            provider: "",
            model: "",
            dsh: &NO_DSH_SETTINGS,
            settings: &DEFAULT_SETTINGS,
            answered_before: None,
            is_fallback: false,
            at_ms: None,
        }
    }
}

impl Context<'_> {
    pub(super) fn route(&self) -> Route {
        Route { provider: self.provider.into(), model: self.model.into() }
    }
}
