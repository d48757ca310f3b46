//! The `dsh-medic` command.
