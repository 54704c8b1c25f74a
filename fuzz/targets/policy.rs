//! A policy that loads is no looser than itself.
#![no_main]

use remit_policy::yaml::Source;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let load =
        Source::new("remit.yaml", text).and_then(|source| remit_policy::compile(source, "policies".as_ref()));
    let Ok(loaded) = load else { return };
    loaded.warnings();
    assert!(loaded.loosenings(Some(&loaded.policy)).is_empty());
});
