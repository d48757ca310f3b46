//! Labelled provider failures, one JSON object a line. Shared by the tests and the accuracy benchmark.

use medic_core::cause::{Cause, Retry};
use medic_core::diagnose::provider::{Headers, Reply, RuleMatch, classify, embedded_error};
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct LabelledCase {
    pub(crate) id: String,
    #[serde(default)]
    provider: String,
    status: Option<u16>,
    #[serde(default)]
    headers: Headers,
    pub(crate) body: String,
    #[serde(default)]
    delivery: Delivery,
    pub(crate) cause: Cause,
    pub(crate) retry: Retry,
    pub(crate) wait_ms: Option<u64>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Delivery {
    #[default]
    Http,
    Sse,
}

pub(crate) fn parse(text: &str) -> Result<Vec<LabelledCase>, String> {
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let describe = |error: serde_json::Error| error.to_string().replace(" at line 1 column ", " at column ");
    lines
        .map(|(line, number)| serde_json::from_str(line).map_err(|error| format!("line {number}: {}", describe(error))))
        .collect()
}

impl LabelledCase {
    /// Classifies the case as the plugin would. With a 2xx status, the rules see only an error that is found in the
    /// body.
    pub(crate) fn diagnose(&self) -> RuleMatch {
        let is_framed = self.body.lines().any(|line| line.starts_with("data:") || line.starts_with("error:"));
        let wire = if self.delivery == Delivery::Sse && !is_framed {
            format!("data: {}\n\n", self.body.replace(['\r', '\n'], " "))
        } else {
            self.body.clone()
        };
        let (status, body) = match (self.status, embedded_error(&wire)) {
            (Some(200..300), Some(error)) => (self.status, error),
            (Some(200..300), None) => (None, ""),
            _ => (self.status, wire.as_str()),
        };
        let headers = self.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone())).collect();
        classify(&Reply { status, headers: &headers, body, sender: &self.provider, received_at_ms: None })
    }

    /// How a rule's match differs from the labels.
    pub(crate) fn miss(&self, found: &RuleMatch) -> Option<String> {
        let describe = |cause: Cause, retry: Retry, wait_ms: Option<u64>| {
            format!("{cause}, retry {retry}, wait {}", wait_ms.map_or("none".into(), |ms| format!("{ms} ms")))
        };
        let labelled = describe(self.cause, self.retry, self.wait_ms);
        let found = describe(found.cause, found.retry, found.wait_ms);
        (labelled != found).then(|| format!("{}: labelled {labelled}; found {found}", self.id))
    }
}
