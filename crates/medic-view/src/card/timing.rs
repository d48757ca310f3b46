//! The bars on a card that show what each attempt spent its time on.

use medic_core::cause::{Cause, Layer};
use medic_core::evidence::{Phase, PhaseKind};
use medic_core::record::Attempt;
use medic_core::text;
use medic_core::text::Text;
use serde::Serialize;
use ts_rs::TS;

/// An earlier attempt that is shorter than this gets no bar, because such bars all look the same.
const WORTH_COMPARING_MS: u64 = 1000;

/// One part of a bar.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Segment {
    /// Its kind and length.
    #[serde(flatten)]
    pub phase: Phase,
    /// The same in words.
    pub label: Text,
}

/// One attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct TimingBar {
    /// Its number within its step.
    pub attempt: u32,
    /// In order.
    pub segments: Vec<Segment>,
    /// Its length.
    pub total: Text,
    /// The timer that ended it, if one did.
    pub timer: Option<Text>,
}

fn segment(phase: Phase) -> Segment {
    let name = match phase.kind {
        PhaseKind::Connect => text!("Connect", "连接"),
        PhaseKind::FirstByte => text!("First byte", "等待首字节"),
        PhaseKind::Output => text!("Output", "输出"),
        PhaseKind::Silence => text!("Silence", "静默"),
    };
    Segment { phase, label: text!("{name} {time}", "{name} {time}", name = name, time = Text::duration(phase.ms)) }
}

fn bar(attempt: &Attempt) -> Option<TimingBar> {
    let verdict = attempt.verdict.as_ref()?;
    if verdict.phases.is_empty() {
        return None;
    }
    let is_timer = verdict.cause.layer() == Layer::Timers || verdict.cause == Cause::Stalled;
    Some(TimingBar {
        attempt: attempt.attempt,
        segments: verdict.phases.iter().copied().map(segment).collect(),
        total: Text::duration(attempt.timings.total_ms?),
        timer: is_timer.then(|| verdict.cause.title()),
    })
}

/// The bars of an attempt and of earlier ones that failed in the same way, oldest first. `earlier` is newest first.
pub(super) fn timing_bars(latest: &Attempt, earlier: &[Attempt]) -> Vec<TimingBar> {
    let long = earlier.iter().rev().filter(|attempt| attempt.timings.total_ms >= Some(WORTH_COMPARING_MS));
    long.chain([latest]).filter_map(bar).collect()
}
