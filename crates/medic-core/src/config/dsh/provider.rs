//! One provider in dsh's settings.

use serde_json::Value;
use url::Url;

use crate::config::policy::Policy;

/// One provider's settings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Provider {
    /// Its id.
    pub id: String,
    /// Its display name.
    pub name: String,
    /// The namespace of its settings; absent when they can't be read.
    pub namespace: Option<String>,
    /// The path to them within the namespace.
    pub path: Vec<String>,
    /// The namespace's revision.
    pub revision: u64,
    /// Its section, with defaults filled in.
    pub value: Value,
    /// Its section as the user wrote it.
    pub user: Value,
    /// The policy that the user gave it.
    pub own_policy: Option<Policy>,
}

impl Provider {
    /// Whether dsh reaches it through pi-ai and a vendor's SDK. dsh's DeepSeek adapter calls `fetch` itself.
    pub fn has_sdk(&self) -> bool {
        self.value.get("defaultInput").is_some()
    }

    /// pi-ai doesn't pass `timeoutMs` to the SDKs of Google and Bedrock.
    pub(super) fn has_sdk_timer(&self) -> bool {
        let api = self.value["api"].as_str().unwrap_or(&self.id);
        self.has_sdk()
            && !matches!(
                api,
                "google" | "google-generative-ai" | "google-vertex" | "amazon-bedrock" | "bedrock-converse-stream"
            )
    }

    /// Whether its server is on the user's own machine or network.
    pub fn is_local(&self) -> bool {
        let base_url = self.value["baseURL"].as_str().unwrap_or_default();
        Url::parse(base_url).is_ok_and(|url| is_local(&url))
    }

    /// A model's entry in `models`.
    pub fn model(&self, id: &str) -> Option<&Value> {
        self.value["models"].as_array()?.iter().find(|model| model["id"] == id)
    }
}

/// Whether an address is on the user's own machine or network.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(ip)) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
        Some(url::Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Some(url::Host::Domain(name)) => {
            matches!(name.rsplit('.').next(), Some("localhost" | "local" | "lan" | "internal"))
        }
        None => false,
    }
}
