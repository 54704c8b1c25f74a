//! What a host knows of a request before its body arrives.

use crate::path::split_at_byte;

/// A header's name, in any case, and its bytes.
pub type Header = (String, Vec<u8>);

#[derive(Clone, Debug)]
pub struct Head<'a> {
    pub method: &'a str,
    /// `host` or `host:port`, as the caller sent it.
    pub authority: &'a str,
    /// The path and query, not decoded or normalised.
    pub target: &'a str,
    headers: Vec<(&'a str, &'a [u8])>,
    /// The `mark` of every name. A request is asked for a dozen headers that it lacks.
    marks: u64,
}

impl<'a> Head<'a> {
    pub fn new(method: &'a str, authority: &'a str, target: &'a str, headers: &'a [Header]) -> Self {
        Self::borrowing(method, authority, target, headers.iter().map(|(name, value)| (&**name, &**value)).collect())
    }

    /// As [`Self::new`], for a host whose headers lie in a buffer of its own.
    pub fn borrowing(method: &'a str, authority: &'a str, target: &'a str, headers: Vec<(&'a str, &'a [u8])>) -> Self {
        let marks = headers.iter().fold(0, |marks, (name, _)| marks | mark(name));
        Self { method, authority, target, headers, marks }
    }

    pub fn headers(&self) -> &[(&'a str, &'a [u8])] {
        &self.headers
    }

    /// Every value of the header `name`, in order.
    #[inline(always)]
    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.candidates(name).filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }

    /// The same, under every name that a server might take for `name`.
    #[inline(always)]
    pub fn loose_values(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.candidates(name).filter(move |(key, _)| is_same_header(key, name)).map(|(_, value)| *value)
    }

    /// Whether what follows the head is a stream of its own, and not a body.
    pub fn is_tunnel(&self) -> bool {
        self.method == "CONNECT" || self.values("upgrade").next().is_some()
    }

    pub fn path(&self) -> &'a str {
        split_at_byte(self.target, b'?').map_or(self.target, |(path, _)| path)
    }

    pub fn query(&self) -> Option<&'a str> {
        split_at_byte(self.target, b'?').map(|(_, query)| query)
    }

    #[inline(always)]
    fn candidates(&self, name: &str) -> impl Iterator<Item = &(&'a str, &'a [u8])> {
        if self.marks & mark(name) == 0 { [].iter() } else { self.headers.iter() }
    }
}

/// Every value of the header `name`, in order.
pub fn values<'a>(headers: &'a [Header], name: &str) -> impl Iterator<Item = &'a [u8]> {
    headers.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
}

/// Whether a server might take two names for one header. Those that follow CGI read all punctuation alike.
#[inline(always)]
pub fn is_same_header(name: &str, other: &str) -> bool {
    name.len() == other.len() && header_starts_with(name, other)
}

pub fn header_starts_with(name: &str, prefix: &str) -> bool {
    let fold = |byte: u8| if byte.is_ascii_alphanumeric() { byte | 0x20 } else { b'-' };
    name.len() >= prefix.len()
        && name.bytes().zip(prefix.bytes()).all(|(own, other)| own == other || fold(own) == fold(other))
}

/// One bit for a name's length and last letter, in any case. No name that is asked for ends in punctuation.
#[inline(always)]
fn mark(name: &str) -> u64 {
    1 << ((name.len() + 5 * usize::from(name.bytes().last().unwrap_or_default() & 31)) % 64)
}
