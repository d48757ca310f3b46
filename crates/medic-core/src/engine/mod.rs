//! The state machine behind the plugin.
//!
//! The host reports what happens and then calls [`Engine::poll`], which says what to do and when to ask again. Every
//! wait lives here, so the host needs one timer, and tests can play hours of outages on a made-up clock.
//!
//! `events` passes each event to the parts that it concerns. The parts know nothing of the engine.

mod attempt_log;
mod calls;
mod clock;
mod concurrency;
mod countdown;
mod events;
mod examine;
mod fallback;
mod learning;
mod outbox;
mod protocol;
mod recovery;
mod reply_times;
mod route_health;
mod sending;
mod session;
#[cfg(test)]
mod tests;
mod waits;
mod watch;

use std::collections::HashMap;

pub use clock::Now;
pub use outbox::Presenter;
pub use protocol::*;
pub use reply_times::ReplyTimes;
pub use route_health::JUST_WORKED_MS;
pub use watch::health_check_urls;

use self::calls::Calls;
use self::clock::Clock;
use self::outbox::Outbox;
use self::route_health::RouteHealth;
use self::session::Session;
use self::waits::Waits;
use crate::config::dsh::DshSettings;
use crate::config::settings::{Route, Settings};
use crate::record::Record;
use crate::text::{Lang, Text};

/// Diagnoses calls, carries out decisions, and schedules every wait in one dsh process.
#[derive(Debug)]
pub struct Engine {
    settings: Settings,
    dsh: DshSettings,
    default_lang: Lang,
    rng: fastrand::Rng,
    clock: Clock,
    sessions: HashMap<String, Session>,
    /// The conversations that the user told to keep trying, and how long a step of theirs may go on failing.
    keep_trying_ms: HashMap<String, u64>,
    calls: Calls,
    waits: Waits,
    health: RouteHealth,
    outbox: Outbox,
}

impl Engine {
    /// An engine with default settings. It speaks `default_lang` until the user picks a language in dsh.
    pub fn new(seed: u64, default_lang: Lang, presenter: Presenter) -> Self {
        Self {
            settings: Settings::default(),
            dsh: DshSettings::default(),
            default_lang,
            rng: fastrand::Rng::with_seed(seed),
            clock: Clock::default(),
            sessions: HashMap::new(),
            keep_trying_ms: HashMap::new(),
            calls: Calls::default(),
            waits: Waits::default(),
            health: RouteHealth::default(),
            outbox: Outbox::new(default_lang, presenter),
        }
    }

    /// Sets where the user's time zone comes from. It is UTC until then.
    pub fn use_time_zone(&mut self, time_zone: fn() -> jiff::tz::TimeZone) {
        self.outbox.time_zone = time_zone;
    }

    /// The plugin's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The language to speak.
    pub fn lang(&self) -> Lang {
        self.outbox.lang
    }

    /// Replaces the plugin's settings and dsh's.
    pub fn configure(&mut self, settings: Settings, dsh: DshSettings) {
        let settings_before = std::mem::replace(&mut self.settings, settings);
        let dsh_settings_before = std::mem::replace(&mut self.dsh, dsh);
        self.outbox.lang = self.dsh.locale.as_deref().map_or(self.default_lang, Lang::from_locale);
        for provider in &self.dsh.providers {
            let (id, plan) = (&provider.id, self.dsh.plan(&provider.id, self.settings.for_provider(&provider.id)));
            if dsh_settings_before.provider(id).is_none()
                || dsh_settings_before.plan(id, settings_before.for_provider(id)) != plan
            {
                self.outbox.say(&Text::same(format!("route={id} {} source={}", plan.policy, plan.source)));
            }
        }
        for before in &dsh_settings_before.providers {
            if self.dsh.provider(&before.id).is_none_or(|now| now.value != before.value) {
                self.start_afresh(&before.id);
            }
        }
    }

    /// Notes that the user has stored another key under `name`.
    pub fn key_changed(&mut self, name: &str) {
        for provider in self.dsh.providers_using_key(name) {
            self.start_afresh(&provider);
        }
    }

    /// The user has changed a provider, and may well have fixed it. So we forget its answers, and try it again now.
    fn start_afresh(&mut self, provider: &str) {
        self.health.forget(provider);
        self.sessions.values_mut().for_each(|session| session.forget(provider));
        let is_chosen_by = |id: &str| self.sessions.get(id).is_some_and(|it| it.chosen().provider == provider);
        self.waits.end_now(|wait| wait.route.provider == provider || is_chosen_by(&wait.session));
    }

    /// Takes in what history knows.
    pub fn recall(&mut self, earlier_runs: EarlierRuns, now: Now) {
        self.health.recall(earlier_runs, self.clock.advance(now));
    }

    /// Takes dsh's answer to [`Effect::LookUpModel`].
    pub fn looked_up(&mut self, route: &Route, context_window: Option<u64>) {
        self.health.set_context_window(route, context_window);
    }

    /// Prints a line.
    pub fn say(&mut self, line: &Text) {
        self.outbox.say(line);
    }

    /// Hands over the records for history.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.outbox.take_records()
    }
}
