//! The answer to a history query.

use std::sync::mpsc::Receiver;

use medic_store::history::{Error, History, Worker};
use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Result};
use napi_derive::napi;

use crate::failed;

/// Waits on Node's thread pool for the history thread.
pub struct Waiting(Receiver<std::result::Result<String, Error>>);

impl napi::Task for Waiting {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> Result<String> {
        self.0.recv().map_err(failed)?.map_err(failed)
    }

    fn resolve(&mut self, _: Env, output: String) -> Result<String> {
        Ok(output)
    }
}

/// A query under way. It is an object of its own because napi keeps whatever made a promise borrowed until the promise
/// settles, and the engine must go on working meanwhile.
#[napi]
pub struct Answer(Option<Waiting>);

#[napi]
impl Answer {
    pub(crate) fn to(
        worker: &Worker,
        query: impl FnOnce(&History) -> std::result::Result<String, Error> + Send + 'static,
    ) -> Self {
        Self(Some(Waiting(worker.ask(query))))
    }

    /// The answer, which can be taken once.
    #[napi(catch_unwind, ts_return_type = "Promise<string>")]
    pub fn text(&mut self) -> Result<AsyncTask<Waiting>> {
        self.0.take().map(AsyncTask::new).ok_or_else(|| failed("the answer has been taken"))
    }
}
