//! What a call spent its time on.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::call::Evidence;

/// What a call was doing during one phase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum PhaseKind {
    /// Until a connection was ready.
    Connect,
    /// From then until the server's first byte.
    FirstByte,
    /// From the model's first output to its last.
    Output,
    /// The response had begun, and no output came.
    Silence,
}

/// One period of time in a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Phase {
    /// What it was.
    pub kind: PhaseKind,
    /// How long it took.
    pub ms: u64,
}

impl Evidence {
    /// The call's phases in order. They add up to its length. Empty if we didn't see its request.
    pub fn phases(&self) -> Vec<Phase> {
        let (Some(wire), Some(total_ms)) = (&self.wire, self.total_ms) else { return Vec::new() };
        let last_content_ms = self.first_content_ms.map(|_| total_ms.saturating_sub(self.last_silence_ms));
        let ends = [
            (PhaseKind::Connect, wire.connected_ms),
            // After an error status no output can come, so this phase lasts until the end of the call.
            (PhaseKind::FirstByte, if wire.status < Some(300) { wire.headers_ms } else { None }),
            (PhaseKind::Silence, self.first_content_ms),
            (PhaseKind::Output, last_content_ms),
            (PhaseKind::Silence, None),
        ];
        let mut start_ms = 0;
        let phases = ends.map(|(kind, end_ms)| {
            let ms = end_ms.unwrap_or(total_ms).clamp(start_ms, total_ms) - start_ms;
            start_ms += ms;
            Phase { kind, ms }
        });
        // A single piece of output takes no time, and is still worth showing.
        phases.into_iter().filter(|it| it.ms > 0 || it.kind == PhaseKind::Output && last_content_ms.is_some()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::PhaseKind::*;
    use super::*;
    use crate::evidence::Wire;

    #[test]
    fn a_call_is_cut_into_the_phases_that_it_reached() {
        let phases = |connected_ms, headers_ms, first_content_ms| -> Vec<_> {
            let wire = Some(Wire { connected_ms, headers_ms, ..Wire::default() });
            let call =
                Evidence { wire, first_content_ms, total_ms: Some(100), last_silence_ms: 60, ..Evidence::default() };
            call.phases().into_iter().map(|it| (it.kind, it.ms)).collect()
        };
        assert_eq!(phases(None, None, None), [(Connect, 100)]);
        assert_eq!(phases(Some(5), None, None), [(Connect, 5), (FirstByte, 95)]);
        assert_eq!(phases(Some(0), Some(20), None), [(FirstByte, 20), (Silence, 80)]);
        assert_eq!(phases(Some(5), Some(20), Some(19)), [(Connect, 5), (FirstByte, 15), (Output, 20), (Silence, 60)]);
    }
}
