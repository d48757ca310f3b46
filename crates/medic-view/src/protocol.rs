//! What the browser asks, and what it is told.

use medic_core::cause::Cause;
use medic_core::config::change::{Action, Outcome, Rejection};
use medic_core::config::settings::{Problem, Route};
use medic_core::mistakes::Mistake;
use medic_core::record::TurnMark;
use medic_core::stats::Period;
use medic_core::text::Text;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::card::{Card, KeepTrying, TurnEnd};
use crate::health::Health;
use crate::notes::Note;
use crate::overview::Overview;
use crate::past_verdicts::PastVerdict;
use crate::route_test::TestResult;
use crate::rule_preview::RulePreview;
use crate::schedule::Schedule;
use crate::wait::{Notice, WaitLine};

/// A request from the browser.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PageRequest {
    /// Providers, timers and the plugin's settings.
    Overview,
    /// Mistakes in the settings.
    Mistakes,
    /// The schedule that a policy would give if it were saved.
    Schedule {
        /// The provider's id; absent for the plugin's own policy.
        provider: Option<String>,
        /// The flat policy as typed. The plugin's own may come with `maxWaitMs` and `unattended`.
        #[ts(type = "unknown")]
        policy: Value,
    },
    /// What a rule would change if it were added.
    RulePreview {
        /// The rule as typed.
        #[ts(type = "unknown")]
        rule: Value,
    },
    /// Statistics and recent verdicts.
    Health {
        /// How far back to look.
        period: Period,
    },
    /// The latest verdicts of one cause on one route.
    Verdicts {
        /// How far back to look.
        period: Period,
        /// The route.
        route: Route,
        /// The cause.
        cause: Cause,
    },
    /// The card for a failed turn.
    Card {
        /// What the session's log says of it.
        end: TurnEnd,
    },
    /// What dsh-medic changed in a turn.
    Notes {
        /// dsh's session id.
        session: String,
        /// The turn.
        end: TurnMark,
    },
    /// The cards for one run of `/why`.
    Why {
        /// dsh's session id.
        session: String,
        /// When the command ran.
        at_ms: u64,
        /// The turns in the log of a branched conversation. The host fills them in.
        #[serde(default)]
        inherited: Vec<TurnMark>,
    },
    /// What a session is waiting for.
    Wait {
        /// dsh's session id.
        session: String,
    },
    /// Ends a session's wait.
    RetryNow {
        /// dsh's session id.
        session: String,
    },
    /// Starts a conversation's next turn.
    Continue {
        /// dsh's session id.
        session: String,
        /// The message that starts it.
        message: String,
        /// Given if the turn is to wait out whatever time or a person can mend.
        keep_trying: Option<KeepTrying>,
    },
    /// The turns that were lost or began a long wait.
    Notices {
        /// The `nowMs` of the last reply.
        after_ms: Option<u64>,
        /// How far back to look if there was none.
        look_back_ms: u64,
    },
    /// A provider's models, as dsh lists them.
    Models {
        /// The provider's id.
        provider: String,
    },
    /// Sends one tiny request.
    Test {
        /// Where to.
        route: Route,
    },
    /// The result of a route's latest test.
    TestResult {
        /// The route.
        route: Route,
    },
    /// Changes a setting.
    Act {
        /// The change.
        action: Action,
    },
}

/// The answer to a [`PageRequest`].
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PageReply {
    /// Answers [`PageRequest::Overview`].
    Overview(Box<Overview>),
    /// Answers [`PageRequest::Mistakes`].
    Mistakes {
        /// Empty when all is well.
        mistakes: Vec<Mistake>,
    },
    /// Answers [`PageRequest::Schedule`].
    Schedule(Schedule),
    /// Answers [`PageRequest::RulePreview`].
    RulePreview(RulePreview),
    /// Answers [`PageRequest::Health`].
    Health(Health),
    /// Answers [`PageRequest::Verdicts`].
    Verdicts {
        /// Newest first.
        verdicts: Vec<PastVerdict>,
    },
    /// Answers [`PageRequest::Card`] and [`PageRequest::Why`].
    Cards {
        /// Newest first.
        cards: Vec<Card>,
        /// Failed attempts that no card stands for.
        left_out: usize,
    },
    /// Answers [`PageRequest::Notes`].
    Notes {
        /// Oldest first.
        notes: Vec<Note>,
    },
    /// Answers [`PageRequest::Wait`] and [`PageRequest::RetryNow`].
    Wait {
        /// Absent when the session isn't waiting.
        line: Option<Box<WaitLine>>,
        /// A wait may begin. A compaction or a subagent can work while the session has no turn.
        is_busy: bool,
    },
    /// Answers [`PageRequest::Continue`].
    Continued {
        /// False if the conversation still needs the message that starts its turn.
        is_running: bool,
    },
    /// Answers [`PageRequest::Notices`].
    Notices {
        /// Oldest first.
        notices: Vec<Notice>,
        /// The host's clock.
        now_ms: u64,
    },
    /// Answers [`PageRequest::Models`].
    Models {
        /// Their ids.
        models: Vec<String>,
    },
    /// Answers [`PageRequest::Test`] and [`PageRequest::TestResult`].
    TestResult(Box<TestResult>),
    /// The action was carried out.
    Done {
        /// What was done.
        message: Text,
    },
    /// The input was not accepted.
    Invalid {
        /// What is wrong with each field.
        problems: Vec<Problem>,
    },
    /// Someone else changed the same setting.
    Conflict {
        /// What changed.
        message: Text,
    },
    /// The request can't be met.
    Refused {
        /// Why.
        message: Text,
    },
}

impl From<Outcome> for PageReply {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Ok(message) => Self::Done { message },
            Err(Rejection::Invalid(problems)) => Self::Invalid { problems },
            Err(Rejection::Conflict(message)) => Self::Conflict { message },
            Err(Rejection::Refused(message)) => Self::Refused { message },
        }
    }
}
