//! Puts the YAML library's errors in an author's words.

use remit_core::policy::{Fault, nearest};
use remit_core::text::{clipped, quoted};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::outline::Place;
use super::{MAX_DEPTH, MAX_NODES};

pub fn fault(error: &Error, text: &str) -> Fault {
    let (message, help) = match error.original_error() {
        Error::SerdeUnknownField { field, expected, .. } => {
            (format!("unknown key {}", quoted(field)), Some(choices(field, expected)))
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            (format!("unknown value {}", quoted(variant)), Some(choices(variant, expected)))
        }
        Error::SerdeMissingField { field, .. } => (format!("the key `{field}` is missing"), None),
        Error::DuplicateMappingKey { key, .. } => (
            format!("the key {} is repeated", quoted(key.as_deref().unwrap_or_default())),
            Some("join the two into one".into()),
        ),
        Error::MultipleDocuments { .. } => {
            ("a second YAML document starts here".into(), Some("a file holds one; remove the `---`".into()))
        }
        Error::Unexpected { expected: "sequence start", .. } => {
            ("expected a list".into(), Some("write even one entry in brackets, as in `[name]`".into()))
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            ("expected a block of `key: value` lines".into(), None)
        }
        Error::Unexpected { expected: "string scalar", .. } => {
            ("expected text".into(), Some("put text that holds `: ` or brackets in quotes".into()))
        }
        Error::InvalidScalar { ty, .. } => (format!("expected {}", scalar_kind(ty)), None),
        Error::UnknownAnchor { .. } => {
            ("YAML reads a leading `*` as an alias, and there is no such anchor".into(), Some(QUOTE.into()))
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => (too_deep(), None),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            (format!("is too large: with its aliases written out, it may hold {MAX_NODES} values"), None)
        }
        other => {
            let message = clipped(&UserMessageFormatter.format_message(other));
            if message.contains("recursion limit") {
                return Fault::new("", too_deep());
            }
            let help = [("tab", "indent with spaces"), ("alias", QUOTE)]
                .into_iter()
                .find(|(cause, _)| message.split_whitespace().any(|word| word.starts_with(cause)));
            (message, help.map(|(_, help)| help.into()))
        }
    };
    let line =
        place(error).and_then(|place| text.lines().nth(place.line.checked_sub(1)?)).unwrap_or_default();
    let odd_space = line.chars().find(|character| character.is_whitespace() && !character.is_ascii());
    let retype = |space| {
        format!("this line has U+{:04X}, which only looks like a space; type it again", u32::from(space))
    };
    Fault { path: String::new(), message, help: odd_space.map(retype).or(help) }
}

pub fn place(error: &Error) -> Option<Place> {
    let location = error.location()?;
    let span = location.span();
    Some(Place {
        line: location.line() as usize,
        column: location.column() as usize,
        offset: span.byte_offset()? as usize,
        chars: span.len() as usize,
    })
}

const QUOTE: &str = "put a pattern that starts with `*` in quotes";

fn too_deep() -> String {
    format!("is nested more than {MAX_DEPTH} levels deep")
}

fn choices(typed: &str, known: &[&str]) -> String {
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected one of: {}", known.join(", ")),
    }
}

fn scalar_kind(rust_type: &str) -> &str {
    match rust_type {
        "boolean" | "bool" => "`true` or `false`",
        "u8" | "u16" | "u32" | "u64" => "a whole number that is not negative or too large, with no unit",
        "i8" | "i16" | "i32" | "i64" => "a whole number, with no unit",
        "f32" | "f64" | "floating point" => "a number, with no unit or `%`",
        other => other,
    }
}
