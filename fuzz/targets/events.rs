//! An event stream is filtered alike in any chunks.
#![no_main]

use remit_fuzz::oracle;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    oracle::assert_chunks_do_not_matter(stream, stream.len() % 7);
});
