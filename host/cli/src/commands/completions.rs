use clap::CommandFactory;

use crate::options::{Exit, print_line};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  remit completions bash > ~/.local/share/bash-completion/completions/remit"
)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> miette::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "remit", &mut script);
    print_line(String::from_utf8_lossy(&script).trim_end()).map(|()| Exit::Fine)
}
