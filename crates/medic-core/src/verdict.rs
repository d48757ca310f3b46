//! A verdict as data: what failed, how we know, and what to change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::cause::{Cause, Certainty, Layer, Retry};
use crate::evidence::Phase;
use crate::text::{Lang, Text};

/// Whose setting a [`Change`] edits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// The provider's section in dsh's settings. Stored files and `--json` call it `route`.
    #[serde(rename = "route")]
    Provider,
    /// The model's entry in that section's `models` or `modelOverrides`.
    Model,
    /// The provider's entry under the plugin's `providers`.
    Medic,
}

/// One setting that a fix changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Change {
    /// Where the setting lives.
    pub scope: Scope,
    /// Its name. A dot leads into a mapping, as in `compat.supportsStore`.
    pub key: String,
    /// The value that was in force.
    #[ts(type = "unknown")]
    pub from: Option<Value>,
    /// A value that would do.
    #[ts(type = "unknown")]
    pub to: Value,
    /// The limit was too high, so any lower one would do as well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub lowers: bool,
}

impl Change {
    /// A change that sets a value or raises a limit.
    pub fn new(scope: Scope, key: &str, from: Option<impl Into<Value>>, to: impl Into<Value>) -> Self {
        Self { scope, key: key.into(), from: from.map(Into::into), to: to.into(), lowers: false }
    }

    /// Whether the value in force already does what the change is for.
    pub fn is_met(&self) -> bool {
        let Some(from) = &self.from else { return false };
        match (from.as_u64(), self.to.as_u64()) {
            // We only ever lower `contextWindow`. We check the key too, because older stored verdicts have no `lowers`.
            (Some(now), Some(to)) if self.lowers || self.key == "contextWindow" => now <= to,
            (Some(now), Some(to)) => now >= to,
            _ => *from == self.to,
        }
    }
}

/// A setting's value as one would type it in YAML.
pub fn as_yaml(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(as_yaml).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

/// One step down into a YAML file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    /// A key of a mapping.
    Key(String),
    /// The entry of a list that has these fields.
    Entry(BTreeMap<String, String>),
}

/// A fix as YAML to paste.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snippet<T = Text> {
    /// The file that it goes in.
    pub file: String,
    /// The mapping or list that it goes in. Empty for the end of the file.
    pub under: Vec<Step>,
    /// How to paste it, in words.
    pub how: T,
    /// The lines, without a final newline.
    pub yaml: String,
}

impl Snippet {
    fn in_lang(&self, lang: Lang) -> Snippet<String> {
        let Self { file, under, how, yaml } = self.clone();
        Snippet { file, under, how: how.get(lang).into(), yaml }
    }
}

/// A setting of dsh's that does by itself what one of our repairs does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PermanentSetting {
    /// A key under `compat`, and its value.
    Compat(&'static str, Value),
    /// The model's output limit.
    MaxTokens(u64),
    /// The model's context window.
    ContextWindow(u64),
    /// The model takes no images.
    TextOnly,
    /// The timers allow this long for the first output.
    FirstOutputMs(u64),
}

/// Which layer failed, how we know, and what to do. `T` is [`Text`], or `String` once a language is chosen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Verdict<T = Text> {
    /// The cause that fits best.
    pub cause: Cause,
    /// A second cause that fits. For a failed compaction, it is the cause of the failed request.
    pub also: Option<Cause>,
    /// Whether the same request can succeed.
    pub retry: Retry,
    /// The wait that the provider stated.
    pub wait_ms: Option<u64>,
    /// How sure we are.
    pub certainty: Certainty,
    /// What happened.
    pub verdict: T,
    /// What was observed.
    pub evidence: T,
    /// What to do.
    pub fix: T,
    /// The settings that the fix changes, if any.
    pub changes: Vec<Change>,
    /// The fix as YAML, one snippet for each place that it changes.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    #[ts(
        type = "Array<{ file: string, under: Array<string | Record<string, string>>, how: T, yaml: string }>",
        optional
    )]
    pub snippets: Vec<Snippet<T>>,
    /// The provider's own words, redacted and bounded.
    pub quote: Option<String>,
    /// What the call spent its time on, if we watched it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<Phase>>", optional)]
    pub phases: Vec<Phase>,
    /// What we changed to get past the failure, as one sentence. It is set only if that worked.
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub remedy: Option<T>,
}

impl Verdict {
    /// The verdict in one language, which is its public JSON form.
    pub fn in_lang(&self, lang: Lang) -> Verdict<String> {
        Verdict {
            cause: self.cause,
            also: self.also,
            retry: self.retry,
            wait_ms: self.wait_ms,
            certainty: self.certainty,
            verdict: self.verdict.get(lang).into(),
            evidence: self.evidence.get(lang).into(),
            fix: self.fix.get(lang).into(),
            changes: self.changes.clone(),
            snippets: self.snippets.iter().map(|snippet| snippet.in_lang(lang)).collect(),
            quote: self.quote.clone(),
            phases: self.phases.clone(),
            remedy: self.remedy.as_ref().map(|remedy| remedy.get(lang).into()),
        }
    }

    /// The labelled lines of a block. The labels are the same in every language.
    pub fn lines(&self, lang: Lang) -> [(&'static str, &str); 3] {
        [("verdict", self.verdict.get(lang)), ("evidence", self.evidence.get(lang)), ("fix", self.fix.get(lang))]
    }

    /// Whether the same request can succeed after a wait, or after the user has fixed the account or the server.
    pub fn can_be_waited_out(&self) -> bool {
        let is_about_the_request = self.cause.layer() == Layer::Request || self.also == Some(Cause::ContentFilter);
        !is_about_the_request && (self.cause.layer() != Layer::Harness || self.retry != Retry::No)
    }

    /// Whether there is positive evidence that the same request will fail again.
    pub fn is_hopeless(&self) -> bool {
        self.retry == Retry::No && self.certainty > Certainty::Guess
    }
}
