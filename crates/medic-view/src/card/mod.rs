//! Cards, which show a failure in the chat and on the settings page.

mod bug_report;
mod failure;
mod fix;
mod timing;
mod turn;

pub(crate) use failure::card;
pub use failure::{Card, KeepTrying, why_cards};
pub use fix::{FixLine, FixView};
pub use timing::{Segment, TimingBar};
pub use turn::{TurnEnd, turn_card};
