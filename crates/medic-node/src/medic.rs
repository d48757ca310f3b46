//! The plugin as a JavaScript class.

use std::path::Path;

use medic_core::config::dsh::DshSnapshot;
use medic_core::evidence::{Evidence, RequestBodies, body};
use medic_plugin::{PageAnswer, Plugin};
use napi::bindgen_prelude::Buffer;
use napi::{Either, Result};
use napi_derive::napi;
use serde_json::Value;

use crate::convert::{failed, from_js, to_js};
use crate::task::Task;

/// One plugin instance. After each call, `poll` says what to do.
#[napi]
pub struct Medic(Plugin);

#[napi]
impl Medic {
    /// Starts with the plugin's config as JSON, dsh's home, and the running profile's folder.
    #[napi(constructor, catch_unwind)]
    pub fn new(config: String, home: String, profile_folder: String) -> Result<Self> {
        // A panic comes back as an exception, which the host reports in one line.
        std::panic::set_hook(Box::new(|_| ()));
        let config = serde_json::from_str(&config).map_err(failed)?;
        // Only the Web profile's settings service knows the language, so we first read it from dsh's files.
        Ok(Self(Plugin::start(config, Path::new(&home), Path::new(&profile_folder), medic_cli::preferred_lang())?))
    }

    /// Takes dsh's settings.
    #[napi(catch_unwind)]
    pub fn set_dsh_settings(&mut self, #[napi(ts_arg_type = "core.DshSnapshot")] snapshot: Value) -> Result<()> {
        self.0.set_dsh_settings(from_js::<DshSnapshot>(snapshot)?.into());
        Ok(())
    }

    /// Prints the mistakes in the settings that are certain as soon as dsh has loaded.
    #[napi(catch_unwind)]
    pub fn name_mistakes_at_start(&mut self, has_other_plugins: bool) {
        self.0.name_mistakes_at_start(has_other_plugins);
    }

    /// Prints the other mistakes, once every provider has had time to register.
    #[napi(catch_unwind)]
    pub fn name_remaining_mistakes(&mut self) {
        self.0.name_remaining_mistakes();
    }

    /// Takes something that happened in a session.
    #[napi(catch_unwind)]
    pub fn observe(&mut self, session: String, #[napi(ts_arg_type = "core.SessionEvent")] event: Value) -> Result<()> {
        self.0.engine.observe(&session, from_js(event)?, self.0.now());
        Ok(())
    }

    /// Notes that the user has stored another key under `name`.
    #[napi(catch_unwind)]
    pub fn key_changed(&mut self, name: String) {
        self.0.engine.key_changed(&name);
    }

    /// Takes a model's context window, as dsh gives it.
    #[napi(catch_unwind)]
    pub fn looked_up(&mut self, #[napi(ts_arg_type = "core.Route")] route: Value, window: Option<u32>) -> Result<()> {
        self.0.engine.looked_up(&from_js(route)?, window.map(u64::from));
        Ok(())
    }

    /// Whether `begin` needs the size of a session's request for this route.
    #[napi(catch_unwind)]
    pub fn is_on_fallback(&self, session: String, #[napi(ts_arg_type = "core.Route")] route: Value) -> Result<bool> {
        Ok(self.0.engine.is_on_fallback(&session, &from_js(route)?))
    }

    /// Registers a model call, which must then wait to be admitted.
    #[napi(catch_unwind)]
    pub fn begin(&mut self, #[napi(ts_arg_type = "core.Request")] request: Value) -> Result<u32> {
        Ok(self.0.engine.begin(from_js(request)?, self.0.now()))
    }

    /// Notes a call's first output.
    #[napi(catch_unwind)]
    pub fn note_first_output(&mut self, call: u32) {
        self.0.engine.note_first_output(call, self.0.now());
    }

    /// The body that a call is to be sent with in place of dsh's, if it differs.
    #[napi(catch_unwind)]
    pub fn edit_body(&mut self, call: u32, url: String, body: String) -> Option<String> {
        self.0.engine.edit_body(call, &url, &body)
    }

    /// Whether a timer that is due before a call's first output should run once more.
    #[napi(catch_unwind)]
    pub fn allows_more_time(&mut self, call: u32, waited_ms: u32, is_alive: bool) -> bool {
        self.0.engine.allows_more_time(call, waited_ms.into(), is_alive)
    }

    /// The addresses at which a request's server may say that it is well.
    #[napi(catch_unwind)]
    pub fn health_check_urls(&self, url: String) -> Vec<String> {
        medic_core::engine::health_check_urls(&url)
    }

    /// Ends a call. `bytes` is what was captured of the response's body. `sent` is the request's body, and `last_served`
    /// that of the last step which its route served.
    #[napi(catch_unwind, ts_return_type = "core.Finished")]
    pub fn finish(
        &mut self,
        call: u32,
        #[napi(ts_arg_type = "core.Evidence")] evidence: Value,
        bytes: Option<Buffer>,
        sent: Option<String>,
        last_served: Option<String>,
    ) -> Result<Value> {
        let mut evidence: Evidence = from_js(evidence)?;
        #[cfg(feature = "panic-on-5xx")]
        assert!(evidence.status() < Some(500), "a panic for the test");
        if let (Some(wire), Some(bytes)) = (&mut evidence.wire, bytes) {
            wire.body = body::decode(&bytes, wire.headers.get("content-encoding").map_or("", String::as_str));
        }
        evidence.requests = RequestBodies { sent, last_served };
        self.0.exchange_with_history();
        to_js(self.0.engine.finish(call, evidence, self.0.now()))
    }

    /// Says what to do about a step's failure.
    #[napi(catch_unwind, ts_return_type = "core.Recovery")]
    pub fn recover(
        &mut self,
        session: String,
        provider: String,
        #[napi(ts_arg_type = "core.Failure")] failure: Value,
    ) -> Result<Value> {
        to_js(self.0.engine.recover(&session, &provider, from_js(failure)?, self.0.now()))
    }

    /// Ends a wait with no retry.
    #[napi(catch_unwind)]
    pub fn cancel(&mut self, wait: u32) {
        self.0.engine.cancel(wait, self.0.now());
    }

    /// Takes the result of a check on a server.
    #[napi(catch_unwind)]
    pub fn probed(&mut self, probe: u32, status: Option<u16>) {
        self.0.engine.probed(probe, status, self.0.now());
    }

    /// What to do now, and when to ask again.
    #[napi(catch_unwind, ts_return_type = "core.PollResult")]
    pub fn poll(&mut self) -> Result<Value> {
        to_js(self.0.poll())
    }

    /// The answer to `/why`.
    #[napi(catch_unwind)]
    pub fn why(&mut self, session: String, #[napi(ts_arg_type = "core.TurnMark[]")] inherited: Value) -> Result<Task> {
        Ok(self.0.why(session, from_js(inherited)?).map_err(failed)?.into())
    }

    /// Answers a `PageRequest` of any kind but `act`. Both cross as JSON text.
    #[napi(catch_unwind)]
    pub fn answer_page(&mut self, request: String) -> Result<Either<String, Task>> {
        Ok(match self.0.answer_page(&request).map_err(failed)? {
            PageAnswer::Now(reply) => Either::A(reply),
            PageAnswer::Later(task) => Either::B(task.into()),
        })
    }

    /// Gives the session under which a route's test is to be sent.
    #[napi(catch_unwind)]
    pub fn begin_test(&mut self) -> String {
        self.0.engine.begin_test()
    }

    /// Ends a route's test, and keeps its result for the page to ask for.
    #[napi(catch_unwind)]
    pub fn end_test(&mut self, session: String, #[napi(ts_arg_type = "core.Route")] route: Value) -> Result<()> {
        self.0.end_test(&session, from_js(route)?);
        Ok(())
    }

    /// Checks an `act` request, and gives the `Mutation`s to write. `finishAction` must follow.
    #[napi(catch_unwind)]
    pub fn plan_action(&mut self, request: String) -> Task {
        self.0.plan_action(&request).into()
    }

    /// Takes the errors of those writes, and gives a `PageReply`. `reloadSettings` must follow.
    #[napi(catch_unwind)]
    pub fn finish_action(&mut self, #[napi(ts_arg_type = "core.WriteError[]")] errors: Value) -> Result<Task> {
        Ok(self.0.finish_action(from_js(errors)?).into())
    }

    /// Whether our policy is to be kept written in dsh's settings.
    #[napi(catch_unwind)]
    pub fn persists(&self) -> bool {
        self.0.persists()
    }

    /// Gives the `Mutation`s that `persist` needs. `finishPersist` must follow.
    #[napi(catch_unwind)]
    pub fn plan_persist(&mut self) -> Task {
        self.0.plan_persist().into()
    }

    /// Takes the errors of those writes. `reloadSettings` must follow.
    #[napi(catch_unwind)]
    pub fn finish_persist(&mut self, #[napi(ts_arg_type = "core.WriteError[]")] errors: Value) -> Result<Task> {
        Ok(self.0.finish_persist(from_js(errors)?).into())
    }

    /// Puts what the state file now holds in force.
    #[napi(catch_unwind)]
    pub fn reload_settings(&mut self) {
        self.0.reload_settings();
    }

    /// Ends the use of history. The task waits until the last records are written.
    #[napi(catch_unwind)]
    pub fn close(&mut self) -> Task {
        self.0.close().into()
    }
}
