//! What dsh-medic keeps on disk, and what it reads of dsh's own files.

pub mod history;
pub mod logs;
mod owner_only;
pub mod profiles;
pub mod settings_copy;
pub mod state;
pub mod stored_config;
