//! Reads the argument of `why`: which logs to search, and for what.

use std::ffi::OsStr;
use std::path::Path;

use medic_store::logs::{Catalog, LogFile};

use crate::app::App;
use crate::error::Error;
use crate::home::Home;
use crate::scan::Scan;

pub(super) enum Selector {
    /// The conversation with the latest lost turn, or else the latest failure.
    Latest {
        /// False for a folder that is not a dsh home, because no history belongs to its logs.
        use_history: bool,
    },
    IdPrefix(String),
    File(LogFile),
}

pub(super) fn scope(app: &App, argument: Option<&OsStr>) -> Result<(Scan, Selector), Error> {
    let whole = |home: &Home| Scan::new(home.sessions(), home.history(), app.out);
    let Some(argument) = argument else { return Ok((whole(&app.home), Selector::Latest { use_history: true })) };
    let path = app.home.typed_path(argument.as_ref());
    if !path.exists() {
        return Ok((whole(&app.home), Selector::IdPrefix(argument.to_string_lossy().into())));
    }
    if let Some(home) = Home::at(&path) {
        return Ok((whole(&home), Selector::Latest { use_history: true }));
    }
    let path = std::path::absolute(&path).map_err(|error| Error::Read(path, error))?;
    let (catalog, file) = if path.is_dir() {
        let catalog = Catalog::of(&path);
        // A session's own folder stands for its log.
        let own_log =
            catalog.files.iter().find(|file| file.has_dsh_name() && file.path.parent() == Some(&path)).cloned();
        (catalog, own_log)
    } else {
        let file = LogFile::at(&path).map_err(|error| Error::Read(path.clone(), error))?;
        (Catalog::only(&file), Some(file))
    };
    let scan = match file.as_ref().and_then(sessions_folder) {
        // The log is in dsh's layout, so its subagents and its history may be nearby.
        Some(sessions) => {
            let home = sessions.parent().and_then(Home::at).unwrap_or_else(|| app.home.clone());
            Scan::new(sessions.into(), home.history(), app.out)
        }
        None => Scan::with_catalog(catalog, path, app.home.history(), app.out),
    };
    Ok((scan, file.map_or(Selector::Latest { use_history: false }, Selector::File)))
}

/// The folder above `--<project>--/<session>/`. `None` if the log is not in dsh's layout.
fn sessions_folder(file: &LogFile) -> Option<&Path> {
    let project = file.path.ancestors().nth(2)?;
    let name = project.file_name()?.to_str()?;
    if name.starts_with("--") || name == "_no-cwd" { project.parent() } else { None }
}
