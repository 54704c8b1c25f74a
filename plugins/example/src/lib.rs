//! Agents may use the listed tools only while people are there to watch.
//!
//! Its `config` is `tools: "deploy, rollback"` and `hours: "9-17"`, in UTC.

#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ world: "custom-plugin", path: "../../wit" });

use std::ops::Range;

use exports::remit::policy::plugin::{Config, Guest, Request};
use exports::remit::policy::types::FindingKind;

struct OfficeHours {
    tools: Vec<String>,
    hours: Range<i64>,
}

export!(OfficeHours);

impl Guest for OfficeHours {
    fn validate(config: Config) -> Result<(), String> {
        Self::read(&config).map(drop)
    }

    fn check(config: Config, request: Request) -> Result<(), String> {
        let Self { tools, hours } = Self::read(&config)?;
        let is_root = request.caller.is_some_and(|caller| caller.chain.is_empty());
        if is_root || hours.contains(&(request.now / 3600 % 24)) {
            return Ok(());
        }
        let named = request.findings.iter().filter(|finding| finding.kind == FindingKind::FunctionTool);
        match named.map(|finding| finding.name.to_lowercase()).find(|name| tools.contains(name)) {
            Some(tool) => {
                Err(format!("Agents may use `{tool}` only from {}:00 to {}:00 UTC.", hours.start, hours.end))
            }
            None => Ok(()),
        }
    }
}

impl OfficeHours {
    fn read(config: &Config) -> Result<Self, String> {
        let setting = |name: &str| {
            let entry = config.iter().find(|(key, _)| key == name);
            entry.map(|(_, value)| value).ok_or(format!("`{name}` is missing"))
        };
        let hour = |text: &str| text.trim().parse().ok().filter(|hour| (0..=24).contains(hour));
        let hours = setting("hours")?.split_once('-').and_then(|(start, end)| Some(hour(start)?..hour(end)?));
        Ok(Self {
            tools: setting("tools")?.split(',').map(|tool| tool.trim().to_lowercase()).collect(),
            hours: hours.filter(|hours| !hours.is_empty()).ok_or("`hours` must be a range such as `9-17`")?,
        })
    }
}
