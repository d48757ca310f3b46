//! Follows a session's events, and keeps its calls, turns and title.
//!
//! dsh logs one failure up to twice: as the call's last chunk, and then in `llm/retry` or `turn/end`.

use std::collections::HashMap;
use std::sync::Arc;

use medic_core::evidence::Failure;
use medic_core::record::Outcome;
use medic_core::turn_state::TurnState;

use super::event::{Event, Finish, Kind};
use super::{AfterFailure, Call, Error, Fault, Header, Log, Target, TurnEnd, TurnSummary};

/// Far more than a model asks for in one step.
const MAX_OPEN_TOOLS: usize = 1000;

#[derive(Default)]
struct Turn {
    number: u32,
    step: u32,
    attempts: u32,
    /// Indexes in `calls`: the last request that failed or reached the output cap, and a failed one that no retry has answered.
    last_failure: Option<usize>,
    unanswered: Option<usize>,
    waiting_since_ms: Option<u64>,
    waited_ms: u64,
}

#[derive(Default)]
pub(super) struct Timeline {
    header: Header,
    calls: Vec<Call>,
    turns: Vec<TurnEnd>,
    all_turns: Vec<TurnSummary>,
    title: Option<String>,
    selected_preset: bool,
    text_bytes: usize,
    target: Arc<Target>,
    turn: Turn,
    call_began_ms: Option<u64>,
    /// When the running call's output began, and when it last came.
    content_ms: Option<(u64, u64)>,
    tools: HashMap<String, String>,
    passed_inherited: bool,
}

impl Timeline {
    pub(super) fn new(header: Header) -> Self {
        Self { passed_inherited: !header.is_seeded && header.seed_length == 0, header, ..Self::default() }
    }

    pub(super) fn kept_bytes(&self) -> usize {
        self.text_bytes
            + self.calls.len() * size_of::<Call>()
            + size_of_val(&*self.turns)
            + size_of_val(&*self.all_turns)
    }

    pub(super) fn finish(mut self, flaw: Option<Error>) -> Log {
        if !self.passed_inherited {
            self.drop_inherited();
        }
        let has_preset = self.selected_preset || self.header.agent_preset.is_some();
        let Self { header, calls, turns, all_turns, title, .. } = self;
        Log { header, calls, turns, all_turns, title, has_preset, flaw }
    }

    pub(super) fn add(&mut self, Event { seq, at_ms, kind }: Event) {
        if !self.passed_inherited && !self.header.is_seeded && seq >= self.header.seed_length {
            self.drop_inherited();
        }
        match kind {
            Kind::TurnStart(number) => {
                self.update_open_turn(None, TurnState::Interrupted);
                self.turn = Turn { number, ..Turn::default() };
                self.all_turns.push(TurnSummary { number, at_ms, state: TurnState::Open, waited_ms: 0 });
            }
            Kind::StepStart(step) => {
                (self.turn.step, self.turn.attempts, self.turn.unanswered) = (step, 0, None);
                self.tools.clear();
                self.begin_call(at_ms);
            }
            Kind::Request(target) => self.aim(target, at_ms),
            Kind::Route(target) => self.aim(Target { max_tokens: self.target.max_tokens, ..target }, at_ms),
            Kind::Content(until_ms) => {
                self.content_ms = Some((self.content_ms.map_or(at_ms, |(first_ms, _)| first_ms), until_ms));
            }
            Kind::Finish(content_ms, finish) => {
                self.content_ms = content_ms.or(self.content_ms);
                self.end_call(at_ms, finish);
            }
            Kind::Wait(retry) => {
                if let Some((failure, after_failure)) = retry {
                    self.answer(at_ms, failure, after_failure);
                }
                self.end_wait(at_ms);
                self.turn.waiting_since_ms = Some(at_ms);
            }
            Kind::WaitOver => {
                self.end_wait(at_ms);
                self.begin_call(at_ms);
            }
            Kind::ToolCall { id, tool } if self.tools.len() < MAX_OPEN_TOOLS => drop(self.tools.insert(id, tool)),
            Kind::ToolTimeout { id, limit_ms, shell_only } => {
                // Pruning logs a result again, and by then its call is no longer open.
                let tool = self.tools.remove(&id).filter(|tool| !shell_only || matches!(&**tool, "bash" | "pwsh"));
                if let Some(tool) = tool {
                    self.keep_hidden(at_ms, Fault::ToolTimeout { tool, limit_ms });
                }
            }
            Kind::CompactionEnd(error) => {
                if let Some(error) = error {
                    self.keep_hidden(at_ms, Fault::Compaction(error));
                }
                self.begin_call(at_ms);
            }
            Kind::TurnEnd(state, failure) => self.end_turn(at_ms, state, failure),
            Kind::Title(title) => self.title = Some(title),
            Kind::PresetSelected => self.selected_preset = true,
            Kind::InheritedEnd => self.drop_inherited(),
            Kind::ToolCall { .. } | Kind::Other => {}
        }
        self.update_open_turn(Some(at_ms), TurnState::Open);
    }

    fn update_open_turn(&mut self, at_ms: Option<u64>, state: TurnState) {
        if let Some(open) = self.all_turns.last_mut().filter(|turn| turn.state == TurnState::Open) {
            *open = TurnSummary { at_ms: at_ms.unwrap_or(open.at_ms), state, waited_ms: self.turn.waited_ms, ..*open };
        }
    }

    /// A fork starts with a copy of its parent's events. Their route still holds, but their calls are the parent's.
    fn drop_inherited(&mut self) {
        self.calls.clear();
        self.turns.clear();
        self.all_turns.clear();
        self.turn = Turn { number: self.turn.number, ..Turn::default() };
        (self.text_bytes, self.passed_inherited) = (0, true);
    }

    fn aim(&mut self, target: Target, at_ms: u64) {
        if *self.target != target {
            self.text_bytes += size_of::<Target>() + target.provider.len() + target.model.len();
            self.target = Arc::new(target);
        }
        self.begin_call(at_ms);
    }

    fn begin_call(&mut self, at_ms: u64) {
        (self.call_began_ms, self.content_ms) = (Some(at_ms), None);
    }

    fn end_call(&mut self, at_ms: u64, finish: Finish) {
        let (began_ms, content_ms) = (self.call_began_ms.take(), self.content_ms.take());
        self.turn.unanswered = None;
        let fault = match finish {
            Finish::Cancelled => return,
            Finish::Done => None,
            Finish::MaxTokens => {
                self.turn.last_failure = Some(self.calls.len());
                Some(Fault::MaxTokens)
            }
            Finish::Failed(failure) => {
                self.turn.last_failure = Some(self.calls.len());
                self.turn.unanswered = self.turn.last_failure;
                Some(Fault::Request(failure))
            }
        };
        self.turn.attempts = self.turn.attempts.saturating_add(1);
        let since_start = |ms: u64| ms.checked_sub(began_ms?);
        let last_output_ms = content_ms.map(|(_, last_ms)| last_ms).or(began_ms);
        self.keep(Call {
            attempt: self.turn.attempts,
            first_content_ms: content_ms.and_then(|(first_ms, _)| since_start(first_ms)),
            total_ms: since_start(at_ms),
            last_silence_ms: last_output_ms.map_or(0, |ms| at_ms.saturating_sub(ms)),
            ..self.call(at_ms, fault)
        });
    }

    /// Notes what followed a failure. One that was thrown, and so left no chunk, is first seen here.
    fn answer(&mut self, at_ms: u64, failure: Failure, after_failure: AfterFailure) {
        if self.turn.unanswered.is_none() {
            self.end_call(at_ms, Finish::Failed(failure));
        }
        if let Some(index) = self.turn.unanswered.take() {
            self.calls[index].after_failure = Some(after_failure);
        }
    }

    fn end_wait(&mut self, at_ms: u64) {
        let waited_ms = self.turn.waiting_since_ms.take().map_or(0, |since_ms| at_ms.saturating_sub(since_ms));
        self.turn.waited_ms = self.turn.waited_ms.saturating_add(waited_ms);
    }

    fn end_turn(&mut self, at_ms: u64, state: TurnState, failure: Option<Failure>) {
        self.end_wait(at_ms);
        self.update_open_turn(Some(at_ms), state);
        let outcome = match state {
            TurnState::Finished => Outcome::Saved,
            TurnState::Lost | TurnState::CutOff => Outcome::Lost,
            TurnState::Stopped | TurnState::Interrupted | TurnState::Open => Outcome::Cancelled,
        };
        if let Some(failure) = failure {
            self.answer(at_ms, failure, AfterFailure::TurnFailed);
        }
        if let Some(last_failure) = self.turn.last_failure.take() {
            self.turns.push(TurnEnd { at_ms, outcome, waited_ms: self.turn.waited_ms, last_failure });
        }
        self.call_began_ms = None;
    }

    fn call(&self, at_ms: u64, fault: Option<Fault>) -> Call {
        let Turn { number: turn, step, .. } = self.turn;
        Call { at_ms, turn, step, attempt: 1, target: Arc::clone(&self.target), fault, ..Call::default() }
    }

    fn keep_hidden(&mut self, at_ms: u64, fault: Fault) {
        self.keep(self.call(at_ms, Some(fault)));
    }

    fn keep(&mut self, call: Call) {
        self.text_bytes += match &call.fault {
            Some(Fault::Request(failure)) => failure.message.len() + failure.code.len(),
            Some(Fault::Compaction(text) | Fault::ToolTimeout { tool: text, .. }) => text.len(),
            Some(Fault::MaxTokens) | None => 0,
        };
        self.calls.push(call);
    }
}
