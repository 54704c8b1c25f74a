//! One module a command. Each has its `Args`, whose comment is the command's help, and a `run`.

mod agent;
mod audit;
mod build;
mod card;
mod check;
mod client;
mod conformance;
mod init;
mod key;
mod report;
mod revocations;
mod revoke;
mod serve;
mod test;
mod token;
mod validate;

use crate::options::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    Validate(validate::Args),
    Build(build::Args),
    Check(check::Args),
    Test(test::Args),
    Conformance(conformance::Args),
    Report(report::Args),
    Card(card::Args),
    Token(token::Args),
    Serve(serve::Args),
    Agent(agent::Args),
    Client(client::Args),
    Revoke(revoke::Args),
    Revocations(revocations::Args),
    Audit(audit::Args),
    Key(key::Args),
}

impl Command {
    pub fn run(self) -> miette::Result<Exit> {
        match self {
            Self::Init(args) => init::run(args),
            Self::Validate(args) => validate::run(args),
            Self::Build(args) => build::run(args),
            Self::Check(args) => check::run(args),
            Self::Test(args) => test::run(args),
            Self::Conformance(args) => conformance::run(args),
            Self::Report(args) => report::run(args),
            Self::Card(args) => card::run(args),
            Self::Token(args) => token::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Agent(args) => agent::run(args),
            Self::Client(args) => client::run(args),
            Self::Revoke(args) => revoke::run(args),
            Self::Revocations(args) => revocations::run(args),
            Self::Audit(args) => audit::run(args),
            Self::Key(args) => key::run(args),
        }
    }
}
