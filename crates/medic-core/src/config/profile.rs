//! A profile's files, parsed, and the config that dsh takes from them.

use serde_json::Value;

/// We parse a `!!js` value as a mapping with this one key. Only dsh can compute the real value.
pub const EXPRESSION_KEY: &str = "__jsExpr";
/// The id of dsh-medic's row in a patch file.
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
    /// It is a patch file, and holds nothing but comments and blank lines.
    Empty,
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

    /// The config that a patch file gives a plugin. If several rows give one, dsh uses only the last.
    pub fn config_of(&self, id: &str) -> Option<&Value> {
        let rows = self.rows().iter().flat_map(|row| inserted_by(row).iter().chain([row])).rev();
        rows.filter(|row| row["id"] == id).find_map(|row| row.get("config"))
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

    /// The patch file from which dsh takes a plugin's config.
    pub(crate) fn patch_with(&self, id: &str) -> &Document {
        if self.home.document.config_of(id).is_some() { &self.home.document } else { &self.own.document }
    }

    /// False only if we know the profile's packages, and neither they nor its patch file mention dsh-medic.
    pub(crate) fn may_run_medic(&self) -> bool {
        let packages = &self.own.packages;
        packages.is_empty()
            || packages.iter().any(|name| name == PACKAGE)
            || self.own.document.config_of(ROW_ID).is_some()
    }
}
