//! The state machine behind the plugin.
//!
//! The host reports what happens and then calls [`Engine::poll`], which says what to do and when to ask again. Every
//! wait lives here, so the host needs one timer, and tests can play hours of outages on a made-up clock.

mod admission;
mod attempts;
mod episode;
mod fallback;
mod outage;
mod protocol;
mod recovery;
mod sessions;
mod slots;
#[cfg(test)]
mod tests;
mod waits;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use attempts::unrepeated;
pub use protocol::*;

use crate::config::host::Host;
use crate::config::policy::Plan;
use crate::config::settings::{Route, Settings};
use crate::record::{Attempt, Record};
use crate::redact::printable;
use crate::text::{Lang, Text};
use crate::why;

/// Diagnoses calls, decides on failures, and schedules every wait in one dsh process.
#[derive(Debug)]
pub struct Engine {
    settings: Settings,
    host: Host,
    default_lang: Lang,
    rng: fastrand::Rng,
    last_id: Id,
    /// Counts admissions, to tell which of two calls was sent first.
    admissions: u64,
    /// Calls that haven't finished. Their order is that of the queue.
    calls: BTreeMap<Id, admission::Call>,
    sleepers: BTreeMap<Id, waits::Sleeper>,
    sessions: HashMap<String, sessions::Session>,
    outages: HashMap<Route, outage::Outage>,
    limits: HashMap<String, slots::LearnedLimit>,
    bench: fallback::Bench,
    answered: HashSet<String>,
    /// Until history is read, a route that hasn't answered here may still have answered before.
    knows_history: bool,
    announced: HashMap<String, Plan>,
    effects: Vec<Effect>,
    records: Vec<Record>,
}

impl Engine {
    /// An engine with default settings. It speaks `default_lang` until the user picks a language in dsh.
    pub fn new(seed: u64, default_lang: Lang) -> Self {
        Self {
            settings: Settings::default(),
            host: Host::default(),
            default_lang,
            rng: fastrand::Rng::with_seed(seed),
            last_id: 0,
            admissions: 0,
            calls: BTreeMap::new(),
            sleepers: BTreeMap::new(),
            sessions: HashMap::new(),
            outages: HashMap::new(),
            limits: HashMap::new(),
            bench: HashMap::new(),
            answered: HashSet::new(),
            knows_history: false,
            announced: HashMap::new(),
            effects: Vec::new(),
            records: Vec::new(),
        }
    }

    /// The plugin's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// dsh's settings.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The language to speak.
    pub fn lang(&self) -> Lang {
        self.host.locale.as_deref().map_or(self.default_lang, Lang::from_locale)
    }

    /// Replaces the plugin's settings.
    pub fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        self.announce_policies();
    }

    /// Replaces dsh's settings. What was learned of a route no longer holds once it points elsewhere or has another key.
    pub fn set_host(&mut self, host: Host) {
        let identity = |host: &Host, id: &str| {
            host.provider(id).map(|route| ["baseURL", "apiKeyEnv"].map(|key| route.value[key].clone()))
        };
        let is_unchanged = |id: &str| identity(&self.host, id) == identity(&host, id);
        self.outages.retain(|target, _| is_unchanged(&target.provider));
        self.bench.retain(|target, _| is_unchanged(&target.provider));
        self.limits.retain(|provider, _| is_unchanged(provider));
        self.host = host;
        self.announce_policies();
    }

    /// Adds the addresses that history has seen answer.
    pub fn remember_answered(&mut self, origins: Vec<String>) {
        self.answered.extend(origins);
        self.knows_history = true;
    }

    /// Prints a line.
    pub fn say(&mut self, line: &Text) {
        self.effects.push(Effect::Print { text: format!("medic: {}", printable(line.get(self.lang()))) });
    }

    /// Ends the waits that are due, admits the calls that may go, and hands over all that is to be done.
    pub fn poll(&mut self, now: Now) -> Agenda {
        self.outages.retain(|_, outage| !outage.is_stale(now.tick_ms));
        self.limits.retain(|_, limit| !limit.is_stale(now.tick_ms));
        let next = [self.wake_sleepers(now.tick_ms), self.admit_calls(now), self.start_probes(now.tick_ms)];
        let poll_in_ms = next.into_iter().flatten().min().map(|at| at.saturating_sub(now.tick_ms));
        Agenda { effects: std::mem::take(&mut self.effects), poll_in_ms }
    }

    /// Hands over the records for history.
    pub fn take_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }

    fn plan(&self, target: &Route) -> Plan {
        self.host.plan(&target.provider, &self.settings)
    }

    fn new_id(&mut self) -> Id {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    fn announce_policies(&mut self) {
        let ids: Vec<_> = self.host.providers.iter().map(|route| route.id.clone()).collect();
        for id in ids {
            let plan = self.host.plan(&id, &self.settings);
            if self.announced.get(&id) != Some(&plan) {
                self.say(&Text::same(format!("route={id} {} source={}", plan.policy, plan.source)));
                self.announced.insert(id, plan);
            }
        }
    }

    /// Records an attempt, and prints its block if it failed.
    fn report(&mut self, attempt: Attempt, next: Option<Text>) {
        let attempt = Attempt { next, ..attempt };
        self.effects.extend(why::block(&attempt, self.lang()).map(|text| Effect::Print { text }));
        self.records.push(Record::Attempt(Box::new(attempt)));
    }
}
