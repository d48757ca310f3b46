//! What was observed of one model call. Nothing here judges it.

pub mod body;
mod call;
mod phases;
mod wire;

pub use call::{Ending, Evidence, Failure, ReplyShape, RequestBodies};
pub use phases::{Phase, PhaseKind};
pub use wire::{Headers, SocketError, Wire};
