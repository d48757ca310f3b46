//! The page's actions and views, against a model of dsh's settings service.

mod actions;
mod persist;
mod views;

use serde_json::{Value, json};

use super::overview::{Overview, RouteView};
use super::*;
use crate::config::host::HostSnapshot;

/// Holds the pi-ai route `local` and deepseek-official, each in its own namespace.
struct Dsh {
    /// The settings file.
    user: Value,
    /// The namespace that refuses writes.
    read_only: &'static str,
    writes: usize,
    desk: Desk,
}

impl Dsh {
    fn new(local: Value, config: Value) -> Self {
        let mut user = json!({ "llm-pi-ai": { "providers": {} }, "llm-deepseek": {} });
        user["llm-pi-ai"]["providers"]["local"] = local;
        let mut dsh = Self { user, read_only: "", writes: 0, desk: Desk { config, ..Desk::default() } };
        dsh.describe();
        dsh
    }

    fn local(&self) -> &Value {
        &self.user["llm-pi-ai"]["providers"]["local"]
    }

    fn describe(&mut self) {
        let filled = |section: &Value, mut defaults: Value| {
            defaults.as_object_mut().unwrap().extend(section.as_object().unwrap().clone());
            defaults
        };
        let resolved = |section: &Value| {
            let policy = Some(&section["retryPolicy"]).filter(|it| !it.is_null()).cloned().unwrap_or(json!({}));
            filled(&policy, policy.get("backoff").cloned().unwrap_or(json!({})))
        };
        let (local, deepseek) = (self.local(), &self.user["llm-deepseek"]);
        let local_value = filled(local, json!({ "defaultInput": ["text"], "streamIdleTimeoutMs": 300_000 }));
        let snapshot = json!({
            "providers": [
                { "id": "local", "settingsNs": "llm-pi-ai", "settingsPath": ["providers", "local"], "policy": resolved(local) },
                { "id": "deepseek-official", "settingsNs": "llm-deepseek", "policy": resolved(deepseek) },
            ],
            "namespaces": [
                { "ns": "llm-pi-ai", "user": self.user["llm-pi-ai"], "value": { "providers": { "local": local_value } } },
                { "ns": "llm-deepseek", "user": deepseek, "value": filled(deepseek, json!({ "streamIdleTimeoutMs": 300_000 })) },
            ],
            "files": { "settings": "/home/ann/.dsh/settings.yaml" },
        });
        self.desk.host = serde_json::from_value::<HostSnapshot>(snapshot).unwrap().into();
    }

    fn mutate(&mut self, ns: &str, op: &Op) {
        let (Op::Set { path, .. } | Op::Unset { path }) = op;
        let (key, parents) = path.split_last().unwrap();
        let parent = parents.iter().fold(&mut self.user[ns], |node, key| &mut node[key]).as_object_mut().unwrap();
        match op {
            Op::Set { value, .. } => parent.insert(key.clone(), value.clone()),
            Op::Unset { .. } => parent.remove(key),
        };
        self.describe();
    }

    /// Sets a key of `local` as an editor would. Null removes it.
    fn hand_edit(&mut self, key: &str, value: Value) {
        let path = ["providers", "local", key].map(String::from).into();
        self.mutate("llm-pi-ai", &if value.is_null() { Op::Unset { path } } else { Op::Set { path, value } });
    }

    fn write(&mut self, job: &Job) -> Vec<WriteError> {
        let mut errors = Vec::new();
        for Mutation { ns, ops, .. } in &job.mutations {
            if ns == self.read_only {
                errors.push(WriteError { ns: ns.clone(), code: None, message: "read-only".into() });
                continue;
            }
            self.writes += 1;
            for op in ops {
                self.mutate(ns, op);
            }
        }
        errors
    }

    /// Carries out an action, and returns the reply as the browser gets it.
    fn act(&mut self, action: Value) -> Value {
        let job = self.desk.plan(&serde_json::from_value(action).unwrap());
        let errors = self.write(&job);
        serde_json::to_value(self.desk.finish(&job, &errors)).unwrap()
    }

    fn overview(&self) -> Overview {
        let PageReply::Overview(overview) = self.desk.overview() else { panic!("not an overview") };
        *overview
    }

    fn local_view(&self) -> RouteView {
        self.overview().routes.into_iter().find(|route| route.id == "local").unwrap()
    }

    /// The card of a turn on `local` that the plugin didn't see.
    fn logged_card(&self, code: &str, message: &str) -> Card {
        let end = json!({
            "atMs": 1, "session": "session-77", "conversation": "session-77", "turn": 1, "provider": "local", "model": "m",
            "failure": { "code": code, "message": message },
        });
        let reply = self.desk.turn_card(&serde_json::from_value(end).unwrap(), Vec::new());
        let PageReply::Cards { mut cards } = reply else { panic!("not cards") };
        cards.remove(0)
    }
}
