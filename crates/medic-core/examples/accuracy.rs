//! Scores the provider rules on a file of labelled failures.
//!
//! `cargo run -p medic-core --example accuracy -- FILE`
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "a command-line report")]

#[path = "../tests/provider/corpus.rs"]
mod corpus;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use corpus::LabelledCase;
use medic_core::cause::Retry;
use medic_core::diagnose::provider::RuleMatch;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path] = arguments.as_slice() else {
        eprintln!("usage: accuracy FILE\nFILE has one labelled failure a line; see docs/contributing.md");
        return ExitCode::from(2);
    };
    match read(Path::new(path)) {
        Ok(cases) => {
            report(&cases);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{}: {error}", path.display());
            ExitCode::FAILURE
        }
    }
}

fn read(path: &Path) -> Result<Vec<LabelledCase>, String> {
    let cases = corpus::parse(&std::fs::read_to_string(path).map_err(|error| error.to_string())?)?;
    if cases.is_empty() { Err("no cases".into()) } else { Ok(cases) }
}

fn report(cases: &[LabelledCase]) {
    let runs = cases.iter().map(|case| {
        let start = Instant::now();
        (case.diagnose(), start.elapsed())
    });
    let (matches, mut times): (Vec<_>, Vec<_>) = runs.unzip();
    let results = || cases.iter().zip(&matches);
    let count =
        |holds: fn(&LabelledCase, &RuleMatch) -> bool| results().filter(|(case, found)| holds(case, found)).count();
    let print_share = |name: &str, right: usize| {
        let permille = right * 1000 / cases.len();
        println!("{name:<10} {right}/{} ({}.{}%)", cases.len(), permille / 10, permille % 10);
    };
    print_share("causes", count(|case, found| case.cause == found.cause));
    print_share("decisions", count(|case, found| case.retry == found.retry));
    print_share("waits", count(|case, found| case.wait_ms == found.wait_ms));
    let hopeless = count(|case, found| case.retry != Retry::No && found.retry == Retry::No);
    println!("recoverable cases called hopeless: {hopeless}");

    let first = times[0];
    times.sort();
    println!("time: first case {first:.0?}, median {:.0?}", times[times.len() / 2]);
    for miss in results().filter_map(|(case, found)| case.miss(found)) {
        println!("miss {miss}");
    }
}
