//! A model of dsh's settings service. The tests of `medic-view` use it too.

use medic_core::config::ActiveConfig;
use medic_core::config::change::{self, Job, Mutation, Op, Outcome, WriteError};
use medic_core::config::dsh::DshSnapshot;
use serde_json::{Value, json};

/// Holds the pi-ai provider `local` and deepseek-official, each in its own namespace.
pub(crate) struct Dsh {
    /// The settings file.
    pub(crate) user: Value,
    /// The namespace that refuses writes.
    pub(crate) read_only: &'static str,
    pub(crate) writes: usize,
    pub(crate) active: ActiveConfig,
}

impl Dsh {
    pub(crate) fn new(local: Value, config: Value) -> Self {
        let mut user = json!({ "llm-pi-ai": { "providers": {} }, "llm-deepseek": {} });
        user["llm-pi-ai"]["providers"]["local"] = local;
        let mut dsh =
            Self { user, read_only: "", writes: 0, active: ActiveConfig { config, ..ActiveConfig::default() } };
        dsh.describe();
        dsh
    }

    pub(crate) fn local(&self) -> &Value {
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
        self.active.dsh = serde_json::from_value::<DshSnapshot>(snapshot).unwrap().into();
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
    pub(crate) fn hand_edit(&mut self, key: &str, value: Value) {
        let path = ["providers", "local", key].map(String::from).into();
        self.mutate("llm-pi-ai", &if value.is_null() { Op::Unset { path } } else { Op::Set { path, value } });
    }

    pub(crate) fn write(&mut self, job: &Job) -> Vec<WriteError> {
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

    /// Carries out an action.
    pub(crate) fn carry_out(&mut self, action: Value) -> Outcome {
        let job = change::plan(&mut self.active, &serde_json::from_value(action).unwrap());
        let errors = self.write(&job);
        change::finish(&mut self.active, &job, &errors)
    }
}
