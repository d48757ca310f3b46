//! Changes to the settings, in two steps: plan, and finish. Between them the host writes dsh's own settings.
//!
//! Both steps may wait for the state file's lock, so they run off the main thread, on a copy of the settings.

use std::path::Path;
use std::sync::mpsc::Sender;

use medic_core::config::change::{self, Action, Job, Mutation, Outcome, Rejection, WriteError};
use medic_core::text;
use medic_core::text::Text;
use medic_store::settings_copy::SettingsCopy;
use medic_store::stored_config::StoredConfig;

use crate::task::Error;

/// Something for the terminal.
pub(crate) enum Line {
    /// What came of a write.
    Outcome(Text),
    /// The state file can't be used. This is said only once.
    Trouble(Text),
}

/// A job between its two steps.
struct Write {
    job: Job,
    /// dsh's settings file as it was before.
    copy: Option<SettingsCopy>,
}

pub(crate) struct Writer {
    under_way: Option<Write>,
    /// What dsh has refused to write for `persist`. We don't ask for the same thing again.
    refused: Vec<Mutation>,
    terminal: Sender<Line>,
}

fn refuse(why: Text) -> Job {
    Job::rejected(Rejection::Refused(why))
}

fn plan(config: &StoredConfig, action: &Action) -> Job {
    config.change(|active| change::plan(active, action)).unwrap_or_else(refuse)
}

/// Copies dsh's settings file if the job writes to it. If no copy can be made, the job is refused.
fn with_copy(config: &StoredConfig, job: Job) -> Write {
    let Some(file) = &config.active.dsh.files.settings else { return Write { job, copy: None } };
    if job.mutations.is_empty() {
        return Write { job, copy: None };
    }
    match SettingsCopy::take(Path::new(file)) {
        Ok(copy) => Write { job, copy },
        Err(error) => {
            let why = text!(
                "Nothing was written: dsh may drop the comments in {file}, and no copy can be made beside it ({error}).",
                "没有写入：dsh 可能丢弃 {file} 中的注释，而且无法在同一目录下创建备份（{error}）。"
            );
            Write { job: refuse(why), copy: None }
        }
    }
}

fn finish(config: &StoredConfig, Write { job, copy }: Write, errors: &[WriteError]) -> Outcome {
    let mut outcome = match config.change(|active| change::finish(active, &job, errors)) {
        Ok(outcome) => outcome,
        Err(why) if job.mutations.is_empty() => Err(Rejection::Refused(why)),
        // dsh's settings were written, and only our record of that failed. So the user is told both.
        Err(why) => change::finish(&mut config.active.clone(), &job, errors).map(|message| message.then(&why)),
    };
    if let Some(path) = copy.and_then(SettingsCopy::keep_if_needed)
        && let Ok(message) | Err(Rejection::Refused(message) | Rejection::Conflict(message)) = &mut outcome
    {
        let path = path.display();
        *message = message.then(&text!(
            "dsh dropped comments when it rewrote the file. The file as it was is in {path}.",
            "dsh 重写文件时丢弃了注释。原文件已备份到 {path}。"
        ));
    }
    outcome
}

impl Writer {
    pub(crate) fn new(terminal: Sender<Line>) -> Self {
        Self { under_way: None, refused: Vec::new(), terminal }
    }

    fn begin(&mut self, config: &StoredConfig, job: Job) -> Vec<Mutation> {
        self.under_way.insert(with_copy(config, job)).job.mutations.clone()
    }

    /// Says what the host is to write for an action from the page. An error is a request that couldn't be read.
    pub(crate) fn plan_action(&mut self, config: &StoredConfig, action: Result<Action, Text>) -> Vec<Mutation> {
        self.begin(config, action.map_or_else(refuse, |action| plan(config, &action)))
    }

    pub(crate) fn finish_action(&mut self, config: &StoredConfig, errors: &[WriteError]) -> Result<Outcome, Error> {
        Ok(finish(config, self.under_way.take().ok_or(Error::NoWrite)?, errors))
    }

    /// Says what the host is to write under `persist: true`.
    pub(crate) fn plan_persist(&mut self, config: &StoredConfig) -> Vec<Mutation> {
        let mut job = plan(config, &Action::KeepPersisted);
        job.mutations.retain(|mutation| self.refused.iter().all(|refused| refused.ops != mutation.ops));
        self.begin(config, job)
    }

    /// No page is waiting for this outcome, so it goes to the terminal.
    pub(crate) fn finish_persist(&mut self, config: &StoredConfig, errors: &[WriteError]) -> Result<(), Error> {
        let write = self.under_way.take().ok_or(Error::NoWrite)?;
        let tried = write.job.mutations.clone();
        let line = match finish(config, write, errors) {
            Ok(message) if !tried.is_empty() => Line::Outcome(message),
            Err(Rejection::Refused(message)) if tried.is_empty() => Line::Trouble(message),
            Err(Rejection::Refused(message)) => {
                let has_failed = |mutation: &Mutation| errors.iter().any(|error| error.ns == mutation.ns);
                self.refused.extend(tried.into_iter().filter(has_failed));
                Line::Outcome(message)
            }
            // After a conflict, dsh announces the other change, and that starts a new write.
            _ => return Ok(()),
        };
        // This fails only if the plugin has been unloaded meanwhile.
        let _ = self.terminal.send(line);
        Ok(())
    }
}
