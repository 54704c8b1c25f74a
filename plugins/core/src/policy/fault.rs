//! What is wrong with a policy, and where.

use crate::text::quoted;

/// More would only bury the first, and suggesting names for each takes time.
const MAX_FAULTS: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {message}{}", help.as_ref().map(|help| format!("; {help}")).unwrap_or_default())]
pub struct Fault {
    /// As rules are named: `agents.actors[1].models[0]`.
    pub path: String,
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into(), help: None }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, path: impl Into<String>, message: impl Into<String>) {
        if self.0.len() < MAX_FAULTS {
            self.0.push(Fault::new(path, message));
        }
    }

    /// Reports a reference to a `kind` of thing that is not among `known`.
    pub fn unknown<'a>(
        &mut self,
        path: String,
        kind: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) {
        if self.0.len() < MAX_FAULTS {
            let help = nearest(name, known).map(|name| format!("did you mean {}?", quoted(name)));
            self.0.push(Fault { path, message: format!("there is no {kind} named {}", quoted(name)), help });
        }
    }

    pub fn into_result(self) -> Result<(), Vec<Fault>> {
        if self.0.is_empty() { Ok(()) } else { Err(self.0) }
    }
}

/// The one of `known` that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = (typed.len() / 3).clamp(1, 8);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= tolerance && name.len() <= 256)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, name)| name)
}
