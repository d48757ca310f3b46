//! Evidence becomes a verdict.
//!
//! `classify/` finds the cause, and uses the rules in `provider/` to read a provider's error. Then `verdict_line`,
//! `evidence_line` and `fix/` each write one of the verdict's three lines. `model_call` runs these steps.

mod call;
mod classify;
mod compaction_and_tools;
mod context;
mod evidence_line;
mod fix;
mod model_call;
mod proof;
pub mod provider;
#[cfg(test)]
mod tests;
mod verdict_line;

pub use call::error_in;
pub use classify::{true_ending, unknown_finish_word};
pub use compaction_and_tools::{compaction_failed, compaction_request_failed, tool_timed_out};
pub use context::Context;
pub(crate) use fix::suggest_lower_headroom;
pub use fix::{make_permanent, snippets_for, suggest_unattended};
pub use model_call::{diagnose, explain};
pub use proof::{Proof, VerdictWithProof};
