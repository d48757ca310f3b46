//! Writing the planned policy into dsh's settings, and the ledger that tells ours from the user's.
//!
//! A policy is ours only while the file holds exactly what we wrote. Once it holds anything else, or nothing, it is
//! the user's, and its entry stays in the ledger to keep us from writing there again.

use serde_json::Value;

use super::json::same;
use super::policy::{KEY, as_setting};
use super::protocol::Then;
use super::saved::Entry;
use super::{Desk, Job, PageReply, Planned, refused, words};
use crate::config::host::{Host, Provider};
use crate::config::policy::Source;
use crate::text;
use crate::text::Text;

impl Entry {
    fn holds(&self, route: &Provider) -> bool {
        let current = &route.user[KEY];
        !self.released && !current.is_null() && (same(current, &self.written) || same(current, &self.pending))
    }

    /// False for a policy of the user's that already was what we would have written.
    pub(super) fn replaced_something(&self) -> bool {
        !same(&self.before, &self.written)
    }
}

fn persisted_message(file: &str, written: &[&str], theirs: &[&str]) -> Text {
    let done = if written.is_empty() {
        text!("{file} is up to date.", "{file} 已是最新。")
    } else {
        text!("Wrote the policy for {ids} to {file}.", "已把 {ids} 的策略写入 {file}。", ids = words::names(written))
    };
    if theirs.is_empty() {
        return done;
    }
    done.then(&text!("Left as you set it: {ids}.", "以下提供方保留你的设置：{ids}。", ids = words::names(theirs)))
}

impl Desk {
    pub(super) fn entry(&self, provider: &str) -> Option<&Entry> {
        self.saved.ledger.get(self.file())?.get(provider)
    }

    fn entry_mut(&mut self, provider: &str) -> Option<&mut Entry> {
        let file = self.file().to_owned();
        self.saved.ledger.get_mut(&file)?.get_mut(provider)
    }

    /// The route's entry, if the policy in the file is still ours.
    pub(super) fn entry_held(&self, route: &Provider) -> Option<&Entry> {
        self.entry(&route.id).filter(|entry| entry.holds(route))
    }

    /// dsh's settings as they would be had we written nothing, so that our policy doesn't pass for the user's.
    pub fn host_for_engine(&self) -> Host {
        let mut host = self.host.clone();
        // With `recover` off, dsh itself retries by whatever the file holds.
        if self.saved.ledger.is_empty() || !self.settings().0.recover {
            return host;
        }
        for route in &mut host.providers {
            if let Some(entry) = self.entry_held(route) {
                route.own_policy.clone_from(&entry.own_policy);
            }
        }
        host
    }

    /// Whether the policy is to be written without being asked for.
    pub fn persists(&self) -> bool {
        let (settings, _) = self.settings();
        settings.persist && settings.recover && self.trouble.is_none()
    }

    pub(super) fn persist(&mut self) -> Planned {
        self.require_state_file()?;
        let ((settings, _), host, file) = (self.settings(), self.host_for_engine(), self.file().to_owned());
        if !settings.recover {
            return Err(refused(text!(
                "recover is off, so dsh-medic has no policy to write.",
                "recover 已关闭，dsh-medic 没有可写入的策略。"
            )));
        }
        let mut job = Job::done(Text::default());
        let (mut written, mut theirs) = (Vec::new(), Vec::new());
        for route in host.providers.iter().filter(|route| route.namespace.is_some()) {
            let (plan, current, held) = (host.plan(&route.id, &settings), &route.user[KEY], self.entry_held(route));
            let taken_over =
                held.is_none() && self.entry(&route.id).is_some_and(|entry| entry.released || !entry.written.is_null());
            if taken_over || (held.is_none() && plan.source == Source::User) {
                theirs.push(route.id.as_str());
                continue;
            }
            let mut entry = held.cloned().unwrap_or_else(|| Entry {
                before: current.clone(),
                own_policy: route.own_policy.clone(),
                written: Value::Null,
                pending: Value::Null,
                released: false,
            });
            // Back under `fill`, the policy that `boost` or `force` replaced returns.
            let wanted = if plan.source == Source::User { entry.before.clone() } else { as_setting(&plan.policy) };
            if same(current, &wanted) {
                entry.written = wanted;
            } else {
                entry.pending = wanted.clone();
                job.write(route, KEY, wanted);
                written.push(route.id.as_str());
            }
            self.saved.ledger.entry(file.clone()).or_default().insert(route.id.clone(), entry);
        }
        Ok(Job { reply: PageReply::Done { message: persisted_message(&file, &written, &theirs) }, ..job })
    }

    pub(super) fn unpersist(&mut self) -> Planned {
        self.require_state_file()?;
        let file = self.file();
        let mut message = text!("Removed what dsh-medic wrote to {file}.", "已移除 dsh-medic 写入 {file} 的内容。");
        if self.settings().0.persist {
            self.edit(vec!["persist".into()], false.into());
            message = message.then(&text!("persist is now off.", "persist 已关闭。"));
        }
        let mut job = Job::done(message);
        for route in &self.host.providers {
            if let Some(entry) = self.entry_held(route).filter(|entry| !same(&entry.before, &route.user[KEY])) {
                job.write(route, KEY, entry.before.clone());
            }
        }
        Ok(Job { then: Then::Forget, ..job })
    }

    /// Notes which of the announced writes dsh has stored.
    pub(super) fn settle_ledger(&mut self) {
        for route in self.host.providers.clone() {
            if let Some(entry) = self.entry_mut(&route.id).filter(|entry| entry.holds(&route))
                && same(&route.user[KEY], &entry.pending)
            {
                entry.written = entry.pending.take();
            }
        }
    }

    pub(super) fn release(&mut self, provider: &str) {
        if let Some(entry) = self.entry_mut(provider) {
            entry.released = true;
        }
    }

    /// Keeps the entries of inactive providers: their policies are still in the file, out of reach for now.
    pub(super) fn forget_ledger(&mut self) {
        let file = self.file().to_owned();
        if let Some(entries) = self.saved.ledger.get_mut(&file) {
            entries.retain(|provider, _| self.host.provider(provider).is_none());
        }
        self.saved.ledger.retain(|_, entries| !entries.is_empty());
    }
}
