//! The page's views, against a model of dsh's settings service.

#[path = "../../../medic-core/tests/config/dsh.rs"]
mod dsh;
mod fixes;
mod views;

use dsh::Dsh;
use medic_view::card::{Card, turn_card};
use medic_view::overview::{Overview, ProviderView, overview};
use medic_view::protocol::PageReply;
use serde_json::{Value, json};

impl Dsh {
    /// Carries out an action, and returns the reply as the browser gets it.
    fn act(&mut self, action: Value) -> Value {
        json!(PageReply::from(self.carry_out(action)))
    }

    fn overview(&self) -> Overview {
        overview(&self.active)
    }

    fn local_view(&self) -> ProviderView {
        self.overview().providers.into_iter().find(|provider| provider.id == "local").unwrap()
    }

    /// The card of a turn on `local` that the plugin didn't see.
    fn logged_card(&self, code: &str, message: &str) -> Card {
        let end = json!({
            "atMs": 1, "session": "session-77", "conversation": "session-77", "turn": 1, "provider": "local", "model": "m",
            "failure": { "code": code, "message": message },
        });
        turn_card(&self.active, &serde_json::from_value(end).unwrap(), Vec::new()).unwrap()
    }
}
