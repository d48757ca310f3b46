//! dsh's profiles, and the files that hold their settings.

mod yaml;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use medic_core::config::profile::{Document, Patch, Profile, Unreadable};
use serde_json::Value;

use crate::state::StateFile;

/// The file, in a profile's folder or in the home, that configures plugins.
pub const PATCH_FILE: &str = "cordis.patch.yml";
const MANIFEST: &str = "package.json";

/// The folders of a home's profiles, sorted by name.
pub fn folders(home: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.join("profiles")).into_iter().flatten().flatten();
    let is_profile = |folder: &PathBuf| folder.join(PATCH_FILE).exists() || folder.join(MANIFEST).exists();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).filter(is_profile).collect();
    tiny_sort::stable::sort(&mut folders);
    folders
}

fn read_document(path: &Path) -> Document {
    let content = match fs::read(path) {
        // Like dsh, we accept bytes that aren't UTF-8, such as a comment saved in GBK.
        Ok(bytes) => yaml::parse(&String::from_utf8_lossy(&bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Value::Null),
        Err(error) => Err(Unreadable::Io(error.to_string())),
    };
    Document { path: path.to_string_lossy().into(), content }
}

/// Reads a patch file.
pub fn read_patch(path: &Path) -> Document {
    let mut document = read_document(path);
    match document.content {
        Ok(Value::Null) if path.exists() => document.content = Err(Unreadable::Empty),
        Ok(Value::Null | Value::Array(_)) | Err(_) => {}
        Ok(_) => document.content = Err(Unreadable::NotAList),
    }
    document
}

/// Reads the home's `settings.yaml`.
pub fn read_settings(home: &Path) -> Document {
    read_document(&home.join("settings.yaml"))
}

/// A profile's dependencies and bundles.
fn packages(folder: &Path) -> Vec<String> {
    let bytes = fs::read(folder.join(MANIFEST)).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let dependencies = manifest["dependencies"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let bundles = manifest["dsh"]["profile"]["bundles"].as_array().into_iter().flatten().filter_map(Value::as_str);
    dependencies.chain(bundles).map(String::from).collect()
}

/// Reads the files that decide the settings of the profile in `folder`, which need not exist.
pub fn read(home: &Path, folder: &Path) -> Profile {
    let shared = read_patch(&home.join(PATCH_FILE));
    let applies_to = if shared.rows().is_empty() { Vec::new() } else { folders(home) };
    Profile {
        own: Patch { document: read_patch(&folder.join(PATCH_FILE)), packages: packages(folder) },
        home: Patch { document: shared, packages: applies_to.iter().flat_map(|folder| packages(folder)).collect() },
        settings: read_settings(home),
        state_path: StateFile::in_dir(&home.join("medic")).path().to_string_lossy().into(),
    }
}
