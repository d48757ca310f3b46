//! The command, for the package's `bin`.

use napi_derive::napi;

/// Runs `dsh-medic` on the arguments after its name, and returns its exit code.
#[napi(catch_unwind)]
pub fn run_cli(args: Vec<String>) -> u8 {
    medic_cli::run(args)
}
