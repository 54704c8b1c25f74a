//! Stripping leaves JSON without a denied tool.
#![no_main]

use remit_fuzz::oracle;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for path in oracle::PATHS {
        oracle::assert_stripping_holds(path, body);
    }
});
