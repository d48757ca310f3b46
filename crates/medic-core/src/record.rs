//! What history keeps: no prompts, replies or credentials.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};
use ts_rs::TS;

use crate::cause::Cause;
use crate::config::settings::Route;
use crate::text;
use crate::text::Text;
use crate::verdict::Verdict;

const TEST_SESSION_PREFIX: &str = "medic-test-";

/// What a call was for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Purpose {
    /// A step of an agent's turn.
    #[default]
    Step,
    /// A summary that makes room in the context.
    Compaction,
    /// A conversation's title.
    Title,
    /// A tool call, recorded only when it times out.
    Tool,
    /// Any other plugin's request.
    Other,
}

/// The `next` line of a failure that we don't retry.
pub fn unrepeated(purpose: Purpose) -> Text {
    match purpose {
        Purpose::Step => text!("the turn ends with the reply so far", "本轮以现有的回复结束"),
        Purpose::Compaction => text!("the conversation stays uncompacted", "对话保持未压缩状态"),
        Purpose::Title => {
            text!("not retried: only the conversation's title was asked for", "不重试：这只是生成对话标题的请求")
        }
        Purpose::Tool => text!("the model is told, and the turn goes on", "已告知模型，本轮继续"),
        Purpose::Other => text!("left to the plugin that made the request", "交由发起请求的插件处理"),
    }
}

/// The id of the made-up session for one test of a route. Its attempts go to the page, and never to history.
pub fn test_session(number: u32) -> String {
    format!("{TEST_SESSION_PREFIX}{number}")
}

/// Whether an id was made by [`test_session`].
pub fn is_test_session(id: &str) -> bool {
    id.starts_with(TEST_SESSION_PREFIX)
}

/// When an attempt ended, and its session, turn and route.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    /// When it ended, in ms since the epoch.
    pub at_ms: u64,
    /// dsh's session id.
    pub session: String,
    /// The session that the user talks to: `session` itself, or the root above a subagent.
    pub conversation: String,
    /// The turn, from 1.
    pub turn: u32,
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

impl Place {
    /// Its provider and model.
    pub fn route(&self) -> Route {
        Route { provider: self.provider.clone(), model: self.model.clone() }
    }
}

/// A turn's number and end time, as dsh's log gives them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TurnMark {
    /// Its number.
    pub turn: u32,
    /// When it ended, in ms since the epoch.
    pub at_ms: u64,
}

/// The measured times of an attempt, in ms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    /// To the response's headers.
    pub headers_ms: Option<u64>,
    /// To the body's first byte.
    pub first_byte_ms: Option<u64>,
    /// To the model's first output.
    pub first_content_ms: Option<u64>,
    /// The longest time without output.
    pub longest_silence_ms: Option<u64>,
    /// To the end.
    pub total_ms: Option<u64>,
}

/// The record of one call that has ended, failed or not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// Its time, session, turn and route.
    #[serde(flatten)]
    pub place: Place,
    /// The step within the turn.
    pub step: u32,
    /// Its number within the step, from 1.
    pub attempt: u32,
    /// What it was for.
    pub purpose: Purpose,
    /// The scheme, hostname and port that it went to.
    pub origin: Option<String>,
    /// The HTTP status.
    pub status: Option<u16>,
    /// Its times.
    pub timings: Timings,
    /// Absent when it succeeded.
    pub verdict: Option<Verdict>,
    /// What was done about the failure.
    pub next: Option<Text>,
}

/// How a turn that met a failure ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    /// It went on to finish.
    Saved,
    /// It ended in an error.
    Lost,
    /// The user stopped it.
    Cancelled,
}

/// A turn in which at least one step's request failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TroubledTurn {
    /// Its end, and the route of its last failure.
    #[serde(flatten)]
    pub place: Place,
    /// How it ended.
    pub outcome: Outcome,
    /// The cause of its last failure.
    pub cause: Cause,
    /// The time it spent waiting to retry.
    pub waited_ms: u64,
}

/// One record in history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Record {
    /// A call that has ended.
    Attempt(Box<Attempt>),
    /// The end of a turn that met a failure.
    Turn(TroubledTurn),
}

impl Record {
    /// When it happened, in ms since the epoch.
    pub fn at_ms(&self) -> u64 {
        match self {
            Self::Attempt(attempt) => attempt.place.at_ms,
            Self::Turn(turn) => turn.place.at_ms,
        }
    }
}
