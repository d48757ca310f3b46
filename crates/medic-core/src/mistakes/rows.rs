//! Rows of a patch file that dsh skips or overwrites.

use serde_json::Value;

use super::mistake::{Mistake, MistakeKind};
use super::names::shown;
use crate::config::dsh::{DEEPSEEK, PI_AI};
use crate::config::profile::{PACKAGE, Patch, Profile, ROW_ID, inserted_by};
use crate::config::spelling::letters;
use crate::config::words;
use crate::text;

/// The keys that dsh's loader reads from a row.
const ROW_KEYS: [&str; 8] = ["id", "name", "config", "disabled", "group", "inject", "intercept", "isolate"];
/// The plugins that dsh-medic replaces, without the `dsh-` of their packages.
const OLDER_PLUGINS: [&str; 3] = ["turn-doctor", "retry-boost", "retry-policy-settings"];

pub(super) fn mistakes(profile: &Profile) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    for patch in profile.patches() {
        for row in patch.document.rows() {
            let file = &patch.document.path;
            for row in inserted_by(row).iter().chain([row]) {
                mistakes.extend(keys_outside_config(row, file));
                mistakes.extend(wrong_id(profile, row, file));
                mistakes.extend(leftover(profile, patch, row));
            }
        }
    }
    mistakes.extend(duplicates(profile));
    mistakes
}

fn keys_outside_config(row: &Value, file: &str) -> Option<Mistake> {
    let id = row["id"].as_str()?;
    if ![ROW_ID, PACKAGE, PI_AI, DEEPSEEK].contains(&id) {
        return None;
    }
    let stray: Vec<_> =
        row.as_object()?.keys().filter(|key| !ROW_KEYS.contains(&key.as_str())).map(|key| shown(key)).collect();
    if stray.is_empty() {
        return None;
    }
    let keys = words::names(&stray.iter().map(String::as_str).collect::<Vec<_>>());
    let problem = text!(
        "The row \"{id}\" has keys outside config, which dsh ignores: {keys}.",
        "id 为 {id} 的条目中有键写在 config 之外，dsh 会忽略它们：{keys}。",
        keys = keys
    );
    let fix =
        text!("Put them under \"config:\", indented two spaces more.", "请把它们放到“config:”之下，并多缩进两个空格。");
    Some(Mistake::new(MistakeKind::KeysOutsideConfig, file, problem, fix))
}

fn wrong_id(profile: &Profile, row: &Value, file: &str) -> Option<Mistake> {
    let id = row["id"].as_str()?;
    let means_us = [ROW_ID, PACKAGE].map(letters).contains(&letters(id));
    if id == ROW_ID || !means_us || profile.inserted().any(|added| added["id"] == id) {
        return None;
    }
    let problem =
        text!("No plugin has the id \"{id}\", so dsh skips that row.", "没有 id 为 {id} 的插件，dsh 会跳过该条目。");
    let fix = if profile.config_of(ROW_ID).is_null() {
        text!("Write \"id: medic\".", "请改为“id: medic”。")
    } else {
        text!(
            "Move its settings into the row \"medic\", and delete it.",
            "请把其中的设置移入 id 为 medic 的条目，然后删除它。"
        )
    };
    Some(Mistake::new(MistakeKind::WrongRowId, file, problem, fix))
}

fn leftover(profile: &Profile, patch: &Patch, row: &Value) -> Option<Mistake> {
    let id = row["id"].as_str()?;
    let package = format!("dsh-{}", OLDER_PLUGINS.iter().find(|name| id.ends_with(**name))?);
    let is_installed = patch.packages.iter().any(|name| name.ends_with(&package));
    // A row may load a plugin from a path, with no package.
    let is_loaded_by_path = profile.inserted().any(|added| added["id"] == id && added["name"] != package);
    if is_installed || is_loaded_by_path {
        return None;
    }
    let id = shown(id);
    let problem = text!(
        "The row \"{id}\" is left over from {package}, which is not installed.",
        "id 为 {id} 的条目是 {package} 遗留的，该插件并未安装。"
    );
    let fix = text!(
        "Move the settings that you still want into the one row \"medic\", and delete it.",
        "请把仍需要的设置移入唯一的 medic 条目，然后删除它。"
    );
    Some(Mistake::new(MistakeKind::LeftoverRow, &patch.document.path, problem, fix))
}

/// A row with no `config`, such as one that only sets `disabled`, replaces nothing.
fn duplicates(profile: &Profile) -> Vec<Mistake> {
    let count_in = |patch: &Patch| {
        let rows = patch.document.rows().iter().flat_map(|row| inserted_by(row).iter().chain([row]));
        rows.filter(|row| row["id"] == ROW_ID && row.get("config").is_some()).count()
    };
    let duplicate = |patch: &Patch, problem| {
        let fix = text!("Merge them into one row.", "请把它们合并为一个条目。");
        Mistake::new(MistakeKind::DuplicateRow, &patch.document.path, problem, fix)
    };
    let mut mistakes = Vec::new();
    for patch in profile.patches() {
        let count = count_in(patch);
        if count > 1 {
            let problem = text!(
                "{count} rows have the id \"medic\", and dsh uses only the config of the last.",
                "有 {count} 个条目的 id 都是 medic，dsh 只采用最后一个的 config。"
            );
            mistakes.push(duplicate(patch, problem));
        }
    }
    if count_in(&profile.own) > 0 && count_in(&profile.home) > 0 {
        let home = &profile.home.document.path;
        let problem = text!(
            "The row \"medic\" has no effect, because the one in {home} replaces its whole config.",
            "id 为 medic 的条目不起作用，因为 {home} 中的同名条目会替换它的整个 config。"
        );
        mistakes.push(duplicate(&profile.own, problem));
    }
    mistakes
}
