//! Each command as a whole process, on the files that `remit init` writes.

use std::fs;
use std::time::Instant;

use serde_json::json;

use super::Options;
use crate::Result;
use crate::figures::Spread;
use crate::page::Table;
use crate::stage::{SHORT_REPLY, Stage};
use crate::workload::SUBJECT;
use crate::workload::conversation::Api;

pub fn run(options: &Options) -> Result<()> {
    let stage = Stage::new(SHORT_REPLY)?;
    stage.remit(&["init"])?;
    let issue = ["token", "issue", "--subject", SUBJECT, "--actor", "planner"];
    fs::write(stage.path("token"), stage.remit(&issue)?)?;
    fs::write(stage.path("body.json"), Api::Anthropic.conversation(200_000, 0).to_string())?;
    let card = json!({"name": "Billing", "url": "https://billing.example/a2a", "skills": [{"id": "lookup"}]});
    fs::write(stage.path("card.json"), card.to_string())?;
    let digest = remit_core::digest(card.to_string().as_bytes());

    let case = |number| json!({"name": format!("case {number}"), "subject": SUBJECT, "chain": ["planner"], "model": "claude-haiku-4-5", "tools": [format!("tool{number}")], "expect": "allow"});
    fs::write(
        stage.path("1000-cases.yaml"),
        json!({"cases": Vec::from_iter((0..1000).map(case))}).to_string(),
    )?;

    let commands: [(&str, &[&str]); 9] = [
        ("validate", &["validate"]),
        ("build", &["build", "--out", "dist"]),
        (
            "check",
            &["check", "--token-file", "token", "--path", Api::Anthropic.path(), "--body", "body.json"],
        ),
        ("test", &["test"]),
        ("test 1000-cases.yaml", &["test", "1000-cases.yaml"]),
        ("card verify", &["card", "verify", "card.json", "--digest", &digest]),
        ("token issue", &issue),
        ("agent list", &["agent", "list"]),
        ("audit verify", &["audit", "verify"]),
    ];
    let mut table = Table::new(["Command", "Milliseconds"]);
    for (name, args) in commands.into_iter().filter(|(name, _)| options.wants(name)) {
        let time = |_| {
            let start = Instant::now();
            stage.remit(args).map(|_| start.elapsed().as_secs_f64() * 1e3)
        };
        // The first run fills the caches.
        time(0)?;
        let times: Vec<_> = (0..options.rounds(21, 0).count).map(time).collect::<Result<_>>()?;
        table.row(&format!("`remit {name}`"), [Spread::of(times).to_string()]);
    }
    options.publish(&table, "commands")
}
