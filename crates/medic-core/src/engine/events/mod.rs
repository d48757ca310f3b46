//! The engine's entry points, by where an event comes from. Each passes it to the parts that it concerns.

mod call;
mod page;
mod session;
mod time;
