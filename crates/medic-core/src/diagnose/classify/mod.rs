//! Finds the cause of a failed call. `order` lists the classifiers, and the first that has an answer wins.

mod dsh_error;
mod finish_reason;
mod order;
mod reply;
mod socket;
mod user_rules;

pub use finish_reason::{true_ending, unknown_finish_word};
pub(super) use order::classify;
pub(super) use socket::NOT_TLS_CODES;
pub(super) use user_rules::USER_RULE_LABEL;
