//! Measures and soaks the filter in a real Envoy, on Linux. `make bench` and `make soak` run this.

mod chart;
mod contender;
mod counters;
mod figures;
mod page;
mod peers;
mod rounds;
mod sections;
mod sink;
mod soak;
mod stage;
mod workload;

use std::process::ExitCode;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Uses the `remit` binary in its own folder.
#[derive(Parser)]
enum Command {
    Measure(sections::Options),
    Soak(soak::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Measure(options) => sections::run(&options),
        Command::Soak(options) => soak::run(&options),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
