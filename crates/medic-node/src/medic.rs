//! The engine and its history, with the real clock.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use medic_core::config::dsh::DshSnapshot;
use medic_core::engine::{Engine, Now};
use medic_core::evidence::body;
use medic_core::evidence::{Evidence, RequestBodies};
use medic_core::record::TurnMark;
use medic_store::history::{self, News, Worker};
use medic_view::why;
use napi::Result;
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;
use serde_json::Value;

use crate::answer::Answer;
use crate::mistakes::RunningProfile;
use crate::page::Page;
use crate::{chat, failed, from_js, to_js};

/// How long dsh's exit may wait for the last records to be written.
const EXIT_PATIENCE: Duration = Duration::from_millis(400);

/// One plugin instance. After each call, `poll` says what to do.
#[napi]
pub struct Medic {
    pub(crate) engine: Engine,
    pub(crate) page: Page,
    pub(crate) profile: Option<RunningProfile>,
    history: Option<Worker>,
    started: Instant,
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Medic {
    pub(crate) fn now(&self) -> Now {
        Now { tick_ms: millis(self.started.elapsed()), epoch_ms: SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis) }
    }

    pub(crate) fn history(&self) -> Result<&Worker> {
        self.history.as_ref().ok_or_else(|| failed("the plugin is unloaded"))
    }

    pub(crate) fn exchange_with_history(&mut self) {
        let Some(history) = &self.history else { return };
        self.engine.take_records().into_iter().for_each(|record| history.write(record));
        for news in history.news() {
            match news {
                News::Opened(earlier_runs) => self.engine.recall(earlier_runs, self.now()),
                News::Trouble(line) => self.engine.say(&line),
            }
        }
    }
}

#[napi]
impl Medic {
    /// Starts with the plugin's config, as JSON, and the folder for its state.
    #[napi(constructor, catch_unwind)]
    pub fn new(config: String, state_dir: String) -> Result<Self> {
        // A panic comes back as an exception, which the host reports in one line.
        std::panic::set_hook(Box::new(|_| ()));
        // Only the Web profile's settings service knows the language, so for the others it is read from dsh's files.
        let mut engine = Engine::new(fastrand::u64(..), medic_cli::preferred_lang(), medic_view::block::block);
        engine.use_time_zone(jiff::tz::TimeZone::system);
        let page = Page::new(serde_json::from_str(&config).map_err(failed)?, Path::new(&state_dir));
        let history = Worker::spawn(history::path_in(Path::new(&state_dir)))?;
        let mut medic = Self { engine, page, profile: None, history: Some(history), started: Instant::now() };
        medic.load_settings();
        Ok(medic)
    }

    /// Takes dsh's settings.
    #[napi(catch_unwind)]
    pub fn set_dsh_settings(&mut self, #[napi(ts_arg_type = "core.DshSnapshot")] snapshot: Value) -> Result<()> {
        let mut dsh: medic_core::config::dsh::DshSettings = from_js::<DshSnapshot>(snapshot)?.into();
        dsh.profile = self.current_profile().map(Into::into);
        self.follow_dsh_settings(dsh);
        Ok(())
    }

    /// Takes something that happened in a session.
    #[napi(catch_unwind)]
    pub fn observe(&mut self, session: String, #[napi(ts_arg_type = "core.SessionEvent")] event: Value) -> Result<()> {
        self.engine.observe(&session, from_js(event)?, self.now());
        Ok(())
    }

    /// Notes that the user has stored another key under `name`.
    #[napi(catch_unwind)]
    pub fn key_changed(&mut self, name: String) {
        self.engine.key_changed(&name);
    }

    /// Takes a model's context window, as dsh gives it.
    #[napi(catch_unwind)]
    pub fn looked_up(&mut self, #[napi(ts_arg_type = "core.Route")] route: Value, window: Option<u32>) -> Result<()> {
        self.engine.looked_up(&from_js(route)?, window.map(u64::from));
        Ok(())
    }

    /// Whether `begin` needs the size of a session's request for this route.
    #[napi(catch_unwind)]
    pub fn is_on_fallback(&self, session: String, #[napi(ts_arg_type = "core.Route")] route: Value) -> Result<bool> {
        Ok(self.engine.is_on_fallback(&session, &from_js(route)?))
    }

    /// Registers a model call, which must then wait to be admitted.
    #[napi(catch_unwind)]
    pub fn begin(&mut self, #[napi(ts_arg_type = "core.Request")] request: Value) -> Result<u32> {
        Ok(self.engine.begin(from_js(request)?, self.now()))
    }

    /// Notes a call's first output.
    #[napi(catch_unwind)]
    pub fn answering(&mut self, call: u32) {
        self.engine.answering(call, self.now());
    }

    /// The body that a call is to be sent with in place of dsh's, if it differs.
    #[napi(catch_unwind)]
    pub fn edit_body(&mut self, call: u32, url: String, body: String) -> Option<String> {
        self.engine.edit_body(call, &url, &body)
    }

    /// Whether a timer that is due before a call's first output should run once more.
    #[napi(catch_unwind)]
    pub fn allows_more_time(&mut self, call: u32, waited_ms: u32, is_alive: bool) -> bool {
        self.engine.allows_more_time(call, waited_ms.into(), is_alive)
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
        self.exchange_with_history();
        to_js(self.engine.finish(call, evidence, self.now()))
    }

    /// Says what to do about a step's failure.
    #[napi(catch_unwind, ts_return_type = "core.Recovery")]
    pub fn recover(
        &mut self,
        session: String,
        provider: String,
        #[napi(ts_arg_type = "core.Failure")] failure: Value,
    ) -> Result<Value> {
        to_js(self.engine.recover(&session, &provider, from_js(failure)?, self.now()))
    }

    /// Ends a wait with no retry.
    #[napi(catch_unwind)]
    pub fn cancel(&mut self, wait: u32) {
        self.engine.cancel(wait, self.now());
    }

    /// Takes the result of a check on a server.
    #[napi(catch_unwind)]
    pub fn probed(&mut self, probe: u32, status: Option<u16>) {
        self.engine.probed(probe, status, self.now());
    }

    /// What to do now, and when to ask again.
    #[napi(catch_unwind, ts_return_type = "core.PollResult")]
    pub fn poll(&mut self) -> Result<Value> {
        self.exchange_with_history();
        to_js(self.engine.poll(self.now()))
    }

    /// The answer to `/why`.
    #[napi(catch_unwind)]
    pub fn why(
        &mut self,
        session: String,
        #[napi(ts_arg_type = "core.TurnMark[]")] inherited: Value,
    ) -> Result<Answer> {
        let inherited: Vec<TurnMark> = from_js(inherited)?;
        self.exchange_with_history();
        let (keep, lang) = (usize::try_from(self.engine.settings().keep).unwrap_or(usize::MAX), self.engine.lang());
        Ok(Answer::to(self.history()?, move |history| {
            let failures = chat::failures(history, &session, &inherited)?;
            Ok(why::render(&why::fold(failures, keep), lang))
        }))
    }

    /// Writes what is left, and lets the history thread end.
    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.exchange_with_history();
        self.history.iter().for_each(|history| history.flush(EXIT_PATIENCE));
        self.exchange_with_history();
        self.history = None;
    }
}
