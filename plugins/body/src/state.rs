//! What the walk remembers, since keys come in any order and may be repeated.

use super::cursor::{Cursor, Flaw, Key, Result};
use super::same_key;

/// What is known of the innermost request.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub names_model: bool,
    /// A server may keep the last of two keys, so a null undoes a name.
    pub nulls_model: bool,
    pub has_source: bool,
    pub needs_tools: bool,
}

/// What is known of the object that is being read.
pub struct Holder<'a> {
    pub start: Cursor<'a>,
    is_of_type: Option<bool>,
    /// Its `name`, once that has been looked for.
    name: Option<Option<Cursor<'a>>>,
    pub has_id: bool,
    pub has_role: bool,
    /// Whether every server finds a `type` in it.
    has_exact_type: bool,
    has_null_type: bool,
    pub is_item_reference: bool,
    /// Whether it holds something that makes it a well-formed entry without a name.
    pub has_content: bool,
    pub any_cut: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Keep,
    Cut,
    CutHolder,
}

/// The member whose value is being read.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: Key<'a>,
    pub is_exact: bool,
}

impl Scope {
    pub fn has_model(self) -> bool {
        self.has_source || self.names_model && !self.nulls_model
    }
}

impl<'a> Holder<'a> {
    #[inline(always)]
    pub fn new(start: Cursor<'a>) -> Self {
        Self {
            start,
            is_of_type: None,
            name: None,
            has_id: false,
            has_role: false,
            has_exact_type: false,
            has_null_type: false,
            is_item_reference: false,
            has_content: false,
            any_cut: false,
        }
    }

    pub fn may_lack_type(&self) -> bool {
        !self.has_exact_type || self.has_null_type
    }

    pub fn saw_type(&mut self, member: Member, is_null: bool) {
        self.has_exact_type |= member.is_exact;
        self.has_null_type |= is_null;
    }

    /// Looks ahead, since `type` may come last. Done once for an object, and only for rare keys.
    pub fn is_of_type(&mut self, types: &[&str]) -> Result<bool> {
        if let Some(known) = self.is_of_type {
            return Ok(known);
        }
        let (mut cursor, mut is_certain) = (self.start, false);
        let mut more = cursor.enter()?;
        while more {
            let key = cursor.key()?;
            if !same_key(&cursor.key_text(key), "type") {
                cursor.skip()?;
            } else if cursor.name().is_ok_and(|found| types.contains(&&*found)) {
                is_certain |= key.raw == b"type";
            } else {
                is_certain = false;
                break;
            }
            more = cursor.advance(b'}')?;
        }
        Ok(*self.is_of_type.insert(is_certain))
    }

    /// Looks ahead in the same way for a namespace's name. Two names are refused.
    pub fn name(&mut self) -> Result<Option<Cursor<'a>>> {
        if let Some(known) = self.name {
            return Ok(known);
        }
        let (mut cursor, mut name) = (self.start, None);
        cursor.members(|cursor, key| {
            if same_key(key, "name") && cursor.peek() != b'n' && name.replace(*cursor).is_some() {
                return Err(Flaw::Declaration.at(cursor.at()));
            }
            cursor.skip()
        })?;
        Ok(*self.name.insert(name))
    }
}
