//! A provider and a model, as a `fallback` list names them.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::fields::Fields;

/// A provider and one of its models.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
pub struct Route {
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

pub(super) fn read_route(fields: &mut Fields<'_, '_>) -> Option<Route> {
    fields.require("provider");
    fields.require("model");
    let (provider, model) = (fields.text("provider"), fields.text("model"));
    Some(Route { provider: provider?, model: model? })
}
