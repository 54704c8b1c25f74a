//! What every command shares: its common flags, its output and its exit codes.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use miette::IntoDiagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// A refusal, or a check that failed.
    Failed = 1,
    BadInput = 2,
    Drift = 3,
}

#[derive(clap::Args)]
pub struct PolicyFile {
    /// The policy file
    #[arg(id = "policy", long = "policy", value_name = "FILE", default_value = "remit.yaml", global = true)]
    pub path: PathBuf,
}

#[derive(clap::Args)]
pub struct StateDir {
    /// The folder that holds the authority's keys and database
    #[arg(id = "state", long = "state", value_name = "DIR", default_value = ".remit", global = true)]
    pub path: PathBuf,
}

#[derive(clap::Args)]
pub struct Output {
    /// The form of the result
    #[arg(id = "output", long = "output", value_name = "FORMAT", default_value = "text", global = true)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Exit {
    pub fn passed(passed: bool) -> Self {
        if passed { Self::Fine } else { Self::Failed }
    }
}

impl Output {
    /// Prints a result in the form that was asked for.
    pub fn print<T: Display>(
        &self,
        json: &impl serde::Serialize,
        text: impl FnOnce() -> T,
    ) -> miette::Result<()> {
        match self.format {
            Format::Text => print_line(text()),
            Format::Json => print_line(serde_json::to_string_pretty(json).into_diagnostic()?),
        }
    }
}

/// As `println!`, which would panic when the reader, such as `head`, has had enough.
pub fn print_line(line: impl Display) -> miette::Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.into_diagnostic(),
    }
}
