use remit_conformance::Suite;

use crate::options::Exit;
use crate::runner::Runner;

/// Run the built-in conformance suite
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  remit conformance\n  remit conformance --engine envoy --filter T7")]
pub struct Args {
    #[command(flatten)]
    runner: Runner,
}

pub fn run(args: Args) -> miette::Result<Exit> {
    args.runner.run(Suite::built_in(args.runner.keys())?, false)
}
