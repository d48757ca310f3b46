//! A profile's files, parsed, and the config that dsh takes from them.

use serde_json::Value;

use crate::mistakes::{Mistake, MistakeKind};
use crate::text;

/// A `!!js` value is parsed as a mapping with this one key. Only dsh can work out what it stands for.
pub const EXPRESSION_KEY: &str = "__jsExpr";
pub(crate) const ROW_ID: &str = "medic";
pub(crate) const PACKAGE: &str = "dsh-medic";

/// Why a file gave no settings. The parser's message is left out, since it can quote a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// The file system's reason.
    Io(String),
    /// It isn't valid YAML.
    Syntax {
        /// Where the parser stopped.
        line: u64,
    },
    /// It is a patch file, and holds something other than a list.
    NotAList,
}

/// One YAML file.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    /// Where it is.
    pub path: String,
    /// What it holds, which is null if it is empty or isn't there.
    pub content: Result<Value, Unreadable>,
}

/// A `cordis.patch.yml`.
#[derive(Debug, Clone, PartialEq)]
pub struct Patch {
    /// The file.
    pub document: Document,
    /// The packages installed in the profiles that it applies to.
    pub packages: Vec<String>,
}

/// The files that decide one profile's settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    /// The profile's patch file.
    pub own: Patch,
    /// The home's patch file, which dsh applies after it.
    pub home: Patch,
    /// `settings.yaml`, which holds the providers before dsh 0.2.
    pub settings: Document,
    /// The file that holds the settings edited on the page.
    pub state_path: String,
}

pub(crate) fn is_expression(value: &Value) -> bool {
    value.get(EXPRESSION_KEY).is_some()
}

impl Document {
    /// What it holds, or null if it can't be read.
    pub fn value(&self) -> &Value {
        self.content.as_ref().unwrap_or(&Value::Null)
    }

    /// The rows of a patch file.
    pub fn rows(&self) -> &[Value] {
        self.value().as_array().map_or(&[], Vec::as_slice)
    }

    /// The config that a patch file gives a plugin. A later row replaces an earlier one's whole.
    pub fn config_of(&self, id: &str) -> Option<&Value> {
        let mut rows = self.rows().iter().flat_map(|row| inserted_by(row).iter().chain([row])).rev();
        rows.find_map(|row| row.get("config").filter(|_| row["id"] == id))
    }

    /// Says that the file can't be read, if so.
    pub fn mistake(&self) -> Option<Mistake> {
        let (reason, fix) = match self.content.as_ref().err()? {
            Unreadable::Io(error) => (
                text!("The file can't be read ({error})", "无法读取该文件（{error}）"),
                text!("Check that it is a file which you may read.", "请确认它是文件，且你有读取权限。"),
            ),
            Unreadable::Syntax { line } => (
                text!("The YAML can't be parsed at line {line}", "YAML 第 {line} 行无法解析"),
                text!(
                    "Look there for a tab, uneven indentation, a repeated key, or an open quote or bracket.",
                    "请检查该处是否有制表符、缩进不齐、重复的键，或未闭合的引号和括号。"
                ),
            ),
            Unreadable::NotAList => (
                text!("The file is not a list of rows", "该文件的内容不是列表"),
                text!(
                    "Begin each row with \"- id:\", and save it as UTF-8.",
                    "每个条目应以“- id:”开头，文件应保存为 UTF-8。"
                ),
            ),
        };
        let problem = text!(
            "{reason}, so its settings and rules are not used.",
            "{reason}，其中的设置和规则均未生效。",
            reason = reason
        );
        Some(Mistake::new(MistakeKind::UnreadableFile, &self.path, problem, fix))
    }
}

/// The plugins that an `insert` row adds.
pub(crate) fn inserted_by(row: &Value) -> &[Value] {
    row["insert"].as_array().map_or(&[], Vec::as_slice)
}

impl Profile {
    /// In the order in which dsh applies them.
    pub(crate) fn patches(&self) -> [&Patch; 2] {
        [&self.own, &self.home]
    }

    pub(crate) fn documents(&self) -> impl Iterator<Item = &Document> {
        [&self.own.document, &self.home.document, &self.settings].into_iter()
    }

    pub(crate) fn inserted(&self) -> impl Iterator<Item = &Value> {
        self.patches().into_iter().flat_map(|patch| patch.document.rows()).flat_map(inserted_by)
    }

    /// The config that a plugin gets from the patch files.
    pub fn config_of(&self, id: &str) -> &Value {
        self.patch_with(id).config_of(id).unwrap_or(&Value::Null)
    }

    /// The patch file that has the last word on a plugin's config.
    pub(crate) fn patch_with(&self, id: &str) -> &Document {
        if self.home.document.config_of(id).is_some() { &self.home.document } else { &self.own.document }
    }

    /// False if we see the profile's packages, and nothing there or in its patch file calls for dsh-medic.
    pub(crate) fn may_run_medic(&self) -> bool {
        let packages = &self.own.packages;
        packages.is_empty()
            || packages.iter().any(|name| name == PACKAGE)
            || self.own.document.config_of(ROW_ID).is_some()
    }
}
