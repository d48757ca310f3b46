//! Each route's figures, and advice on what to change. The Health tab and `dsh-medic report` both show them.

mod advice;
mod figures;
mod period;
mod tally;
#[cfg(test)]
mod tests;
mod time_lost;

pub use advice::{Advice, Problem, advise};
pub use figures::{CauseFigures, Percentiles, RouteFigures};
pub use period::{Period, Slices};
pub use tally::{Sample, Tally, TurnSample};
pub use time_lost::TimeLost;
