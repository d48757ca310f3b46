//! Changes to the settings, against a model of dsh's settings service.

mod actions;
mod dsh;
mod forms;
mod kept;
mod levels;
mod permanent;
mod persist;

use dsh::Dsh;
use medic_core::config::change::Rejection;
use medic_core::config::policy::Plan;
use serde_json::{Value, json};

impl Dsh {
    /// Carries out an action, and gives its outcome in a form that is short to compare.
    fn act(&mut self, action: Value) -> Value {
        match self.carry_out(action) {
            Ok(message) => json!({ "kind": "done", "message": message }),
            Err(Rejection::Invalid(problems)) => json!({ "kind": "invalid", "problems": problems }),
            Err(Rejection::Conflict(_)) => json!({ "kind": "conflict" }),
            Err(Rejection::Refused(_)) => json!({ "kind": "refused" }),
        }
    }

    /// Saves general settings from a form that was filled just now.
    fn save_settings(&mut self, values: &Value) -> Value {
        let seen = self.active.settings().0;
        self.act(json!({ "kind": "saveSettings", "values": values, "seen": seen }))
    }

    fn plan_of(&self, provider: &str) -> Plan {
        self.active.dsh_settings_for_engine().plan(provider, &self.active.settings().0)
    }
}
