//! The specification and its cases, as the binary carries them.

macro_rules! files {
    ($($name:literal),*) => {
        /// By their paths from this crate's folder.
        pub const FILES: &[(&str, &str)] = &[$(($name, include_str!(concat!("../", $name)))),*];
    };
}

files!(
    "cases/bodies.yaml",
    "cases/credentials.yaml",
    "cases/delegation.yaml",
    "cases/directory.yaml",
    "cases/egress.yaml",
    "cases/endpoints.yaml",
    "cases/mcp.yaml",
    "cases/models.yaml",
    "cases/recorded.yaml",
    "cases/runs.yaml",
    "cases/stripping.yaml",
    "cases/tools.yaml",
    "cases/verdicts.yaml",
    "cases/policies/base.yaml",
    "data/requests.jsonl"
);

const SPECIFICATION: &str = include_str!("../SPEC.md");

/// The id of each rule, which the specification writes as `- **V1**`.
pub fn rule_ids() -> impl Iterator<Item = &'static str> {
    SPECIFICATION.lines().filter_map(|line| Some(line.strip_prefix("- **")?.split_once("**")?.0))
}
