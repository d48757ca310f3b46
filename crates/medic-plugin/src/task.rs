//! Work that may have to wait, and so must run off Node's main thread.

use medic_store::history::{self, History, Worker};
use serde::Serialize;

/// Why a task gave no answer. A user's bad request is not one of these: it is answered.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The plugin has been closed.
    #[error("the plugin is unloaded")]
    Unloaded,
    /// A write was finished that had not been planned.
    #[error("no write is under way")]
    NoWrite,
    /// A panic ended earlier work on another thread.
    #[error("a background thread has failed")]
    ThreadFailed,
    /// History couldn't answer.
    #[error(transparent)]
    History(#[from] history::Error),
    /// The answer couldn't be written as JSON.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// Work that has not run yet. Its answer is text.
pub struct Task(Box<dyn FnOnce() -> Result<String, Error> + Send>);

impl Task {
    pub(crate) fn new(work: impl FnOnce() -> Result<String, Error> + Send + 'static) -> Self {
        Self(Box::new(work))
    }

    /// A task that answers in JSON.
    pub(crate) fn json<T: Serialize>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Self {
        Self::new(|| Ok(serde_json::to_string(&work()?)?))
    }

    /// Queues a query on the history thread now, so that it sees all records until now. The task waits for the answer.
    pub(crate) fn query(
        history: &Worker,
        query: impl FnOnce(&History) -> Result<String, history::Error> + Send + 'static,
    ) -> Self {
        let answer = history.ask(query);
        Self::new(move || Ok(answer.recv().map_err(|_| Error::ThreadFailed)??))
    }

    /// Does the work on this thread.
    pub fn run(self) -> Result<String, Error> {
        self.0()
    }
}
