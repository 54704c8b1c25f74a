//! Finds the end of a JSON string and checks its escapes, 64 bytes at a time.
//!
//! Nearly all of a conversation is inside strings, so this is where a request's time goes.

use std::num::NonZeroUsize;

use wide::u8x16;

const BLOCK: usize = 64;
const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// Where the string whose content starts at `at` closes, if it is short and has no escape.
#[inline(always)]
pub fn short_end(bytes: &[u8], at: usize) -> Option<usize> {
    let chunk = u8x16::from_array(*bytes.get(at..at.wrapping_add(16))?.first_chunk()?);
    let end = at + (special(chunk).to_bitmask() | 1 << 15).trailing_zeros() as usize;
    (bytes.get(end) == Some(&b'"')).then_some(end)
}

/// Where any string closes. `None` if it does not, or has a control character or an invalid escape.
#[inline(never)]
pub fn end(bytes: &[u8], mut at: usize) -> Option<NonZeroUsize> {
    // Names, ids and base64 have no backslash, and need none of the work in `escaped_end`.
    for block in bytes.get(at..)?.as_chunks::<BLOCK>().0 {
        let found = lanes(block).map(special);
        let [a, b, c, d] = found;
        if (a | b | c | d).any() {
            at += bits(found).trailing_zeros() as usize;
            break;
        }
        at += BLOCK;
    }
    NonZeroUsize::new(if bytes.get(at) == Some(&b'"') { at } else { escaped_end(bytes, at)? })
}

/// The first byte from `at` on that is not white space.
#[inline(never)]
pub fn space_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let chunk = u8x16::from_array(*chunk);
        let space = is(chunk, b' ') | is(chunk, b'\n') | is(chunk, b'\t') | is(chunk, b'\r');
        let run = space.to_bitmask().trailing_ones() as usize;
        at += run;
        if run < 16 {
            return at;
        }
    }
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\t' | b'\r')) {
        at += 1;
    }
    at
}

#[inline(always)]
fn escaped_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let (blocks, tail) = bytes.get(at..)?.as_chunks::<BLOCK>();
    let mut scan = Scan { starts_escaped: 0, lowest: u8x16::splat(b' ') };
    for block in blocks {
        if let Some(end) = scan.block(block, bytes, at) {
            return end;
        }
        at += BLOCK;
    }
    last_block(scan, tail, bytes, at)
}

#[cold]
fn last_block(mut scan: Scan, tail: &[u8], bytes: &[u8], at: usize) -> Option<usize> {
    let mut block = [0; BLOCK];
    block.get_mut(..tail.len())?.copy_from_slice(tail);
    scan.block(&block, bytes, at)?
}

/// What one block of a string hands to the next.
struct Scan {
    /// 1 if the block before ended in a backslash that escapes this block's first byte.
    starts_escaped: u64,
    /// The lowest bytes so far. Control characters are looked for once, at the string's end.
    lowest: u8x16,
}

impl Scan {
    /// `Some` once the string has closed in this block (with where) or proved invalid.
    #[inline(always)]
    fn block(&mut self, block: &[u8; BLOCK], bytes: &[u8], at: usize) -> Option<Option<usize>> {
        let lanes = lanes(block);
        // Two masks tell three classes apart: a backslash is in both.
        let marks = bits(lanes.map(|lane| is(lane, b'\\') | is(lane, b'"')));
        let letters =
            bits(lanes.map(|lane| is(lane, b'\\') | is(lane, b'n') | is(lane, b't') | is(lane, b'r')));
        let escaped = self.escaped(marks & letters);
        let closing = marks & !letters & !escaped;
        let inside = closing.wrapping_sub(1) & !closing;
        let unusual = escaped & !(marks | letters) & inside;
        if unusual != 0 && !are_valid_escapes(block, unusual, bytes, at) {
            return Some(None);
        }
        if closing == 0 {
            let [a, b, c, d] = lanes;
            self.lowest = self.lowest.min(a.min(b).min(c.min(d)));
            return None;
        }
        let has_control = is_control(self.lowest).any() || bits(lanes.map(is_control)) & inside != 0;
        Some((!has_control).then_some(at + closing.trailing_zeros() as usize))
    }

    /// The bytes that follow an odd run of backslashes. The subtraction's borrow runs through each run.
    #[inline(always)]
    fn escaped(&mut self, backslashes: u64) -> u64 {
        let openers = backslashes & !self.starts_escaped;
        let alternation = ((openers << 1 | ODD_BITS).wrapping_sub(openers)) ^ ODD_BITS;
        let escaped = alternation ^ (backslashes | self.starts_escaped);
        self.starts_escaped = (alternation & backslashes) >> 63;
        escaped
    }
}

/// Checks the escapes other than `\"`, `\\`, `\n`, `\r` and `\t`. Some encoders write all non-ASCII text as `\u`.
#[inline(always)]
fn are_valid_escapes(block: &[u8; BLOCK], mut escapes: u64, bytes: &[u8], at: usize) -> bool {
    if escapes.count_ones() > 2 {
        escapes &= !unicode_escapes(block);
    }
    while escapes != 0 {
        match bytes.get(at + escapes.trailing_zeros() as usize..) {
            Some([b'/' | b'b' | b'f', ..]) => {}
            Some(&[b'u', a, b, c, d, ..]) if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {}
            _ => return false,
        }
        escapes &= escapes - 1;
    }
    true
}

/// Each `u` that four hex digits follow within the block.
#[inline(always)]
fn unicode_escapes(block: &[u8; BLOCK]) -> u64 {
    let within = |lane: u8x16, first, last: u8| {
        let offset = lane - u8x16::splat(first);
        offset.min(u8x16::splat(last - first)).simd_eq(offset)
    };
    let lanes = lanes(block);
    let hex =
        bits(lanes.map(|lane| within(lane, b'0', b'9') | within(lane | u8x16::splat(0x20), b'a', b'f')));
    bits(lanes.map(|lane| is(lane, b'u'))) & hex >> 1 & hex >> 2 & hex >> 3 & hex >> 4
}

#[inline(always)]
fn lanes(block: &[u8; BLOCK]) -> [u8x16; 4] {
    let lane = |index: usize| u8x16::from_array(block.as_chunks().0.get(index).copied().unwrap_or_default());
    [lane(0), lane(1), lane(2), lane(3)]
}

#[inline(always)]
fn bits([a, b, c, d]: [u8x16; 4]) -> u64 {
    u64::from(a.to_bitmask() | b.to_bitmask() << 16) | u64::from(c.to_bitmask() | d.to_bitmask() << 16) << 32
}

/// Quotes, backslashes and control characters.
#[inline(always)]
fn special(lane: u8x16) -> u8x16 {
    is(lane, b'"') | is(lane, b'\\') | is_control(lane)
}

#[inline(always)]
fn is_control(lane: u8x16) -> u8x16 {
    is(lane & u8x16::splat(0xe0), 0)
}

#[inline(always)]
fn is(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}
