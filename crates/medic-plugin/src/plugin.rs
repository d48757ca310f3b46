//! The plugin in one dsh process. It owns the other parts, and passes data between them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use medic_core::config::change::WriteError;
use medic_core::config::dsh::DshSettings;
use medic_core::config::settings::Route;
use medic_core::engine::{Engine, Now, PollResult};
use medic_core::record::{Attempt, TurnMark};
use medic_core::text::Lang;
use medic_store::history::{self, News, Worker};
use medic_store::stored_config::StoredConfig;
use medic_view::protocol::{PageReply, PageRequest};
use medic_view::why;
use serde::Serialize;
use serde_json::Value;

use crate::mistakes::RunningProfile;
use crate::page::chat;
use crate::page::router::{PageAnswer, Router, parse_action};
use crate::task::{Error, Task};
use crate::writer::{Line, Writer};

/// How long dsh's exit may wait for the last records to be written.
const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_millis(400);

/// One instance of the plugin. After each call, [`Plugin::poll`] says what to do.
pub struct Plugin {
    /// The host reports calls and sessions straight to it.
    pub engine: Engine,
    config: StoredConfig,
    profile: RunningProfile,
    /// Absent once the plugin is closed.
    history: Option<Worker>,
    /// Only tasks lock it, and the host runs one write at a time.
    writer: Arc<Mutex<Writer>>,
    /// Tasks can't reach the engine, so they send their lines for the terminal through this channel.
    lines: (Sender<Line>, Receiver<Line>),
    has_said_trouble: bool,
    /// The attempts of each route's latest test.
    tests: HashMap<Route, Vec<Attempt>>,
    started: Instant,
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Plugin {
    /// Starts with the plugin's config, dsh's home, the running profile's folder, and the language to speak at first.
    pub fn start(config: Value, home: &Path, profile_folder: &Path, lang: Lang) -> std::io::Result<Self> {
        let state_dir = home.join("medic");
        let mut engine = Engine::new(fastrand::u64(..), lang, medic_view::block::block);
        engine.use_time_zone(jiff::tz::TimeZone::system);
        let lines = mpsc::channel();
        let mut plugin = Self {
            engine,
            history: Some(Worker::spawn(history::path_in(&state_dir))?),
            config: StoredConfig::new(config, &state_dir),
            profile: RunningProfile::read(home.into(), profile_folder.into()),
            writer: Arc::new(Mutex::new(Writer::new(lines.0.clone()))),
            lines,
            has_said_trouble: false,
            tests: HashMap::new(),
            started: Instant::now(),
        };
        plugin.reload_settings();
        Ok(plugin)
    }

    /// Reads the real clocks.
    pub fn now(&self) -> Now {
        Now { tick_ms: millis(self.started.elapsed()), epoch_ms: SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis) }
    }

    /// What to do now, and when to ask again.
    pub fn poll(&mut self) -> PollResult {
        self.exchange_with_history();
        while let Ok(line) = self.lines.1.try_recv() {
            self.say(line);
        }
        self.engine.poll(self.now())
    }

    fn say(&mut self, line: Line) {
        match line {
            Line::Trouble(_) if self.has_said_trouble => {}
            Line::Trouble(text) => {
                self.has_said_trouble = true;
                self.engine.say(&text);
            }
            Line::Outcome(text) => self.engine.say(&text),
        }
    }

    /// Hands the engine's new records to history, and history's news to the engine.
    pub fn exchange_with_history(&mut self) {
        let Some(history) = &self.history else { return };
        self.engine.take_records().into_iter().for_each(|record| history.write(record));
        for news in history.news() {
            match news {
                News::Opened(earlier_runs) => self.engine.add_earlier_runs(earlier_runs, self.now()),
                News::Trouble(line) => self.engine.say(&line),
            }
        }
    }

    /// Ends the use of history. The task waits until the last records are written.
    pub fn close(&mut self) -> Task {
        self.exchange_with_history();
        let (history, terminal) = (self.history.take(), self.lines.0.clone());
        Task::json(move || {
            let Some(history) = history else { return Ok(()) };
            history.flush(LONGEST_WAIT_AT_EXIT);
            for news in history.news() {
                if let News::Trouble(text) = news {
                    // This fails only if nobody is left to print the line.
                    let _ = terminal.send(Line::Outcome(text));
                }
            }
            Ok(())
        })
    }

    /// Takes dsh's settings.
    pub fn set_dsh_settings(&mut self, dsh: DshSettings) {
        self.config.active.dsh = DshSettings { profile: Some(self.profile.current_files().into()), ..dsh };
        self.reload_settings();
    }

    /// Reads the state file again, and gives the engine the settings that result.
    pub fn reload_settings(&mut self) {
        self.config.reload();
        if let Some(trouble) = self.config.active.trouble.clone() {
            self.say(Line::Trouble(trouble));
        }
        let active = &self.config.active;
        self.engine.configure(active.settings().0, active.dsh_settings_for_engine());
    }

    /// Prints the mistakes in the settings that are certain as soon as dsh has loaded.
    pub fn name_mistakes_at_start(&mut self, has_other_plugins: bool) {
        for line in self.profile.lines_at_start(&self.config.active, has_other_plugins) {
            self.engine.say(&line);
        }
    }

    /// Prints the other mistakes, once every provider has had time to register.
    pub fn name_remaining_mistakes(&mut self) {
        for line in self.profile.remaining_lines(&self.config.active) {
            self.engine.say(&line);
        }
    }

    /// The answer to `/why`. `inherited` lists the turns in the log of a branched conversation.
    pub fn why(&mut self, session: String, inherited: Vec<TurnMark>) -> Result<Task, Error> {
        self.exchange_with_history();
        let (keep, lang) = (usize::try_from(self.engine.settings().keep).unwrap_or(usize::MAX), self.engine.lang());
        Ok(Task::query(self.history.as_ref().ok_or(Error::Unloaded)?, move |history| {
            Ok(why::render(&why::fold(chat::failures(history, &session, &inherited)?, keep), lang))
        }))
    }

    /// Answers a request from the page that changes no setting.
    pub fn answer_page(&mut self, request: &str) -> Result<PageAnswer, Error> {
        let Ok(request) = serde_json::from_str(request) else { return Ok(PageAnswer::not_understood()) };
        if matches!(request, PageRequest::Overview) {
            self.reload_settings();
        }
        self.exchange_with_history();
        let router = Router {
            now: self.now(),
            engine: &mut self.engine,
            active: &self.config.active,
            history: self.history.as_ref().ok_or(Error::Unloaded)?,
            profile: &self.profile,
            tests: &self.tests,
        };
        Ok(router.answer(request))
    }

    /// Ends the test of a route, and keeps its result for the page to ask for.
    pub fn end_test(&mut self, session: &str, route: Route) {
        self.tests.insert(route, self.engine.end_test(session, self.now()));
    }

    /// Whether our policy is to be kept written in dsh's settings.
    pub fn persists(&self) -> bool {
        self.config.active.persists()
    }

    /// Checks a request to change a setting, and gives the `Mutation`s to write. [`Self::finish_action`] must follow.
    pub fn plan_action(&mut self, request: &str) -> Task {
        let action = parse_action(request);
        self.write_step(move |writer, config| Ok(writer.plan_action(config, action)))
    }

    /// Takes the errors of those writes, and gives a `PageReply`. [`Self::reload_settings`] must follow.
    pub fn finish_action(&mut self, errors: Vec<WriteError>) -> Task {
        self.write_step(move |writer, config| writer.finish_action(config, &errors).map(PageReply::from))
    }

    /// Gives the `Mutation`s that `persist` needs. [`Self::finish_persist`] must follow.
    pub fn plan_persist(&mut self) -> Task {
        self.write_step(|writer, config| Ok(writer.plan_persist(config)))
    }

    /// Takes the errors of those writes. [`Self::reload_settings`] must follow.
    pub fn finish_persist(&mut self, errors: Vec<WriteError>) -> Task {
        self.write_step(move |writer, config| writer.finish_persist(config, &errors))
    }

    fn write_step<T: Serialize>(
        &self,
        step: impl FnOnce(&mut Writer, &StoredConfig) -> Result<T, Error> + Send + 'static,
    ) -> Task {
        let (writer, mut config) = (self.writer.clone(), self.config.clone());
        Task::json(move || {
            // The step before this one may have changed the state file.
            config.reload();
            step(&mut *writer.lock().map_err(|_| Error::ThreadFailed)?, &config)
        })
    }
}
