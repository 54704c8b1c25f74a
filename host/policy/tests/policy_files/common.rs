use std::path::{Path, PathBuf};

use miette::{GraphicalReportHandler, GraphicalTheme};
use remit_policy::yaml::Source;
use remit_policy::{LoadError, Loaded};

/// Holds `a.pub.pem`, `b.pub.pem` and `a.jwks.json`, which has the key of `a.pub.pem`.
pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

pub fn try_load(text: &str) -> Result<Loaded, LoadError> {
    remit_policy::compile(Source::new("remit.yaml", text)?, &fixtures())
}

pub fn load(text: &str) -> Loaded {
    try_load(text).unwrap_or_else(|error| panic!("{text}\n{}", shown(&error)))
}

/// What a terminal would show.
pub fn shown(error: &LoadError) -> String {
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::none()).with_width(400);
    handler.render_report(&mut text, error).unwrap();
    text
}

#[track_caller]
pub fn assert_refused(text: &str, parts: &[&str]) {
    let shown = shown(&try_load(text).expect_err(text));
    for part in parts {
        assert!(shown.contains(part), "{part:?} is missing from:\n{shown}");
    }
}
