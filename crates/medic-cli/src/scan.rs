//! Reads history and the logs, and tells the user what couldn't be read.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use medic_core::text;
use medic_core::text::Text;
use medic_store::history::{self, History};
use medic_store::logs::{self, Catalog, Log, LogFile, Reader};
use rayon::prelude::*;

use crate::display::safe_path;
use crate::output::Output;

/// Each thread has buffers of its own, so this bounds memory on a machine with many cores.
const MAX_THREADS: usize = 8;
/// A scan that ends sooner shows no progress bar.
const PROGRESS_BAR_DELAY: Duration = Duration::from_millis(300);
const MAX_WARNINGS: usize = 5;

/// Runs `work` with the threads that listing and reading logs share.
pub(crate) fn with_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    match rayon::ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// The logs under one folder, and the history that goes with them.
pub(crate) struct Scan {
    pub(crate) catalog: Catalog,
    folder: PathBuf,
    history: PathBuf,
    out: Output,
    problems: AtomicUsize,
}

impl Scan {
    pub(crate) fn new(folder: PathBuf, history: PathBuf, out: Output) -> Self {
        Self::with_catalog(Catalog::of(&folder), folder, history, out)
    }

    pub(crate) fn with_catalog(catalog: Catalog, folder: PathBuf, history: PathBuf, out: Output) -> Self {
        let scan = Self { catalog, folder, history, out, problems: AtomicUsize::new(0) };
        for (folder, error) in &scan.catalog.unlisted {
            scan.warn(&error.advice(folder));
        }
        scan
    }

    fn warn(&self, problem: &Text) {
        match self.problems.fetch_add(1, Ordering::Relaxed) {
            ..MAX_WARNINGS => self.out.warn(problem),
            MAX_WARNINGS => self.out.warn(&text!(
                "More files have problems, which are not listed.",
                "还有更多文件存在问题，不再逐一列出。"
            )),
            _ => {}
        }
    }

    pub(crate) fn was_complete(&self) -> bool {
        self.problems.load(Ordering::Relaxed) == 0
    }

    /// Says where we looked.
    pub(crate) fn searched(&self) -> Text {
        let (count, folder, history) = (self.catalog.files.len(), safe_path(&self.folder), safe_path(&self.history));
        let absent = if self.history.exists() { Text::default() } else { text!(" (not there)", "（不存在）") };
        text!(
            "Looked in {folder} (session logs: {count}) and {history}{absent}.",
            "已查找 {folder}（{count} 份会话日志）和 {history}{absent}。",
            absent = absent
        )
    }

    /// `None` when there is no history, or it can't be used. The command then uses only the logs.
    pub(crate) fn open_history(&self) -> Option<History> {
        self.or_warn(History::open_read_only(&self.history))
    }

    /// Runs a query. If there is no history or the query fails, this gives the default value.
    pub(crate) fn query_history<T: Default>(
        &self,
        history: Option<&History>,
        query: impl FnOnce(&History) -> Result<T, history::Error>,
    ) -> T {
        history.map(|history| self.or_warn(query(history))).unwrap_or_default()
    }

    fn or_warn<T: Default>(&self, result: Result<T, history::Error>) -> T {
        result.inspect_err(|error| self.warn(&error.advice(&self.history))).unwrap_or_default()
    }

    /// Reads logs in parallel, and starts them in the order of `files`.
    /// Each thread calls `add` on a value of its own, and the result has all those values.
    pub(crate) fn fold<'a, T: Default + Send>(
        &self,
        files: impl Iterator<Item = &'a LogFile> + Clone + Send,
        add: impl Fn(&mut T, &'a LogFile, Log) + Sync,
    ) -> Vec<T> {
        let bar = self.progress_bar(files.clone().map(|file| file.bytes).sum());
        let read = |(mut sum, mut reader): (T, Reader), file: &'a LogFile| {
            let warn = |error: &logs::Error| bar.suspend(|| self.warn(&error.advice(&file.path)));
            match reader.read(&file.path) {
                Ok(log) => {
                    log.read_error.iter().for_each(warn);
                    add(&mut sum, file, log);
                }
                Err(error) if is_harmless(file, &error) => {}
                Err(error) => warn(&error),
            }
            if bar.is_hidden() && bar.elapsed() > PROGRESS_BAR_DELAY {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(file.bytes);
            (sum, reader)
        };
        files.par_bridge().fold(Default::default, read).map(|(sum, _)| sum).collect()
    }

    fn progress_bar(&self, bytes: u64) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%").expect("the template is a constant");
        let message = text!("Reading session logs", "正在读取会话日志").get(self.out.lang).to_owned();
        let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
        bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear)
    }
}

/// Whether the error needs no warning: dsh is creating the log or has just deleted it, or the file is another
/// program's.
fn is_harmless(file: &LogFile, error: &logs::Error) -> bool {
    match error {
        logs::Error::Empty => true,
        logs::Error::NotALog => !file.has_dsh_name(),
        logs::Error::Io(_) => !Path::exists(&file.path),
        _ => false,
    }
}
