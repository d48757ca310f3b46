//! The promise of a history query.

use std::sync::mpsc::Receiver;

use medic_store::history::{Error, History, Worker};
use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Result, Unknown};
use serde::Serialize;
use serde_json::Value;

use crate::{failed, to_js};

/// Waits on Node's thread pool for the history thread.
pub struct Answer(Receiver<std::result::Result<Result<Value>, Error>>);

impl Answer {
    pub(crate) fn to<T: Serialize>(
        worker: &Worker,
        query: impl FnOnce(&History) -> std::result::Result<T, Error> + Send + 'static,
    ) -> AsyncTask<Self> {
        AsyncTask::new(Self(worker.ask(|history| query(history).map(to_js))))
    }
}

impl<'env> napi::ScopedTask<'env> for Answer {
    type Output = Value;
    type JsValue = Unknown<'env>;

    fn compute(&mut self) -> Result<Value> {
        self.0.recv().map_err(failed)?.map_err(failed)?
    }

    fn resolve(&mut self, env: &'env Env, output: Value) -> Result<Unknown<'env>> {
        env.to_js_value(&output)
    }
}
