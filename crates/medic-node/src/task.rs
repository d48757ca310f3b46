//! Runs the plugin's tasks on Node's thread pool.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Result};
use napi_derive::napi;

use crate::convert::failed;

/// A task on its way to the thread pool.
pub struct Queued(Task);

impl napi::Task for Queued {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> Result<String> {
        // A panic on this thread would otherwise end the dsh process.
        catch_unwind(AssertUnwindSafe(|| self.0.run_blocking())).unwrap_or_else(|_| Err(failed("a task panicked")))
    }

    fn resolve(&mut self, _: Env, output: String) -> Result<String> {
        Ok(output)
    }
}

/// Work that can run once. `Medic` gives this and not a promise, because napi keeps the object that made a promise
/// borrowed until the promise settles, and the engine must go on working meanwhile.
#[napi]
pub struct Task(Option<medic_plugin::Task>);

impl From<medic_plugin::Task> for Task {
    fn from(task: medic_plugin::Task) -> Self {
        Self(Some(task))
    }
}

#[napi]
impl Task {
    /// Runs it on the thread pool.
    #[napi(catch_unwind, ts_return_type = "Promise<string>")]
    pub fn run(&mut self) -> AsyncTask<Queued> {
        AsyncTask::new(Queued(Self(self.0.take())))
    }

    /// Runs it on this thread. This is for the process's exit, when a promise would never settle.
    #[napi(catch_unwind)]
    pub fn run_blocking(&mut self) -> Result<String> {
        self.0.take().ok_or_else(|| failed("the task has already run"))?.run().map_err(failed)
    }
}
