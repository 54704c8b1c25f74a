//! Writes results so that nothing from a card can act on a terminal or a YAML reader (A6).

use std::io::{ErrorKind, Write};

use miette::{IntoDiagnostic, Result};
use remit_core::text::escaped;

#[derive(clap::Args)]
pub struct Output {
    /// The form of the result
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Output {
    pub fn print(&self, json: &impl serde::Serialize, lines: impl FnOnce() -> Vec<String>) -> Result<()> {
        let text: String = match self.output {
            Format::Text => lines().iter().map(|line| escaped(line) + "\n").collect(),
            Format::Json => (serde_json::to_string_pretty(json).into_diagnostic()?.lines())
                .map(|line| with_escapes(line, json_escape) + "\n")
                .collect(),
        };
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.into_diagnostic(),
        }
    }
}

pub fn diagnose(lines: &[String]) {
    for line in lines {
        eprintln!("{}", escaped(line));
    }
}

/// A scalar that every YAML reader takes for this string.
pub fn yaml(text: &str) -> String {
    const WORDS: [&str; 12] =
        ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"];
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "._-/:".contains(character))
        && !text.ends_with(':')
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return text.into();
    }
    let quoted = serde_json::Value::from(text).to_string();
    with_escapes(&quoted, |character| format!("\\U{:08x}", u32::from(character)))
}

fn json_escape(character: char) -> String {
    character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn with_escapes(text: &str, escape: fn(char) -> String) -> String {
    let shown = |character: char| {
        let plain = character.to_string();
        let is_printable = escaped(&plain) == plain && !matches!(character, '\u{fffe}' | '\u{ffff}');
        if is_printable { plain } else { escape(character) }
    };
    text.chars().map(shown).collect()
}
