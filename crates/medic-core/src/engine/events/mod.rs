//! The engine's entry points, grouped by where an event comes from.

mod call;
mod page;
mod session;
mod time;
