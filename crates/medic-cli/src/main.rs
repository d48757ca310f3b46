//! The `dsh-medic` command as a plain binary.

fn main() -> std::process::ExitCode {
    medic_cli::run(std::env::args_os().skip(1)).into()
}
