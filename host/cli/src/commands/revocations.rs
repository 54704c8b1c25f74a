use crate::options::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> miette::Result<Exit> {
    miette::bail!("`revocations` is not built yet")
}
