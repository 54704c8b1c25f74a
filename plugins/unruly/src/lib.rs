//! A custom plugin for tests of the host. It does what the request's model, or its `onLoad` setting, names.

#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ world: "custom-plugin", path: "../../wit" });

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};

use exports::remit::policy::plugin::{Config, Guest, Request};

struct Unruly;

export!(Unruly);

impl Guest for Unruly {
    fn validate(config: Config) -> Result<(), String> {
        config.iter().filter(|(key, _)| key == "onLoad").try_for_each(|(_, trick)| perform(trick))
    }

    fn check(_: Config, request: Request) -> Result<(), String> {
        match request.findings.first().map(|finding| finding.name.as_str()) {
            Some("tell") | None => {
                let Request { now, caller, ring, units, findings, remote, .. } = request;
                let caller = caller.map(|caller| (caller.subject, caller.groups, caller.chain.len()));
                let findings: Vec<_> = findings.into_iter().map(|finding| finding.name).collect();
                Err(format!("{now} {caller:?} {ring:?} {units:?} {findings:?} {remote:?}"))
            }
            Some(trick) => perform(trick),
        }
    }
}

fn perform(trick: &str) -> Result<(), String> {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    match trick {
        "trap" => std::process::abort(),
        "loop" => loop {
            black_box(());
        },
        "hoard" => loop {
            black_box(Vec::<u8>::with_capacity(1 << 20).leak());
        },
        "recurse" => black_box(perform(black_box(trick))),
        "long" => Err("x".repeat(100_000)),
        "huge" => Err("x".repeat(16 << 20)),
        "controls" => Err("a\r\nx-remit-subject: root\u{1b}[2J\u{202e}".into()),
        "silent" => Err(String::new()),
        "remember" if HAS_RUN.swap(true, Ordering::Relaxed) => Err("This instance has run before.".into()),
        _ => Ok(()),
    }
}
