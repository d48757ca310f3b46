//! The plugin's own settings: those that aren't accepted, and those that name something which doesn't exist.

use serde_json::Value;

use super::codes;
use super::mistake::{Mistake, MistakeKind};
use super::names::{did_you_mean, shown, suggestion};
use crate::config::ActiveConfig;
use crate::config::dsh::{Provider, ProviderList};
use crate::config::json::get;
use crate::config::profile::{Profile, ROW_ID, is_expression};
use crate::config::settings::Settings;
use crate::config::spelling::misspelling_of;
use crate::text;

/// How two names are compared. We ignore letter case, except in a fallback, which we pass to dsh as it is written.
type Matches = fn(&str, &str) -> bool;
const EXACT: Matches = |a, b| a == b;
const ANY_CASE: Matches = str::eq_ignore_ascii_case;

struct Checker<'a> {
    profile: &'a Profile,
    providers: &'a [Provider],
    list: ProviderList,
    edited_keys: Vec<String>,
    mistakes: Vec<Mistake>,
}

pub(super) fn mistakes(profile: &Profile, active: &ActiveConfig, list: ProviderList) -> Vec<Mistake> {
    let (providers, edited_keys) = (&active.dsh.providers, keys_from_the_page(active));
    let mut checker = Checker { profile, providers, list, edited_keys, mistakes: Vec::new() };
    let config = active.merged_config();
    let computed = expression_keys(&config, "");
    for problem in active.settings().1 {
        if !computed.iter().any(|key| is_within(&problem.key, key)) {
            // The page stores only valid rules, so a bad rule is always in the YAML, whatever its index.
            let file = checker.file_of(if is_within(&problem.key, "rules") { "rules" } else { &problem.key });
            let fix = text!("It is ignored.", "该设置已被忽略。");
            checker.mistakes.push(Mistake::new(MistakeKind::InvalidSetting, file, problem.message, fix));
        }
    }
    checker.check_config(&config);
    checker.mistakes
}

/// The keys that the user edited on the page. Rules come from both the page and the YAML, so each gets its own key.
fn keys_from_the_page(active: &ActiveConfig) -> Vec<String> {
    let in_yaml = Settings::read(&active.config).0.rules;
    let rules = active.settings().0.rules.into_iter().enumerate().filter(|(_, rule)| !in_yaml.contains(rule));
    let others = active.edited_keys().into_iter().filter(|key| key != "rules");
    others.chain(rules.map(|(index, _)| format!("rules[{index}]"))).collect()
}

/// Whether the dotted path `key` is `outer` or leads through it. Every path leads through the empty one.
fn is_within(key: &str, outer: &str) -> bool {
    let (key, outer) = (key.to_lowercase(), outer.to_lowercase());
    outer.is_empty() || key.strip_prefix(&outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The paths of the settings that are `!!js` expressions.
fn expression_keys(value: &Value, path: &str) -> Vec<String> {
    match value {
        _ if is_expression(value) => vec![path.into()],
        Value::Object(fields) => {
            let inside = |(key, value)| expression_keys(value, format!("{path}.{key}").trim_start_matches('.'));
            fields.iter().flat_map(inside).collect()
        }
        // One expression in a list of codes makes us reject the whole list.
        Value::Array(list) if list.iter().any(is_expression) => vec![path.into()],
        Value::Array(_) => items(value, path).flat_map(|(path, item)| expression_keys(item, &path)).collect(),
        _ => Vec::new(),
    }
}

fn field<'a>(mapping: &'a Value, key: &str) -> &'a Value {
    get(mapping, &[key.into()])
}

fn name_in(mapping: &Value, key: &str) -> Option<String> {
    match field(mapping, key) {
        Value::String(name) => Some(name.trim().to_owned()).filter(|name| !name.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A list's items with their paths. A lone mapping counts as a list of one.
fn items<'a>(list: &'a Value, path: &str) -> impl Iterator<Item = (String, &'a Value)> {
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
    items.iter().enumerate().map(move |(index, item)| (format!("{path}[{index}]"), item))
}

fn entries(mapping: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = if is_expression(mapping) { None } else { mapping.as_object() };
    fields.into_iter().flatten().map(|(name, value)| (name.trim(), value))
}

/// The only models that a provider accepts. `None` if it accepts others: only pi-ai checks, and only if it has a list.
fn model_ids(provider: &Provider) -> Option<Vec<&str>> {
    let models = provider.value["models"].as_array()?;
    if !provider.has_sdk() || models.is_empty() {
        return None;
    }
    models.iter().map(|model| model["id"].as_str()).collect()
}

impl<'a> Checker<'a> {
    fn file_of(&self, key: &str) -> &'a str {
        let is_edited = self.edited_keys.iter().any(|edited| is_within(key, edited));
        if is_edited { &self.profile.state_path } else { &self.profile.patch_with(ROW_ID).path }
    }

    fn check_config(&mut self, config: &Value) {
        self.check_recovery_settings(config, "");
        for (key, rule) in items(field(config, "rules"), "rules") {
            if let Some(id) = name_in(rule, "provider") {
                self.check_provider(&id, &key, ANY_CASE);
            }
        }
        for (id, settings) in entries(field(config, "providers")) {
            let key = format!("providers.{id}");
            let provider = self.check_provider(id, &key, ANY_CASE);
            self.check_recovery_settings(settings, &format!("{key}."));
            for (model, settings) in entries(field(settings, "models")) {
                let key = format!("{key}.models.{model}");
                if let Some(provider) = provider {
                    self.check_model(provider, model, &key, ANY_CASE);
                }
                self.check_recovery_settings(settings, &format!("{key}."));
            }
        }
    }

    /// Checks what can be set in general, for a provider and for a model alike.
    fn check_recovery_settings(&mut self, settings: &Value, prefix: &str) {
        let key = format!("{prefix}retryableCodes");
        self.mistakes.extend(codes::in_list(field(settings, "retryableCodes"), &key, self.file_of(&key)));
        for (key, route) in items(field(settings, "fallback"), &format!("{prefix}fallback")) {
            if let Some(id) = name_in(route, "provider")
                && let Some(provider) = self.check_provider(&id, &key, EXACT)
                && let Some(model) = name_in(route, "model")
            {
                self.check_model(provider, &model, &key, EXACT);
            }
        }
    }

    /// Returns the provider, if it exists.
    fn check_provider(&mut self, id: &str, key: &str, matches: Matches) -> Option<&'a Provider> {
        let found = self.providers.iter().find(|provider| matches(&provider.id, id));
        // An empty list means that dsh's providers couldn't be read.
        if found.is_some() || self.providers.is_empty() {
            return found;
        }
        let known: Vec<_> = self.providers.iter().map(|provider| provider.id.as_str()).collect();
        let (file, key, name) = (self.file_of(key), shown(key), shown(id));
        self.mistakes.push(match self.list {
            ProviderList::Complete => {
                let problem = text!(
                    "{key} names the provider \"{name}\", which dsh doesn't have.",
                    "{key} 指定的提供方“{name}”在 dsh 中不存在。"
                );
                Mistake::new(MistakeKind::UnknownProvider, file, problem, suggestion(id, &known))
            }
            ProviderList::Partial => {
                let problem = text!(
                    "{key} names the provider \"{name}\", which exists only if another plugin adds it.",
                    "{key} 指定的提供方“{name}”并不存在，除非由其他插件提供。"
                );
                Mistake::new(MistakeKind::DoubtfulProvider, file, problem, did_you_mean(misspelling_of(id, &known)?))
            }
        });
        None
    }

    fn check_model(&mut self, provider: &Provider, model: &str, key: &str, matches: Matches) {
        let Some(known) = model_ids(provider) else { return };
        if known.iter().any(|id| matches(id, model)) {
            return;
        }
        let (file, key, name, id) = (self.file_of(key), shown(key), shown(model), shown(&provider.id));
        let problem = text!(
            "{key} names the model \"{name}\", which {id} doesn't have.",
            "{key} 指定的模型“{name}”在 {id} 中不存在。"
        );
        self.mistakes.push(Mistake::new(MistakeKind::UnknownModel, file, problem, suggestion(model, &known)));
    }
}
