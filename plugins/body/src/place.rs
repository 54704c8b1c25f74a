//! Turns offsets into paths such as `tools[1].name`. A second pass, made only to explain a verdict.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::cursor::{Cursor, Result};

/// Keys may be padded with any number of underscores.
const MAX_PATH_BYTES: usize = 200;

/// The path of the value that starts at each of `offsets`.
pub fn places(body: &[u8], offsets: impl Iterator<Item = usize>) -> Result<BTreeMap<usize, String>> {
    let mut places = offsets.map(|offset| (offset, String::new())).collect();
    visit(&mut Cursor::new(body)?, &mut String::new(), &mut places)?;
    Ok(places)
}

fn visit(cursor: &mut Cursor, path: &mut String, places: &mut BTreeMap<usize, String>) -> Result<()> {
    if let Some(place) = places.get_mut(&cursor.at()) {
        place.extend(path.trim_start_matches('.').chars().take(MAX_PATH_BYTES));
    }
    let (length, mut index) = (path.len(), 0);
    let mut step = |cursor: &mut Cursor, key: Option<&str>| {
        path.truncate(length);
        let _ = match key {
            Some(key) => write!(path, ".{key}"),
            None => write!(path, "[{index}]"),
        };
        index += 1;
        visit(cursor, path, places)
    };
    match cursor.peek() {
        b'{' => cursor.members(|cursor, key| step(cursor, Some(key))),
        b'[' => cursor.elements(|cursor| step(cursor, None)),
        _ => cursor.skip(),
    }
}
