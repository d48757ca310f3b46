//! Answers the Web page.

pub(crate) mod chat;
mod health;
pub(crate) mod router;
