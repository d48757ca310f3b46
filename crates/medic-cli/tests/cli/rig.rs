//! A throwaway dsh home, and the command run on it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use medic_core::cause::Cause;
use medic_core::diagnose::explain;
use medic_core::record::{Attempt, Outcome, Place, Record, TroubledTurn};
use medic_store::history::{self, History};
use serde_json::{Value, json};
use tempfile::TempDir;

/// 2026-01-01, which the times in tests count from.
const EPOCH_MS: u64 = 1_767_225_600_000;

pub(crate) struct Home(pub(crate) TempDir);

pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn json(&self) -> Vec<Value> {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One member of each line.
    pub(crate) fn column(&self, key: &str) -> Value {
        self.json().iter().map(|line| line[key].clone()).collect()
    }
}

impl Home {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-medic"));
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env("TZ", "UTC0").env("DSH_HOME", self.0.path());
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn finish(&self, command: &mut Command, input: &[u8]) -> Ran {
        let mut child = command.spawn().unwrap();
        // The command stops reading at its limit.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes| {
            String::from_utf8(bytes)
                .unwrap()
                .replace(self.0.path().to_str().unwrap(), "HOME")
                .replace("HOME\\", "HOME/")
                .replace("\\history.db", "/history.db")
        };
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub(crate) fn pipe(&self, args: &[&str], input: &[u8]) -> Ran {
        self.finish(&mut self.command(&[&["--lang=en"], args].concat()), input)
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.pipe(args, b"")
    }

    /// Logs a session on the route `acme/models/big`.
    pub(crate) fn log(&self, id: &str, parent: Option<&str>, turns: &[Turn<'_>]) -> PathBuf {
        let origin = parent.map(|_| "subagent");
        let header = json!({ "type": "session", "version": 4, "id": id, "parentSession": parent, "origin": origin });
        let route = event("request/context", 0, &json!({ "provider": "acme", "model": "models/big" }));
        let events = turns.iter().zip(1..).flat_map(|(turn, number)| turn.events(number));
        let lines: Vec<_> = [header, route].into_iter().chain(events).map(|line| line.to_string() + "\n").collect();
        self.write(&format!("sessions/--work--/{id}/session.v4.jsonl"), lines.concat())
    }

    /// Writes one failure and the turn's end to history.
    pub(crate) fn record(&self, session: &str, turn: u32, second: u64, cause: Cause, outcome: Outcome) {
        let place = Place {
            at_ms: EPOCH_MS + second * 1000,
            session: session.into(),
            conversation: session.into(),
            turn,
            provider: "acme".into(),
            model: "models/big".into(),
        };
        let mut verdict = explain(cause);
        verdict.fix.en = "Edit /home/ada/.dsh/settings.yaml.".into();
        let attempt = Attempt { place: place.clone(), attempt: 1, verdict: Some(verdict), ..Attempt::default() };
        let records =
            [Record::Attempt(attempt.into()), Record::Turn(TroubledTurn { place, outcome, cause, waited_ms: 9000 })];
        History::open(&history::path_in(&self.0.path().join("medic"))).unwrap().write(&records).unwrap();
    }
}

/// A turn whose attempts and waits take a second each.
pub(crate) struct Turn<'a> {
    second: u64,
    errors: &'a [&'a str],
    is_lost: bool,
}

pub(crate) fn lost<'a>(second: u64, errors: &'a [&'a str]) -> Turn<'a> {
    Turn { second, errors, is_lost: true }
}

pub(crate) fn finished<'a>(second: u64, errors: &'a [&'a str]) -> Turn<'a> {
    Turn { second, errors, is_lost: false }
}

pub(crate) fn event(name: &str, second: u64, data: &Value) -> Value {
    json!({ "type": name, "seq": 0, "time": EPOCH_MS + second * 1000, "data": data })
}

impl Turn<'_> {
    fn events(&self, turn: u32) -> Vec<Value> {
        let mut now = self.second;
        let mut events =
            vec![event("turn/start", now, &json!({ "turn": turn })), event("step/start", now, &json!({ "step": 1 }))];
        for (message, retry) in self.errors.iter().zip(1..) {
            let failure = json!({ "message": message, "code": "UNKNOWN" });
            if self.is_lost && retry == self.errors.len() {
                events.push(event("turn/end", now + 1, &json!({ "reason": { "kind": "error", "error": failure } })));
                return events;
            }
            let plan = json!({ "retry": retry, "maxRetries": 5, "delayMs": 1000, "failure": failure });
            events.extend([event("llm/retry", now + 1, &plan), event("llm/retry-started", now + 2, &json!({}))]);
            now += 2;
        }
        let stream = json!([{ "time0": EPOCH_MS + now * 1000 + 250 }, { "chunk": { "reason": { "kind": "stop" } } }]);
        events.push(event("assistant/message", now + 1, &json!({ "stream": stream })));
        events.push(event("turn/end", now + 1, &json!({ "reason": { "kind": "completed" } })));
        events
    }
}

pub(crate) const THROTTLED: &str = r#"429: {"message":"Rate limit reached"}"#;
pub(crate) const BROKE: &str = r#"402: {"message":"Insufficient Balance"}"#;
