//! A request's headers as the host hands them over.
//!
//! The SDK copies each name and value out of this block, which costs a tenth of a small request's time, and
//! it panics on a name that is not UTF-8.

use proxy_wasm::types::{MapType, Status};

/// A count, two lengths for each header, then each name and value with a NUL after it.
pub struct HeaderBlock(Vec<u8>);

#[expect(unsafe_code, reason = "the SDK has no call that returns the block")]
impl HeaderBlock {
    pub fn of_request() -> Self {
        #[link(wasm_import_module = "env")]
        unsafe extern "C" {
            fn proxy_get_header_map_pairs(map: MapType, start: *mut *mut u8, length: *mut usize) -> Status;
        }
        let (mut start, mut length) = (std::ptr::null_mut(), 0);
        // SAFETY: the host fills `length` bytes that it got from the SDK's `malloc`, and gives them up.
        unsafe {
            match proxy_get_header_map_pairs(MapType::HttpRequestHeaders, &raw mut start, &raw mut length) {
                Status::Ok if !start.is_null() => Self(Vec::from_raw_parts(start, length, length)),
                _ => Self(Vec::new()),
            }
        }
    }
}

impl HeaderBlock {
    /// `None` if the block is cut short, or a name is not UTF-8.
    pub fn pairs(&self) -> Option<Vec<(&str, &[u8])>> {
        let number = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes) as usize;
        let (count, rest) = self.0.split_first_chunk()?;
        let (lengths, mut texts) = rest.split_at_checked(number(count).checked_mul(8)?)?;
        let mut take = |length| {
            let (text, rest) = texts.split_at_checked(number(length))?;
            texts = rest.get(1..)?;
            Some(text)
        };
        let mut pairs = Vec::with_capacity(number(count));
        for [name, value] in lengths.as_chunks().0.as_chunks().0 {
            pairs.push((str::from_utf8(take(name)?).ok()?, take(value)?));
        }
        Some(pairs)
    }
}
