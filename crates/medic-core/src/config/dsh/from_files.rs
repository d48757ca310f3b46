//! dsh's settings as a profile's files give them, for when dsh isn't running or hasn't loaded its providers yet.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::provider::Provider;
use super::settings::{DshSettings, Interface};
use super::timers::WATCHDOG_MS;
use super::version::Files;
use crate::config::profile::{PACKAGE, Profile, is_expression};

pub(crate) const PI_AI: &str = "llm-pi-ai";
pub(crate) const DEEPSEEK: &str = "llm-deepseek";
/// The providers that dsh comes with, each with the namespace of its settings.
const BUILT_IN: [(&str, &str); 2] = [("deepseek-official", DEEPSEEK), ("deepseek-account", "llm-deepseek-account")];

/// Merges `over` into `base`, as dsh merges `settings.yaml` into a row's config.
fn merge(base: &mut Value, over: &Value) {
    match (base.as_object_mut(), over) {
        (_, Value::Null) => {}
        (Some(fields), Value::Object(others)) => {
            for (key, value) in others {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        _ => *base = over.clone(),
    }
}

fn provider(id: &str, namespace: &str, written: &Value) -> Provider {
    let mut value = json!({ "streamIdleTimeoutMs": WATCHDOG_MS });
    if namespace == PI_AI {
        value["defaultInput"] = json!(["text"]);
    }
    merge(&mut value, written);
    let path = if namespace == PI_AI { vec!["providers".into(), id.into()] } else { Vec::new() };
    Provider {
        id: id.into(),
        namespace: Some(namespace.into()),
        path,
        value,
        user: written.clone(),
        ..Provider::default()
    }
}

impl Profile {
    fn section(&self, namespace: &str) -> Value {
        let mut section = self.config_of(namespace).clone();
        merge(&mut section, &self.settings.value()[namespace]);
        section
    }

    /// dsh's settings, as far as the files tell.
    pub fn dsh_settings(&self) -> DshSettings {
        let pi_ai = self.section(PI_AI);
        let listed = if is_expression(&pi_ai["providers"]) { None } else { pi_ai["providers"].as_object() };
        let own = listed.into_iter().flatten().map(|(id, written)| provider(id, PI_AI, written));
        let built_in = BUILT_IN.map(|(id, namespace)| provider(id, namespace, &self.section(namespace)));
        // dsh 0.2 moves `settings.yaml` into the patch file when it first starts.
        let store = if self.settings.value().is_null() { &self.own.document } else { &self.settings };
        let files = Files { settings: Some(store.path.clone()), patch: Some(self.own.document.path.clone()) };
        let folder = Path::new(&self.own.document.path).parent().and_then(Path::file_name);
        // The logs in a home come from all its profiles, so we never assume that a failure came from a headless one.
        let interface = folder.is_some_and(|name| name == "web" || name == "desktop").then_some(Interface::Web);
        DshSettings {
            providers: own.chain(built_in).collect(),
            files,
            interface,
            profile: Some(Arc::new(self.clone())),
            ..DshSettings::default()
        }
    }

    /// Whether [`Profile::dsh_settings`] has every provider that dsh will have.
    pub fn provider_list(&self) -> ProviderList {
        let is_foreign = |name: &str| name != PACKAGE && !name.starts_with("@deepseek-ai/");
        let has_other_plugins =
            self.own.packages.iter().any(|name| is_foreign(name)) || self.inserted().any(|row| row["name"] != PACKAGE);
        let pi_ai = self.section(PI_AI);
        let is_computed = is_expression(&pi_ai) || is_expression(&pi_ai["providers"]);
        let is_unreadable = self.documents().any(|document| document.content.is_err());
        if has_other_plugins || is_computed || is_unreadable { ProviderList::Partial } else { ProviderList::Complete }
    }

    /// The file that holds a provider's settings.
    pub fn file_of(&self, provider: &Provider) -> &str {
        let namespace = provider.namespace.as_deref().unwrap_or_default();
        if self.settings.value()[namespace].is_null() { &self.patch_with(namespace).path } else { &self.settings.path }
    }
}

/// Whether dsh may have providers besides those that we see.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderList {
    /// We see them all.
    Complete,
    /// Another plugin may add some.
    Partial,
}
