//! Finds where each piece of JSON ends, and checks it on the way (T8).

use super::cursor::{Flaw, Result};
use super::strings;

pub const MAX_DEPTH: u32 = 128;

/// Checks the value at `at`, which may nest `room` deep, and returns the offset after it.
#[inline(never)]
pub fn value_end(bytes: &[u8], mut at: usize, room: u32) -> Result<usize> {
    // What closes the innermost open container, and the others around it.
    let (mut close, mut outer, mut depth) = (0, [0; MAX_DEPTH as usize], 0);
    loop {
        let first;
        (at, first) = token(bytes, at);
        match first {
            b'"' => at = string_end(bytes, at)? + 1,
            b'{' | b'[' => {
                let slot = outer.get_mut(depth).filter(|_| depth < room as usize);
                let slot = slot.ok_or(Flaw::Depth.at(at))?;
                let next;
                (at, next) = token(bytes, at + 1);
                if next != closer(first) {
                    (*slot, close, depth) = (close, closer(first), depth + 1);
                    if first == b'{' {
                        at = key_end(bytes, at)?;
                    }
                    continue;
                }
                at += 1;
            }
            b'-' | b'0'..=b'9' => at = number_end(bytes, at, first).ok_or(Flaw::Syntax.at(at))?,
            _ => {
                at += match bytes.get(at..) {
                    Some([b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..]) => 4,
                    Some([b'f', b'a', b'l', b's', b'e', ..]) => 5,
                    _ => return Err(Flaw::Syntax.at(at)),
                }
            }
        }
        loop {
            if depth == 0 {
                return Ok(at);
            }
            let (found_at, found) = token(bytes, at);
            at = found_at + 1;
            if found == b',' {
                if close == b'}' {
                    at = key_end(bytes, at)?;
                }
                break;
            }
            if found != close {
                return Err(Flaw::Syntax.at(found_at));
            }
            depth -= 1;
            close = byte(&outer, depth);
        }
    }
}

/// The offset after a key and its colon.
#[inline(always)]
fn key_end(bytes: &[u8], at: usize) -> Result<usize> {
    match token(bytes, at) {
        (at, b'"') => colon(bytes, string_end(bytes, at)? + 1),
        (at, _) => Err(Flaw::Syntax.at(at)),
    }
}

#[inline(always)]
pub fn colon(bytes: &[u8], at: usize) -> Result<usize> {
    match token(bytes, at) {
        (at, b':') => Ok(at + 1),
        (at, _) => Err(Flaw::Syntax.at(at)),
    }
}

/// The offset of the quote that closes the one at `at`.
#[inline(always)]
pub fn string_end(bytes: &[u8], at: usize) -> Result<usize> {
    strings::short_end(bytes, at + 1).map_or_else(|| long_string_end(bytes, at), Ok)
}

#[inline(always)]
pub fn long_string_end(bytes: &[u8], at: usize) -> Result<usize> {
    strings::end(bytes, at + 1).map(usize::from).ok_or(Flaw::String.at(at))
}

#[inline(always)]
fn number_end(bytes: &[u8], mut at: usize, first: u8) -> Option<usize> {
    at += usize::from(first == b'-');
    at = if byte(bytes, at) == b'0' { at + 1 } else { digits_end(bytes, at)? };
    if byte(bytes, at) == b'.' {
        at = digits_end(bytes, at + 1)?;
    }
    if byte(bytes, at) | 0x20 == b'e' {
        at = digits_end(bytes, at + 1 + usize::from(matches!(byte(bytes, at + 1), b'+' | b'-')))?;
    }
    Some(at)
}

/// The end of one or more digits, taken eight at a time so that their number costs no branch.
#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let mut at = start;
    while let Some(word) = bytes.get(at..at.wrapping_add(8)).and_then(<[u8]>::first_chunk) {
        let values = u64::from_le_bytes(*word) ^ (ONES * b'0' as u64);
        let over_nine = (values.wrapping_add(ONES * (0x80 - 10)) | values) & (ONES * 0x80);
        if over_nine != 0 {
            at += over_nine.trailing_zeros() as usize / 8;
            return (at > start).then_some(at);
        }
        at += 8;
    }
    while byte(bytes, at).is_ascii_digit() {
        at += 1;
    }
    (at > start).then_some(at)
}

/// The first byte from `at` on that is not white space, and its offset.
#[inline(always)]
pub fn token(bytes: &[u8], at: usize) -> (usize, u8) {
    let first = byte(bytes, at);
    if first > b' ' {
        return (at, first);
    }
    let second = byte(bytes, at + 1);
    if first == b' ' && second > b' ' {
        return (at + 1, second);
    }
    let at = strings::space_end(bytes, at);
    (at, byte(bytes, at))
}

#[inline(always)]
pub fn byte(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// `}` for `{` and `]` for `[`.
#[inline(always)]
pub fn closer(opener: u8) -> u8 {
    opener.wrapping_add(2)
}
