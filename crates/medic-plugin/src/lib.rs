//! The running plugin: the engine, joined to the real clock, history, the state file and the Web page.
//!
//! Its methods run on Node's main thread, so none of them waits for a lock. Such work comes back as a [`Task`].

mod mistakes;
mod page;
mod plugin;
mod task;
mod writer;

pub use page::router::PageAnswer;
pub use plugin::Plugin;
pub use task::{Error, Task};
