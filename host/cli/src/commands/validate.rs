use std::path::PathBuf;

use remit_core::text::quoted;
use remit_policy::{Earlier, Finding, LoadError};
use serde::Serialize;

use crate::options::{Exit, Format, Output, PolicyFile, print_line};

/// Check a policy, and list what it loosens
///
/// Exits 2 if the policy has a fault and 1 if it loosens anything. Warnings leave the exit code at 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  remit validate\n  remit validate --against old.yaml\n  \
    remit validate --against-git origin/main --output json")]
pub struct Args {
    /// Compare with this earlier policy
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Compare with the policy and its key files as git has them at this revision
    #[arg(long, value_name = "REVISION", conflicts_with = "against")]
    against_git: Option<String>,
    /// Print the JSON Schema of policy files instead
    #[arg(long, conflicts_with_all = ["against", "against_git"])]
    schema: bool,
    #[command(flatten)]
    policy: PolicyFile,
    #[command(flatten)]
    output: Output,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    valid: bool,
    version: Option<String>,
    errors: Vec<Finding>,
    warnings: Vec<Finding>,
    loosenings: Vec<Finding>,
    keys_not_compared: Vec<String>,
}

pub fn run(args: Args) -> miette::Result<Exit> {
    if args.schema {
        print_line(remit_policy::schema().trim_end())?;
        return Ok(Exit::Fine);
    }
    let outcome = match args.examine() {
        Ok(outcome) => outcome,
        Err(error) if args.output.format == Format::Text => return Err(error.into()),
        Err(error) => Outcome { errors: error.findings().cloned().collect(), ..Outcome::default() },
    };
    args.output.print(&outcome, || {
        outcome.warn();
        args.summary(&outcome)
    })?;
    Ok(if outcome.valid { Exit::passed(outcome.loosenings.is_empty()) } else { Exit::BadInput })
}

impl Args {
    fn examine(&self) -> Result<Outcome, LoadError> {
        let loaded = remit_policy::load(&self.policy.path)?;
        crate::plugins::check(&loaded)?;
        let earlier = match (&self.against, &self.against_git) {
            (Some(file), _) => Some(Earlier::from_file(file, &loaded)?),
            (_, Some(revision)) => Some(Earlier::from_git(revision, &self.policy.path)?),
            (None, None) => None,
        };
        Ok(Outcome {
            valid: true,
            version: Some(loaded.policy.version().into()),
            errors: Vec::new(),
            warnings: loaded.warnings(),
            loosenings: loaded.loosenings(earlier.as_ref().map(|earlier| &*earlier.loaded.policy)),
            keys_not_compared: earlier.into_iter().flat_map(|earlier| earlier.shared_key_files).collect(),
        })
    }

    fn summary(&self, outcome: &Outcome) -> String {
        let file = remit_core::text::escaped(&self.policy.path.to_string_lossy());
        let lines: String =
            outcome.loosenings.iter().map(|finding| line("loosening", finding) + "\n").collect();
        let verdict = match outcome.loosenings.len() {
            0 if self.against.is_some() || self.against_git.is_some() => {
                "is valid and loosens nothing".into()
            }
            0 => "is valid".into(),
            1 => "has 1 loosening".into(),
            count => format!("has {count} loosenings"),
        };
        format!("{lines}{file} {verdict} (version {})", outcome.version.as_deref().unwrap_or_default())
    }
}

impl Outcome {
    fn warn(&self) {
        for warning in &self.warnings {
            eprintln!("{}", line("warning", warning));
        }
        for file in &self.keys_not_compared {
            let help = "`--against-git REVISION` compares key files too";
            eprintln!("note: both policies were read with today's {}\n  help: {help}", quoted(file));
        }
    }
}

fn line(kind: &str, finding: &Finding) -> String {
    let help = finding.help.as_ref().map(|help| format!("\n  help: {help}")).unwrap_or_default();
    format!("{kind}: {finding}{help}")
}
