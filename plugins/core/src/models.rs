//! Lists of model aliases and patterns (D4).

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::pattern::matches_model;

/// The models that one list admits, with its aliases written out.
#[derive(Clone, Debug, Default)]
pub struct ModelSet {
    exact: HashSet<String>,
    patterns: Vec<String>,
}

impl ModelSet {
    pub fn new(entries: &[String], aliases: &BTreeMap<String, Vec<String>>) -> Self {
        let (patterns, exact): (Vec<_>, Vec<_>) = entries
            .iter()
            .flat_map(|entry| expand(entry, aliases))
            .map(str::to_owned)
            .partition(|pattern| pattern.contains('*'));
        Self { exact: exact.into_iter().collect(), patterns }
    }

    pub fn admits(&self, model: &str) -> bool {
        self.matches(model) || model_in_arn(model).is_some_and(|id| self.matches(id))
    }

    /// Whether every model that `entry` admits is certain to be admitted here too.
    pub fn covers(&self, entry: &str, aliases: &BTreeMap<String, Vec<String>>) -> bool {
        expand(entry, aliases)
            .all(|pattern| if pattern.contains('*') { self.matches(pattern) } else { self.admits(pattern) })
    }

    fn matches(&self, model: &str) -> bool {
        self.exact.contains(model) || self.patterns.iter().any(|pattern| matches_model(pattern, model))
    }
}

/// An alias stands for itself and its patterns; any other entry is a pattern.
pub fn expand<'a>(
    entry: &'a str,
    aliases: &'a BTreeMap<String, Vec<String>>,
) -> impl Iterator<Item = &'a str> {
    std::iter::once(entry).chain(aliases.get(entry).into_iter().flatten().map(String::as_str))
}

/// The model id in a Bedrock ARN of a kind that shows one.
fn model_in_arn(model: &str) -> Option<&str> {
    let mut fields = model.strip_prefix("arn:")?.splitn(5, ':');
    let (_partition, service, _region, _account) =
        (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let (kind, id) = fields.next()?.split_once('/')?;
    let is_plain = !model.contains(|character: char| character == ',' || character.is_whitespace())
        && model.matches('/').count() == 1;
    (service == "bedrock" && is_plain && matches!(kind, "foundation-model" | "inference-profile"))
        .then_some(id)
}

/// The `model:` items of an OAuth scope, if it has any (C3).
pub fn in_scope(scope: &str) -> Option<Vec<String>> {
    let models: Vec<_> =
        scope.split_whitespace().filter_map(|item| item.strip_prefix("model:")).map(str::to_owned).collect();
    (!models.is_empty()).then_some(models)
}
