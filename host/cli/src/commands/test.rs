use std::path::PathBuf;

use remit_conformance::Suite;

use crate::options::{Exit, PolicyFile};
use crate::runner::Runner;

/// Decide your cases against your policy. It needs no key and no gateway
///
/// Exits 1 if a case fails or none runs, and 2 if a file is wrong.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  remit test --coverage\n  remit test tests/egress.yaml --engine envoy --output junit"
)]
pub struct Args {
    /// Case files, or folders of them [default: tests, beside the policy]
    paths: Vec<PathBuf>,
    /// Also list the policy's rules that no case exercises
    #[arg(long)]
    coverage: bool,
    #[command(flatten)]
    policy: PolicyFile,
    #[command(flatten)]
    runner: Runner,
}

pub fn run(mut args: Args) -> miette::Result<Exit> {
    if args.paths.is_empty() {
        args.paths.extend(Some(args.policy.path.with_file_name("tests")).filter(|folder| folder.exists()));
    }
    args.runner.run(Suite::read(&args.paths, &args.policy.path, args.runner.keys())?, args.coverage)
}
