//! Settings as YAML to paste.
//!
//! A second row or key of the same name would replace the first, and the first may hold credentials. So a snippet never
//! repeats what the file has. It names the deepest place that exists in the file, and holds only the lines to add
//! there.

use serde_json::{Value, json};

use crate::config::change::model::ModelSettingsKey;
use crate::config::dsh::DshSettings;
use crate::config::profile::{Document, EXPRESSION_KEY};
use crate::redact::Redactor;
use crate::text;
use crate::verdict::{Snippet, Step};

/// One value to write in one file.
#[derive(Debug, Clone)]
pub(super) struct Assignment<'a> {
    document: &'a Document,
    path: Vec<Step>,
    value: Value,
    /// The value is a copy of the current setting, and later assignments change parts of it.
    is_copy: bool,
}

pub(super) fn keys<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Vec<Step> {
    names.into_iter().map(|name| Step::Key(name.as_ref().into())).collect()
}

pub(super) fn entry(fields: &[(&str, &str)]) -> Step {
    Step::Entry(fields.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect())
}

/// Sets a value in a plugin's config. Empty if the profile's files aren't known.
pub(super) fn in_row<'a>(dsh: &'a DshSettings, id: &str, path: &[Step], value: Value) -> Vec<Assignment<'a>> {
    let Some(profile) = &dsh.profile else { return Vec::new() };
    let document = profile.patch_with(id);
    let config = [entry(&[("id", id)]), Step::Key("config".into())];
    let mut assignments = Vec::new();
    // A row replaces all of dsh's own config for the plugin, so a new row must start as a copy of that config.
    if document.config_of(id).is_none() {
        let Some(own) = dsh.config_beneath(id) else { return Vec::new() };
        assignments.push(Assignment { document, path: config.to_vec(), value: own, is_copy: true });
    }
    assignments.push(Assignment { document, path: [&config, path].concat(), value, is_copy: false });
    assignments
}

/// Sets a value in a provider's section.
pub(super) fn in_provider<'a>(
    dsh: &'a DshSettings,
    provider: &str,
    path: &[Step],
    value: Value,
) -> Vec<Assignment<'a>> {
    let Some((document, section)) = section_of(dsh, provider) else { return Vec::new() };
    vec![Assignment { document, path: [&section, path].concat(), value, is_copy: false }]
}

/// Sets one of a model's own settings. A dot in `key` leads into a mapping.
pub(super) fn in_model<'a>(
    dsh: &'a DshSettings,
    provider: &str,
    model: &str,
    key: &str,
    value: Value,
) -> Vec<Assignment<'a>> {
    let (Some(settings), Some((document, section))) = (dsh.provider(provider), section_of(dsh, provider)) else {
        return Vec::new();
    };
    let mut assignments = Vec::new();
    let settings_key = match ModelSettingsKey::of(settings, model) {
        None => return assignments,
        Some(ModelSettingsKey::Overrides) => keys(["modelOverrides", model]),
        Some(ModelSettingsKey::Models) => {
            // The user's `models` list replaces the default list, so a new list must start as a copy of the default.
            let path = [section.clone(), keys(["models"])].concat();
            if find(document.value(), &path).is_none() {
                assignments.push(Assignment { document, path, value: settings.value["models"].clone(), is_copy: true });
            }
            vec![Step::Key("models".into()), entry(&[("id", model)])]
        }
    };
    assignments.push(Assignment {
        document,
        path: [section, settings_key, keys(key.split('.'))].concat(),
        value,
        is_copy: false,
    });
    assignments
}

fn section_of<'a>(dsh: &'a DshSettings, provider: &str) -> Option<(&'a Document, Vec<Step>)> {
    let (profile, settings) = (dsh.profile.as_ref()?, dsh.provider(provider)?);
    let namespace = settings.namespace.as_deref()?;
    if !dsh.version().has_providers_in_patch_file {
        return Some((&profile.settings, [keys([namespace]), keys(&settings.path)].concat()));
    }
    let document = profile.patch_with(namespace);
    let section = [vec![entry(&[("id", namespace)])], keys(["config"]), keys(&settings.path)].concat();
    // If a bundle or `--patch` defines the provider, a new row would remove it. So we offer no snippet.
    let is_defined_elsewhere = !settings.path.is_empty() && find(document.value(), &section).is_none();
    if is_defined_elsewhere { None } else { Some((document, section)) }
}

fn is_entry(item: &Value, step: &Step) -> bool {
    matches!(step, Step::Entry(fields) if fields.iter().all(|(key, value)| item[key] == **value))
}

fn child<'a>(node: &'a Value, step: &Step) -> Option<&'a Value> {
    if let Step::Key(key) = step {
        return node.get(key);
    }
    // Of several rows for one plugin, the last that has a config counts.
    let items = node.as_array()?.iter().flat_map(|item| item["insert"].as_array().into_iter().flatten().chain([item]));
    items.filter(|item| is_entry(item, step)).max_by_key(|item| item.get("config").is_some())
}

fn find<'a>(root: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(root, child)
}

/// How many steps of the path already exist in the file. `None` if we can't read the file, or if the path goes through
/// an expression that only dsh can evaluate.
fn depth_in_file(Assignment { document, path, .. }: &Assignment<'_>) -> Option<usize> {
    let mut node = document.content.as_ref().ok()?;
    for (depth, step) in path.iter().enumerate().take(path.len() - 1) {
        node = match child(node, step) {
            Some(next) if next.get(EXPRESSION_KEY).is_some() => return None,
            Some(next @ Value::Object(fields)) if !fields.is_empty() => next,
            Some(next @ Value::Array(items)) if !items.is_empty() => next,
            _ => return Some(depth),
        };
    }
    Some(path.len() - 1)
}

fn insert(node: &mut Value, path: &[Step], value: Value) {
    let Some((step, rest)) = path.split_first() else { return *node = value };
    match step {
        Step::Key(key) => {
            if !node.is_object() {
                *node = json!({});
            }
            insert(&mut node[key], rest, value);
        }
        Step::Entry(fields) => {
            let mut items = if let Value::Array(items) = node.take() { items } else { Vec::new() };
            let at = items.iter().position(|item| is_entry(item, step)).unwrap_or_else(|| {
                items.push(json!(fields));
                items.len() - 1
            });
            insert(&mut items[at], rest, value);
            *node = items.into();
        }
    }
}

/// One snippet for each place that the assignments go to.
pub(super) fn snippets(assignments: Vec<Assignment<'_>>) -> Vec<Snippet> {
    let mut places: Vec<(&str, Vec<Step>, Value)> = Vec::new();
    for assignment in assignments {
        let Some(depth) = depth_in_file(&assignment) else { continue };
        let (file, (under, rest)) = (assignment.document.path.as_str(), assignment.path.split_at(depth));
        let at = places.iter().position(|place| place.0 == file && place.1 == under).unwrap_or_else(|| {
            places.push((file, under.to_vec(), Value::Null));
            places.len() - 1
        });
        // Each change brings its own copy to start from. We insert only the first, or it would undo the earlier
        // changes.
        if !assignment.is_copy || find(&places[at].2, rest).is_none() {
            insert(&mut places[at].2, rest, assignment.value);
        }
    }
    places.into_iter().filter_map(|(file, under, lines)| snippet(file, under, &lines)).collect()
}

fn snippet(file: &str, under: Vec<Step>, lines: &Value) -> Option<Snippet> {
    let yaml = serde_saphyr::to_string(lines).ok()?.trim_end().to_owned();
    let place = describe(&under);
    // If a snippet holds something like a key, we leave it out. With the key masked, the user would paste a wrong
    // value.
    let redactor = Redactor::for_names();
    let is_clean = |line: &str| redactor.quote(line) == line;
    if !yaml.lines().map(str::trim).chain([place.as_str()]).all(is_clean) {
        return None;
    }
    let how = match (under.is_empty(), lines.is_array()) {
        (true, true) => text!(
            "Add this at the end of {file}, and delete the line [] if it has one. If the row is there by now, add the keys to it instead.",
            "把以下内容加到 {file} 末尾；文件中若有 [] 这一行，请删除。如果此时已有同 id 的条目，请改为把这些键加入该条目。"
        ),
        (true, false) => text!(
            "Add this at the end of {file}, and delete the line {{}} if it has one. If the first key is there by now, add the rest under it instead.",
            "把以下内容加到 {file} 末尾；文件中若有 {{}} 这一行，请删除。如果此时已有第一个键，请改为把其余内容加到它下面。"
        ),
        (false, true) => text!(
            "In {file}, add this to the list at {place}, indented like its other entries.",
            "在 {file} 中，把以下内容加入 {place} 处的列表，缩进与其他条目一致。"
        ),
        (false, false) => text!(
            "In {file}, put this under {place}, indented like the keys there and in place of any of the same name.",
            "在 {file} 中，把以下内容放到 {place} 下，缩进与该处的键一致，并替换同名的键。"
        ),
    };
    Some(Snippet { file: file.into(), under, how, yaml })
}

/// A path as the file reads from the top, such as `id: medic > config > providers`.
fn describe(path: &[Step]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Key(key) => key.clone(),
        Step::Entry(fields) => {
            fields.iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
        }
    });
    steps.collect::<Vec<_>>().join(" > ")
}
