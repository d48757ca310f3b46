//! Reads settings as people type them, and names the key and the allowed values when one is wrong.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::Serialize;
use serde_json::Value;
use strum::VariantNames;
use ts_rs::TS;

use super::time::parse_ms;
use crate::redact::{Redactor, printable};
use crate::text;
use crate::text::Text;

const DAY_MS: u64 = 86_400_000;

/// A setting that was not accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Problem {
    /// Its dotted path.
    pub key: String,
    /// A sentence that names the key and the allowed values.
    pub message: Text,
}

/// One mapping of settings. Reading a key marks it as read, and [`Fields::finish`] reports the keys that are left.
pub(super) struct Fields<'a, 'p> {
    path: String,
    unread: Vec<(&'a String, &'a Value)>,
    known: Vec<&'static str>,
    problems: &'p mut Vec<Problem>,
}

/// A string, number or boolean as text. YAML makes a string of a quoted number, so we accept both forms.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl<'a, 'p> Fields<'a, 'p> {
    pub(super) fn new(path: String, value: &'a Value, problems: &'p mut Vec<Problem>) -> Self {
        let unread = value.as_object().into_iter().flatten().collect();
        let mut fields = Self { path, unread, known: Vec::new(), problems };
        if !value.is_object() && !value.is_null() {
            fields.reject("", value, &text!("a mapping of keys to values", "键值映射"));
        }
        fields
    }

    fn path_of(&self, key: &str) -> String {
        let path = printable(format!("{}.{key}", self.path).trim_matches('.'));
        if path.is_empty() { "config".into() } else { path }
    }

    pub(super) fn reject(&mut self, key: &str, value: &Value, allowed: &Text) {
        let (key, got) = (self.path_of(key), Redactor::default().quote(&value.to_string()));
        let message =
            text!("{key} must be {allowed}, not {got}.", "{key} 必须是{allowed}，而不是 {got}。", allowed = allowed);
        self.problems.push(Problem { key, message });
    }

    /// An empty value counts as unset.
    fn take(&mut self, key: &'static str) -> Option<&'a Value> {
        self.known.push(key);
        let at = self.unread.iter().position(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
        Some(self.unread.remove(at).1).filter(|value| !value.is_null())
    }

    pub(super) fn read<T>(
        &mut self,
        key: &'static str,
        allowed: &Text,
        parse: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.take(key)?;
        let parsed = parse(value);
        if parsed.is_none() {
            self.reject(key, value, allowed);
        }
        parsed
    }

    /// Reports a key that must be there and isn't.
    pub(super) fn require(&mut self, key: &'static str) {
        if !self.unread.iter().any(|(name, value)| name.trim().eq_ignore_ascii_case(key) && !value.is_null()) {
            let key = self.path_of(key);
            self.problems.push(Problem { message: text!("{key} is required.", "必须填写 {key}。"), key });
        }
    }

    pub(super) fn text(&mut self, key: &'static str) -> Option<String> {
        self.read(key, &text!("text that isn't empty", "非空文本"), scalar)
    }

    pub(super) fn flag(&mut self, key: &'static str) -> Option<bool> {
        self.read(key, &text!("true or false", " true 或 false"), |value| {
            match scalar(value)?.to_lowercase().as_str() {
                "true" | "yes" | "on" => Some(true),
                "false" | "no" | "off" => Some(false),
                _ => None,
            }
        })
    }

    pub(super) fn integer(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<u64> {
        let (min, max) = (range.start(), range.end());
        let allowed = text!("a whole number from {min} to {max}", " {min} 到 {max} 之间的整数");
        self.read(key, &allowed, |value| {
            scalar(value)?.trim_end_matches(".0").parse().ok().filter(|n| range.contains(n))
        })
    }

    pub(super) fn number(&mut self, key: &'static str, range: RangeInclusive<f64>) -> Option<f64> {
        let (min, max) = (range.start(), range.end());
        let allowed = text!("a number from {min} to {max}", " {min} 到 {max} 之间的数");
        self.read(key, &allowed, |value| scalar(value)?.parse().ok().filter(|n| range.contains(n)))
    }

    /// A length of time in ms, typed as a number or with units.
    #[expect(clippy::cast_precision_loss, reason = "no timer is longer than 2^31 ms")]
    pub(super) fn time(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<f64> {
        let (min, max) = range.into_inner();
        let days = max / DAY_MS;
        let allowed = text!(
            "a time such as 500ms, 90s, 15m or 6h, or a number of milliseconds, from {min} to {max} (over {days} days)",
            "时长（如 500ms、90s、15m、6h）或毫秒数，范围为 {min} 到 {max} 毫秒（{days} 天多）"
        );
        self.read(key, &allowed, |value| parse_ms(&scalar(value)?).filter(|ms| (min as f64..=max as f64).contains(ms)))
    }

    /// A length of time, to the nearest ms.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the range has been checked")]
    pub(super) fn whole_time(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<u64> {
        self.time(key, range).map(|ms| ms.round() as u64)
    }

    pub(super) fn choice<T: FromStr + VariantNames>(&mut self, key: &'static str) -> Option<T> {
        let names = T::VARIANTS.join(", ");
        self.read(key, &text!("one of {names}", " {names} 之一"), |value| {
            scalar(value)?.replace('_', "-").parse().ok()
        })
    }

    /// A list of codes, or one string of them. They come back in upper case, once each.
    pub(super) fn codes(&mut self, key: &'static str) -> Option<Vec<String>> {
        let allowed =
            text!("a list of one or more codes, such as RATE_LIMIT", "至少含一个错误码（如 RATE_LIMIT）的列表");
        self.read(key, &allowed, |value| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let typed = items.iter().map(scalar).collect::<Option<Vec<_>>>()?.join(",").to_uppercase();
            let mut seen = std::collections::HashSet::new();
            let codes = typed.split([',', '，', ' ', '\n', '\r']).filter(|code| !code.is_empty() && seen.insert(*code));
            Some(codes.map(String::from).collect::<Vec<_>>()).filter(|codes| !codes.is_empty())
        })
    }

    fn nested<T>(&mut self, path: String, value: &'a Value, read: &mut impl FnMut(&mut Fields<'a, '_>) -> T) -> T {
        let mut fields = Fields::new(path, value, self.problems);
        let item = read(&mut fields);
        fields.finish();
        item
    }

    /// A list of mappings. A lone mapping counts as a list of one, and a bad item is left out.
    pub(super) fn list<T>(
        &mut self,
        key: &'static str,
        max_items: usize,
        mut read: impl FnMut(&mut Fields<'a, '_>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let allowed = text!("a list of at most {max_items} entries", "不超过 {max_items} 项的列表");
        let items = self.read(key, &allowed, |value| match value {
            Value::Array(items) if items.len() <= max_items => Some(items.as_slice()),
            Value::Object(_) => Some(std::slice::from_ref(value)),
            _ => None,
        })?;
        let path = self.path_of(key);
        let read_item = |(index, item)| {
            let problems_before = self.problems.len();
            let parsed = self.nested(format!("{path}[{index}]"), item, &mut read);
            if self.problems.len() == problems_before { parsed } else { None }
        };
        Some(items.iter().enumerate().filter_map(read_item).collect())
    }

    /// A mapping from names of the user's choice to mappings.
    pub(super) fn entries<T>(
        &mut self,
        key: &'static str,
        allowed: &Text,
        mut read: impl FnMut(&mut Fields<'a, '_>) -> T,
    ) -> BTreeMap<String, T> {
        let entries = self.read(key, allowed, Value::as_object);
        let path = self.path_of(key);
        let read_entry = |(name, value): (&String, _)| {
            (name.trim().to_owned(), self.nested(format!("{path}.{name}"), value, &mut read))
        };
        entries.into_iter().flatten().map(read_entry).collect()
    }

    /// Reports the keys that nothing read.
    pub(super) fn finish(self) {
        let known = self.known.join(", ");
        for (name, _) in &self.unread {
            let key = self.path_of(name);
            let hint = match name.as_str() {
                "retryPolicy" => {
                    text!("It belongs in the provider's own settings in dsh.", "它应写在 dsh 中该提供方自己的设置里。")
                }
                "undiciTimeoutMs" | "streamIdleTimeoutMs" | "timeoutMs" | "maxConcurrent" | "models"
                    if self.path.is_empty() =>
                {
                    text!("It belongs under providers.<id>.", "它应写在 providers.<id> 之下。")
                }
                "keep" | "persist" | "rules" if self.path.starts_with("providers.") => {
                    text!("It belongs at the top of the plugin's config.", "它应写在插件配置的最外层。")
                }
                _ => text!("The settings here are {known}.", "此处可用的设置有 {known}。"),
            };
            let message = text!("{key} is not a setting.", "{key} 不是有效的设置。").then(&hint);
            self.problems.push(Problem { key, message });
        }
    }
}

/// Ids may be typed in another letter case. The exact spelling wins.
pub(super) fn find_in_any_case<'a, T>(by_id: &'a BTreeMap<String, T>, id: &str) -> Option<&'a T> {
    let any_case = || by_id.iter().find(|(name, _)| name.eq_ignore_ascii_case(id)).map(|(_, found)| found);
    by_id.get(id).or_else(any_case)
}
