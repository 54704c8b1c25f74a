//! `remit card` on its own, for CI jobs.

use std::process::ExitCode;

use clap::Parser;

/// Verifies and pins A2A AgentCards. The same as `remit card`.
#[derive(Parser)]
#[command(name = "remit-card", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: remit_card::Command,
}

const AFTER_HELP: &str = "Example:\n  remit-card verify --policy remit.yaml\n\n\
    Exit codes: 0 fine, 1 failed check, 2 bad usage or bad input.";

fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(report) => {
            eprintln!("{report:?}");
            ExitCode::from(2)
        }
    }
}
