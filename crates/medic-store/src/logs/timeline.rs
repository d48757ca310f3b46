//! Builds a [`Log`] from a session's events, in their order.
//!
//! dsh logs one failure up to twice: as the call's last chunk, and then in `llm/retry` or `turn/end`.

use std::collections::HashMap;
use std::sync::Arc;

use medic_core::evidence::Failure;
use medic_core::record::Outcome;
use medic_core::turn_state::TurnState;

use super::error::Error;
use super::event::{Event, Finish, Kind};
use super::header::Header;
use super::limits::safe_name;
use super::log::{AfterFailure, Fault, Log, LoggedAttempt, RequestConfig, TroubledTurnEnd, TurnSummary};

/// Far more than a model asks for in one step.
const MAX_OPEN_TOOLS: usize = 1000;

#[derive(Default)]
struct Turn {
    number: u32,
    step: u32,
    attempts_in_step: u32,
    /// The index of the last attempt that failed or reached the output cap.
    last_failure: Option<usize>,
    /// The index of a failed attempt, until the log says what followed it.
    pending_failure: Option<usize>,
    waiting_since_ms: Option<u64>,
    waited_ms: u64,
}

#[derive(Default)]
pub(super) struct Timeline {
    header: Header,
    attempts: Vec<LoggedAttempt>,
    troubled_turns: Vec<TroubledTurnEnd>,
    turns: Vec<TurnSummary>,
    title: Option<String>,
    selected_preset: bool,
    text_bytes: usize,
    config: Arc<RequestConfig>,
    turn: Turn,
    call_began_ms: Option<u64>,
    /// When the running call's output began, and when it last came.
    content_ms: Option<(u64, u64)>,
    /// The names of the tools that this step has called, by the id of the tool call.
    tools: HashMap<String, String>,
    /// The events that a fork copied from its parent are over.
    is_past_inherited: bool,
}

impl Timeline {
    pub(super) fn new(header: Header) -> Self {
        Self { is_past_inherited: !header.is_seeded && header.seed_length == 0, header, ..Self::default() }
    }

    pub(super) fn kept_bytes(&self) -> usize {
        self.text_bytes
            + self.attempts.len() * size_of::<LoggedAttempt>()
            + size_of_val(&*self.troubled_turns)
            + size_of_val(&*self.turns)
    }

    pub(super) fn finish(mut self, read_error: Option<Error>) -> Log {
        if !self.is_past_inherited {
            self.drop_inherited();
        }
        let has_preset = self.selected_preset || self.header.agent_preset.is_some();
        let Self { header, attempts, troubled_turns, turns, title, .. } = self;
        Log { header, attempts, troubled_turns, turns, title, has_preset, read_error }
    }

    pub(super) fn add(&mut self, Event { seq, at_ms, kind }: Event) {
        if !self.is_past_inherited && !self.header.is_seeded && seq >= self.header.seed_length {
            self.drop_inherited();
        }
        match kind {
            Kind::TurnStart(number) => {
                self.update_open_turn(None, TurnState::Interrupted);
                self.turn = Turn { number, ..Turn::default() };
                self.turns.push(TurnSummary { number, at_ms, state: TurnState::Open, waited_ms: 0 });
            }
            Kind::StepStart(step) => {
                (self.turn.step, self.turn.attempts_in_step, self.turn.pending_failure) = (step, 0, None);
                self.tools.clear();
                self.begin_call(at_ms);
            }
            Kind::RequestConfig(config) => self.set_config(config, at_ms),
            Kind::Route(config) => {
                self.set_config(RequestConfig { max_tokens: self.config.max_tokens, ..config }, at_ms);
            }
            Kind::Content(until_ms) => {
                self.content_ms = Some((self.content_ms.map_or(at_ms, |(first_ms, _)| first_ms), until_ms));
            }
            Kind::Finish(content_ms, finish) => {
                self.content_ms = content_ms.or(self.content_ms);
                self.end_call(at_ms, finish);
            }
            Kind::Wait(retry) => {
                if let Some((failure, after_failure)) = retry {
                    self.set_after_failure(at_ms, failure, after_failure);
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
                // dsh logs a result again when it prunes it. We have removed the tool call by then, so it counts once.
                if let Some(tool) = self.tools.remove(&id)
                    && (!shell_only || matches!(&*tool, "bash" | "pwsh"))
                {
                    self.keep_fault(at_ms, Fault::ToolTimeout { tool: safe_name(&tool), limit_ms });
                }
            }
            Kind::CompactionEnd(error) => {
                if let Some(error) = error {
                    self.keep_fault(at_ms, Fault::Compaction(error));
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
        if let Some(open) = self.turns.last_mut()
            && open.state == TurnState::Open
        {
            *open = TurnSummary { at_ms: at_ms.unwrap_or(open.at_ms), state, waited_ms: self.turn.waited_ms, ..*open };
        }
    }

    /// A fork starts with a copy of its parent's events. We keep the route from them, but the attempts count
    /// for the parent.
    fn drop_inherited(&mut self) {
        self.attempts.clear();
        self.troubled_turns.clear();
        self.turns.clear();
        self.turn = Turn { number: self.turn.number, ..Turn::default() };
        (self.text_bytes, self.is_past_inherited) = (0, true);
    }

    fn set_config(&mut self, config: RequestConfig, at_ms: u64) {
        if *self.config != config {
            self.text_bytes += size_of::<RequestConfig>() + config.provider.len() + config.model.len();
            self.config = Arc::new(config);
        }
        self.begin_call(at_ms);
    }

    fn begin_call(&mut self, at_ms: u64) {
        (self.call_began_ms, self.content_ms) = (Some(at_ms), None);
    }

    fn end_call(&mut self, at_ms: u64, finish: Finish) {
        let (began_ms, content_ms) = (self.call_began_ms.take(), self.content_ms.take());
        self.turn.pending_failure = None;
        let fault = match finish {
            Finish::Cancelled => return,
            Finish::Done => None,
            Finish::MaxTokens => {
                self.turn.last_failure = Some(self.attempts.len());
                Some(Fault::MaxTokens)
            }
            Finish::Failed(failure) => {
                self.turn.last_failure = Some(self.attempts.len());
                self.turn.pending_failure = self.turn.last_failure;
                Some(Fault::Request(failure))
            }
        };
        self.turn.attempts_in_step = self.turn.attempts_in_step.saturating_add(1);
        let since_start = |ms: u64| ms.checked_sub(began_ms?);
        let last_output_ms = content_ms.map(|(_, last_ms)| last_ms).or(began_ms);
        self.keep(LoggedAttempt {
            attempt: self.turn.attempts_in_step,
            first_content_ms: content_ms.and_then(|(first_ms, _)| since_start(first_ms)),
            total_ms: since_start(at_ms),
            last_silence_ms: last_output_ms.map_or(0, |ms| at_ms.saturating_sub(ms)),
            ..self.new_attempt(at_ms, fault)
        });
    }

    /// Records what followed a failure.
    /// If the adapter threw the error, dsh logged no finish chunk, so the call ends here.
    fn set_after_failure(&mut self, at_ms: u64, failure: Failure, after_failure: AfterFailure) {
        if self.turn.pending_failure.is_none() {
            self.end_call(at_ms, Finish::Failed(failure));
        }
        if let Some(index) = self.turn.pending_failure.take() {
            self.attempts[index].after_failure = Some(after_failure);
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
            self.set_after_failure(at_ms, failure, AfterFailure::TurnFailed);
        }
        if let Some(last_failure) = self.turn.last_failure.take() {
            self.troubled_turns.push(TroubledTurnEnd { at_ms, outcome, waited_ms: self.turn.waited_ms, last_failure });
        }
        self.call_began_ms = None;
    }

    fn new_attempt(&self, at_ms: u64, fault: Option<Fault>) -> LoggedAttempt {
        let Turn { number: turn, step, .. } = self.turn;
        LoggedAttempt {
            at_ms,
            turn,
            step,
            attempt: 1,
            config: Arc::clone(&self.config),
            fault,
            ..LoggedAttempt::default()
        }
    }

    fn keep_fault(&mut self, at_ms: u64, fault: Fault) {
        self.keep(self.new_attempt(at_ms, Some(fault)));
    }

    fn keep(&mut self, attempt: LoggedAttempt) {
        self.text_bytes += match &attempt.fault {
            Some(Fault::Request(failure)) => failure.message.len() + failure.code.len(),
            Some(Fault::Compaction(text) | Fault::ToolTimeout { tool: text, .. }) => text.len(),
            Some(Fault::MaxTokens) | None => 0,
        };
        self.attempts.push(attempt);
    }
}
