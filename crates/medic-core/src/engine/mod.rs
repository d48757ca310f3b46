//! The state machine behind the plugin.
//!
//! The host reports what happens and then calls [`Engine::poll`], which says what to do and when to ask again. The
//! engine schedules every wait, so the host needs only one timer, and tests can run hours of outages in an instant.
//!
//! The methods in `events/` are the entry points. They pass each event to the parts that it concerns, and no part
//! imports [`Engine`].

mod calls;
mod clock;
mod concurrency;
mod countdown;
mod ended_call;
mod events;
mod fallback;
mod from_evidence;
mod outgoing_call;
mod protocol;
mod recovery;
mod reply_times;
mod reporter;
mod retry_state;
mod route_health;
mod server_check;
mod session;
#[cfg(test)]
mod tests;
mod waits;

use std::collections::HashMap;

use self::calls::Calls;
use self::clock::Clock;
use self::reporter::Reporter;
use self::route_health::RouteHealth;
use self::session::Session;
use self::waits::Waits;
use crate::config::dsh::DshSettings;
use crate::config::settings::{Route, Settings};
use crate::record::Record;
use crate::text::{Lang, Text};

pub use clock::Now;
pub use protocol::*;
pub use reply_times::ReplyTimes;
pub use reporter::BlockFormatter;
pub use route_health::{EarlierRuns, JUST_WORKED_MS};
pub use server_check::health_check_urls;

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
    reporter: Reporter,
}

impl Engine {
    /// An engine with default settings. It speaks `default_lang` until the user picks a language in dsh.
    pub fn new(seed: u64, default_lang: Lang, format_block: BlockFormatter) -> Self {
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
            reporter: Reporter::new(default_lang, format_block),
        }
    }

    /// Sets where the user's time zone comes from. It is UTC until then.
    pub fn use_time_zone(&mut self, time_zone: fn() -> jiff::tz::TimeZone) {
        self.reporter.time_zone = time_zone;
    }

    /// The plugin's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The language to speak.
    pub fn lang(&self) -> Lang {
        self.reporter.lang
    }

    /// Replaces the plugin's settings and dsh's.
    pub fn configure(&mut self, settings: Settings, dsh: DshSettings) {
        let settings_before = std::mem::replace(&mut self.settings, settings);
        let dsh_settings_before = std::mem::replace(&mut self.dsh, dsh);
        self.reporter.lang = self.dsh.locale.as_deref().map_or(self.default_lang, Lang::from_locale);
        for provider in &self.dsh.providers {
            let (id, plan) = (&provider.id, self.dsh.plan(&provider.id, self.settings.for_provider(&provider.id)));
            if dsh_settings_before.provider(id).is_none()
                || dsh_settings_before.plan(id, settings_before.for_provider(id)) != plan
            {
                self.reporter.say(&Text::same(format!("route={id} {} source={}", plan.policy, plan.source)));
            }
        }
        for before in &dsh_settings_before.providers {
            if self.dsh.provider(&before.id).is_none_or(|now| now.value != before.value) {
                self.reset_provider(&before.id);
            }
        }
    }

    /// Notes that the user has stored another key under `name`.
    pub fn key_changed(&mut self, name: &str) {
        for provider in self.dsh.providers_using_key(name) {
            self.reset_provider(&provider);
        }
    }

    /// The user has changed a provider, and may have fixed it. So we forget its answers, and try it again now.
    fn reset_provider(&mut self, provider: &str) {
        self.health.forget(provider);
        self.sessions.values_mut().for_each(|session| session.forget(provider));
        let is_chosen_by = |id: &str| self.sessions.get(id).is_some_and(|it| it.chosen().provider == provider);
        self.waits.end_now(|wait| wait.route.provider == provider || is_chosen_by(&wait.session));
    }

    /// Adds what history knows from earlier dsh processes.
    pub fn add_earlier_runs(&mut self, earlier_runs: EarlierRuns, now: Now) {
        self.health.add_earlier_runs(earlier_runs, self.clock.advance(now));
    }

    /// Takes dsh's answer to [`Effect::LookUpModel`].
    pub fn looked_up(&mut self, route: &Route, context_window: Option<u64>) {
        self.health.set_context_window(route, context_window);
    }

    /// Prints a line.
    pub fn say(&mut self, line: &Text) {
        self.reporter.say(line);
    }

    /// Takes the records that are ready for history.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.reporter.take_records()
    }
}
