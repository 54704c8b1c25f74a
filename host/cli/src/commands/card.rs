use crate::options::Exit;

/// Verify and pin the AgentCards of remote agents
#[derive(clap::Args)]
#[command(after_help = "Example:\n  remit card verify --policy remit.yaml")]
pub struct Args {
    #[command(subcommand)]
    command: remit_card::Command,
}

pub fn run(args: Args) -> miette::Result<Exit> {
    args.command.run().map(Exit::passed)
}
