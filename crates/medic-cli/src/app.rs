//! What every subcommand needs.

use medic_core::config::settings::{Route, Settings};
use medic_core::diagnose::Context;
use medic_core::redact::Redactor;

use crate::home::Home;
use crate::output::Output;

pub(crate) struct App {
    pub(crate) home: Home,
    pub(crate) settings: Settings,
    /// A log or a paste doesn't say which key was used, so this masks all the keys in the environment.
    pub(crate) redactor: Redactor,
    pub(crate) out: Output,
}

impl App {
    /// The context for a verdict. It leaves out dsh's settings, because they may have changed since the failure.
    pub(crate) fn context<'a>(&'a self, provider: &'a str, model: &'a str) -> Context<'a> {
        Context {
            provider,
            model,
            settings: self.settings.for_route(&Route { provider: provider.into(), model: model.into() }),
            ..Context::default()
        }
    }
}
