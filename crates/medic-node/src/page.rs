//! The Web page's requests, and the state file behind them.
//!
//! Requests and replies cross as JSON text. A bad request is answered, never thrown: a throw switches the plugin off.

use std::collections::HashMap;
use std::path::Path;

use medic_core::config::ActiveConfig;
use medic_core::config::change::{self, Action, Job, Mutation, Rejection, WriteError};
use medic_core::config::dsh::DshSettings;
use medic_core::config::settings::Route;
use medic_core::record::Attempt;
use medic_core::text;
use medic_core::text::Text;
use medic_store::history::{Error, History};
use medic_store::settings_copy::SettingsCopy;
use medic_store::state::StateFile;
use medic_view::card::why_cards;
use medic_view::overview::overview;
use medic_view::protocol::{PageReply, PageRequest};
use medic_view::route_test::test_result;
use medic_view::rule_preview::rule_preview;
use medic_view::schedule::preview;
use medic_view::wait::wait_line;
use napi::{Either, Result};
use napi_derive::napi;
use serde_json::Value;

use crate::answer::Answer;
use crate::{Medic, chat, failed, from_js, health, to_js};

/// What the page works from, and the write that is under way.
pub(crate) struct Page {
    active: ActiveConfig,
    file: StateFile,
    job: Option<Job>,
    /// The settings file as it was before that write.
    copy: Option<SettingsCopy>,
    /// What `persist` last asked of dsh in vain. It isn't asked again until it differs.
    refused: Vec<Mutation>,
    said_trouble: bool,
    /// The attempts of each route's latest test.
    tests: HashMap<Route, Vec<Attempt>>,
}

fn json(reply: &PageReply) -> String {
    serde_json::to_string(reply).unwrap_or_default()
}

fn refused(message: Text) -> PageReply {
    PageReply::Refused { message }
}

fn parse(request: &str) -> std::result::Result<PageRequest, Text> {
    serde_json::from_str(request).map_err(|_| {
        text!(
            "dsh-medic didn't understand the request. If it was just updated, reload the page.",
            "dsh-medic 无法理解该请求。如果刚刚更新过，请刷新页面。"
        )
    })
}

impl Page {
    pub(crate) fn new(config: Value, state_dir: &Path) -> Self {
        let active = ActiveConfig { config, ..ActiveConfig::default() };
        Self {
            active,
            file: StateFile::in_dir(state_dir),
            job: None,
            copy: None,
            refused: Vec::new(),
            said_trouble: false,
            tests: HashMap::new(),
        }
    }

    pub(crate) fn active(&self) -> &ActiveConfig {
        &self.active
    }

    /// Runs a step, and stores what it changed. Most steps change nothing, and those take no lock.
    fn change<T>(&mut self, step: impl Fn(&mut ActiveConfig) -> T) -> std::result::Result<T, Text> {
        let mut active = self.active.clone();
        let result = step(&mut active);
        if active.saved == self.active.saved {
            return Ok(result);
        }
        let stored = self.file.update(|saved| {
            active.saved.clone_from(saved);
            let result = step(&mut active);
            saved.clone_from(&active.saved);
            result
        });
        let result = stored.map_err(|error| self.file.advice(&error))?;
        self.active = active;
        Ok(result)
    }

    fn plan(&mut self, action: &Action) -> Job {
        self.change(|active| change::plan(active, action)).unwrap_or_else(|why| Job::rejected(Rejection::Refused(why)))
    }

    fn finish(&mut self, errors: &[WriteError]) -> Result<PageReply> {
        let job = self.job.take().ok_or_else(|| failed("no write is under way"))?;
        let mut outcome = self.change(|active| change::finish(active, &job, errors)).unwrap_or_else(|why| {
            if job.mutations.is_empty() {
                return Err(Rejection::Refused(why));
            }
            // Only our record of the write failed. The write itself stands.
            change::finish(&mut self.active.clone(), &job, errors).map(|message| message.then(&why))
        });
        if let Some(path) = self.copy.take().and_then(SettingsCopy::keep_if_needed)
            && let Ok(message) | Err(Rejection::Refused(message) | Rejection::Conflict(message)) = &mut outcome
        {
            let path = path.display();
            *message = message.then(&text!(
                "dsh dropped comments when it rewrote the file. The file as it was is in {path}.",
                "dsh 重写文件时丢弃了注释。原文件已备份到 {path}。"
            ));
        }
        Ok(outcome.into())
    }

    /// Copies the settings file before a job writes to it. Without a copy, the job is turned down.
    fn with_copy(&mut self, job: Job) -> Job {
        let Some(file) = self.active.dsh.files.settings.as_ref().filter(|_| !job.mutations.is_empty()) else {
            return job;
        };
        match SettingsCopy::take(Path::new(file)) {
            Ok(copy) => {
                self.copy = copy;
                job
            }
            Err(error) => Job::rejected(Rejection::Refused(text!(
                "Nothing was written: dsh may drop the comments in {file}, and no copy can be made beside it ({error}).",
                "没有写入：dsh 可能丢弃 {file} 中的注释，而且无法在同一目录下创建备份（{error}）。"
            ))),
        }
    }
}

impl Medic {
    /// Reads the state file, which other dsh processes write too. If it can't be read, what was read last stands.
    fn read_state(&mut self) {
        let page = &mut self.page;
        let read = page.file.read().map(|saved| page.active.saved = saved);
        page.active.trouble = read.err().map(|error| page.file.advice(&error));
        if let Some(trouble) = page.active.trouble.as_ref().filter(|_| !page.said_trouble) {
            self.engine.say(trouble);
            page.said_trouble = true;
        }
    }

    fn update_engine(&mut self) {
        let active = &self.page.active;
        self.engine.configure(active.settings().0, active.dsh_settings_for_engine());
    }

    /// Gives the engine its first settings.
    pub(crate) fn load_settings(&mut self) {
        self.read_state();
        self.update_engine();
    }

    pub(crate) fn follow_dsh_settings(&mut self, dsh: DshSettings) {
        self.page.active.dsh = dsh;
        self.read_state();
        self.update_engine();
    }

    fn recall(
        &mut self,
        view: impl FnOnce(&ActiveConfig, &History) -> std::result::Result<PageReply, Error> + Send + 'static,
    ) -> Result<Answer> {
        self.exchange_with_history();
        let active = self.page.active.clone();
        let unreadable = |error: Error| PageReply::Refused {
            message: text!("The history can't be read: {error}", "无法读取历史记录：{error}"),
        };
        Ok(Answer::to(self.history()?, move |history| Ok(json(&view(&active, history).unwrap_or_else(unreadable)))))
    }

    fn begin_job(&mut self, job: Job) -> Result<Value> {
        let job = self.page.with_copy(job);
        to_js(&self.page.job.insert(job).mutations)
    }
}

#[napi]
impl Medic {
    /// Answers a request of any kind but `act`.
    #[napi(catch_unwind)]
    pub fn page_view(&mut self, request: String) -> Result<Either<String, Answer>> {
        let now = self.now();
        let reply = match parse(&request) {
            Err(why) => refused(why),
            Ok(PageRequest::Act { .. }) => return Err(failed("an action goes to pagePlan")),
            Ok(PageRequest::Overview) => {
                self.follow_dsh_settings(self.page.active.dsh.clone());
                PageReply::Overview(Box::new(overview(&self.page.active)))
            }
            Ok(PageRequest::Mistakes) => PageReply::Mistakes { mistakes: self.current_mistakes() },
            Ok(PageRequest::Schedule { provider, policy }) => {
                match preview(&self.page.active, provider.as_deref(), &policy) {
                    Ok(schedule) => PageReply::Schedule(schedule),
                    Err(problems) => PageReply::Invalid { problems },
                }
            }
            Ok(PageRequest::Wait { session }) => {
                let wait = self.engine.wait_of(&session, now);
                let line = wait.map(|wait| Box::new(wait_line(&self.page.active, &session, wait)));
                PageReply::Wait { line, is_at_work: self.engine.is_at_work(&session) }
            }
            Ok(PageRequest::RetryNow { session }) => {
                self.engine.retry_now(&session);
                PageReply::Wait { line: None, is_at_work: self.engine.is_at_work(&session) }
            }
            Ok(PageRequest::Continue { session, keep_trying, .. }) => {
                if let Some(wish) = keep_trying {
                    self.engine.keep_trying(&session, wish.reset_at_ms, now);
                }
                PageReply::Continued { is_running: self.engine.is_running(&session) }
            }
            Ok(PageRequest::Notices { after_ms, look_back_ms }) => {
                let alerts = self.engine.alerts_after(after_ms.unwrap_or(now.epoch_ms.saturating_sub(look_back_ms)));
                PageReply::Notices { notices: alerts.into_iter().map(Into::into).collect(), now_ms: now.epoch_ms }
            }
            // Only dsh knows them, so the host fills them in.
            Ok(PageRequest::Models { .. }) => PageReply::Models { models: Vec::new() },
            Ok(PageRequest::Test { route } | PageRequest::TestResult { route }) => {
                let attempts = self.page.tests.get(&route).map_or(&[][..], Vec::as_slice);
                PageReply::TestResult(Box::new(test_result(&self.page.active, attempts)))
            }
            Ok(PageRequest::Card { end }) => {
                return self.recall(move |active, history| Ok(chat::card(active, history, end))).map(Either::B);
            }
            Ok(PageRequest::Notes { session, end }) => {
                return self.recall(move |active, history| chat::notes(active, history, &session, end)).map(Either::B);
            }
            Ok(PageRequest::Why { session, at_ms, inherited }) => {
                let cards = move |active: &ActiveConfig, history: &History| {
                    let (cards, left_out) = why_cards(active, chat::failures(history, &session, &inherited)?, at_ms);
                    Ok(PageReply::Cards { cards, left_out })
                };
                return self.recall(cards).map(Either::B);
            }
            Ok(PageRequest::RulePreview { rule }) => {
                let view = move |_: &ActiveConfig, history: &History| {
                    let preview = rule_preview(&rule, &history.latest_failures(0)?);
                    Ok(preview.map_or_else(|problems| PageReply::Invalid { problems }, PageReply::RulePreview))
                };
                return self.recall(view).map(Either::B);
            }
            Ok(PageRequest::Health { period }) => {
                let slices = period.ending_at(now.epoch_ms);
                return self.recall(move |active, history| health::of_routes(active, history, slices)).map(Either::B);
            }
            Ok(PageRequest::Verdicts { period, route, cause }) => {
                let since_ms = period.ending_at(now.epoch_ms).since_ms;
                return self
                    .recall(move |active, history| health::of_cause(active, history, &route, cause, since_ms))
                    .map(Either::B);
            }
        };
        Ok(Either::A(json(&reply)))
    }

    /// Gives the session under which a test is to be sent.
    #[napi(catch_unwind)]
    pub fn begin_test(&mut self) -> String {
        self.engine.begin_test()
    }

    /// Ends a test, and keeps its result for the page to ask for.
    #[napi(catch_unwind)]
    pub fn end_test(&mut self, session: String, #[napi(ts_arg_type = "core.Route")] route: Value) -> Result<()> {
        let attempts = self.engine.end_test(&session, self.now());
        self.page.tests.insert(from_js(route)?, attempts);
        Ok(())
    }

    /// Validates an `act` request and says what to write. `pageFinish` must follow, before any other write begins.
    #[napi(catch_unwind, ts_return_type = "core.Mutation[]")]
    pub fn page_plan(&mut self, request: String) -> Result<Value> {
        let job = match parse(&request) {
            Ok(PageRequest::Act { action }) => self.page.plan(&action),
            Ok(_) => return Err(failed("a view goes to pageView")),
            Err(why) => Job::rejected(Rejection::Refused(why)),
        };
        self.begin_job(job)
    }

    /// Takes the errors of the planned writes, and answers the request.
    #[napi(catch_unwind)]
    pub fn page_finish(&mut self, #[napi(ts_arg_type = "core.WriteError[]")] errors: Value) -> Result<String> {
        let reply = self.page.finish(&from_js::<Vec<_>>(errors)?)?;
        self.update_engine();
        Ok(json(&reply))
    }

    /// Whether the policy is to be kept written in dsh's settings.
    #[napi(catch_unwind)]
    pub fn persists(&self) -> bool {
        self.page.active.persists()
    }

    /// Says what `persist` has to write. `persistFinish` must follow.
    #[napi(catch_unwind, ts_return_type = "core.Mutation[]")]
    pub fn persist_plan(&mut self) -> Result<Value> {
        let mut job = self.page.plan(&Action::KeepPersisted);
        job.mutations.retain(|mutation| self.page.refused.iter().all(|refused| refused.ops != mutation.ops));
        self.begin_job(job)
    }

    /// Takes the errors of those writes, and says in the terminal what came of them.
    #[napi(catch_unwind)]
    pub fn persist_finish(&mut self, #[napi(ts_arg_type = "core.WriteError[]")] errors: Value) -> Result<()> {
        let errors: Vec<WriteError> = from_js(errors)?;
        let tried = self.page.job.as_ref().map(|job| job.mutations.clone()).unwrap_or_default();
        let line: Option<Text> = match self.page.finish(&errors)? {
            PageReply::Done { message } if !tried.is_empty() => Some(message),
            PageReply::Refused { message } if !tried.is_empty() => {
                let failed = tried.into_iter().filter(|mutation| errors.iter().any(|error| error.ns == mutation.ns));
                self.page.refused.extend(failed);
                Some(message)
            }
            PageReply::Refused { message } => {
                (!std::mem::replace(&mut self.page.said_trouble, true)).then_some(message)
            }
            // The change behind a conflict is announced by dsh, which brings us back here.
            _ => None,
        };
        if let Some(line) = line {
            self.engine.say(&line);
        }
        self.update_engine();
        Ok(())
    }
}
