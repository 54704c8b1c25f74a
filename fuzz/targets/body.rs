//! The body reader, against serde_json.
#![no_main]

use remit_fuzz::oracle;

libfuzzer_sys::fuzz_target!(|body: &[u8]| oracle::PATHS
    .iter()
    .for_each(|path| oracle::assert_reader_agrees(path, body)));
