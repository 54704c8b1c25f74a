//! The language in which `locations` says where models and tools stand.

use super::cursor::{Cursor, Key};
use super::fold::{fold_key, same_ascii_key};

/// A key as its provider spells it, and what to do with its value. A null value counts as absent.
pub type Row = (&'static str, Do);

/// One kind of JSON object.
pub struct Shape {
    pub(super) kind: Kind,
    /// The first row that matches a key applies.
    rows: &'static [&'static [Row]],
    pub(super) other_keys: Do,
    /// Whether an object that has none of the keys is malformed.
    pub(super) needs_a_key: bool,
    /// The `initials` of every key, so that most other keys are passed over at a glance.
    initials: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Runs a model, so it must name one, and a forced `tool_choice` in it needs a tool.
    Request,
    /// As `Request`, but it may leave the model to the request around it.
    SubRequest,
    Declaration(Declares),
}

/// What a declaration is, unless its `type` says more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declares {
    /// An entry of a `tools` list.
    Tool,
    /// The same in Gemini's form, which has a key for each tool and may have none.
    KeyedTools,
    Function,
    Server,
    /// Switches on a tool that is declared elsewhere.
    Reference,
}

pub enum Do {
    Skip,
    Refuse,
    /// An object.
    Object(&'static Shape),
    /// An object that its holder cannot do without: if it is cut, so is the holder.
    Core(&'static Shape),
    /// An array of declarations.
    List(&'static Do, IfEmptied),
    /// An array, or a lone value in its place.
    OneOrMore(&'static Do, IfEmptied),
    /// Part of a conversation: objects, alone or in an array, among text that is skipped.
    Items(&'static Shape, IfEmptied),
    /// A base64 string that holds another body.
    Base64(&'static Shape),
    /// The first for a string, else the second.
    IfText(&'static Do, &'static Do),
    /// The first for an array, else the second.
    IfList(&'static Do, &'static Do),
    /// The first if the holder's `type` is beyond doubt one of these, else the second. One list for each shape.
    IfType(&'static [&'static str], &'static Do, &'static Do),
    /// A model's name.
    Model(Role),
    /// A model's name, which may be written as a Google resource.
    ModelResource(Role),
    /// Asks the server to choose a model.
    ServersModel,
    /// The id of server-side state, as a string or within an object.
    Stored,
    /// The same, where that state may supply the request's model.
    Source,
    /// The key itself is a hosted tool, and the value its settings.
    HostedKey,
    /// Unless it is `false`, switches on a hosted tool that has no entry of its own.
    Switch(&'static str),
    /// A fact about the declaration that is being read.
    Note(Fact),
    /// The tools within a namespace.
    Members(&'static Do),
    /// Makes an entry well-formed without declaring a tool.
    Marker,
    /// Selects among the declared tools.
    Choice,
    /// Is valid only while the request has a tool.
    NeedsTools(&'static Do),
    /// The keys that tell an input item from a pointer to one.
    ItemId,
    ItemType,
    ItemRole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The model that the request runs.
    Main,
    /// The same, where a server that misses the key uses a default: only the exact key names it.
    MainOrDefault,
    Second,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    Type,
    /// Its meaning depends on the type.
    Name,
    FunctionName,
    Namespace,
    ServerLabel,
    ServerUrl,
    /// Stands for a server as its host would.
    ServerId,
    /// The command that starts a server, which then has no host.
    ServerCommand,
}

/// What stripping does with a list that it has emptied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfEmptied {
    Stay,
    Cut,
    CutHolder,
}

impl Shape {
    pub const fn new(kind: Kind, rows: &'static [&'static [Row]]) -> Self {
        let (mut all, mut groups) = (0, rows);
        while let [group, later_groups @ ..] = groups {
            let mut group = *group;
            while let [(key, _), later @ ..] = group {
                all |= initials(key.as_bytes());
                group = later;
            }
            groups = later_groups;
        }
        Self { kind, rows, other_keys: Do::Skip, needs_a_key: false, initials: all }
    }

    pub const fn plain(rows: &'static [&'static [Row]]) -> Self {
        Self::new(Kind::Plain, rows)
    }

    pub const fn request(rows: &'static [&'static [Row]]) -> Self {
        Self::new(Kind::Request, rows)
    }

    pub const fn other_keys(self, other_keys: Do) -> Self {
        Self { other_keys, ..self }
    }

    pub const fn needs_a_key(self) -> Self {
        Self { needs_a_key: true, ..self }
    }

    /// What to do with `key`, and whether it is spelled exactly as the provider does.
    #[inline(always)]
    pub(super) fn row(&self, key: Key, cursor: &Cursor) -> Option<(&'static Do, bool)> {
        let initials = if key.has_escape { u64::MAX } else { initials(key.raw) };
        if self.initials & initials == 0 { None } else { self.search(key, cursor) }
    }

    fn search(&self, key: Key, cursor: &Cursor) -> Option<(&'static Do, bool)> {
        for group in self.rows {
            for (known, action) in *group {
                if known.len() == key.raw.len()
                    && known.bytes().zip(key.raw).all(|(known, own)| known == *own)
                {
                    return Some((action, true));
                }
            }
        }
        if !key.has_escape && key.raw.is_ascii() {
            return self.search_loosely(key.raw).map(|(_, action)| (action, false));
        }
        let text = cursor.key_text(key);
        self.search_loosely(fold_key(&text).as_bytes()).map(|(known, action)| (action, *known == text))
    }

    fn search_loosely(&self, written: &[u8]) -> Option<&'static Row> {
        self.rows
            .iter()
            .find_map(|group| group.iter().find(|(known, _)| same_ascii_key(written, known.as_bytes())))
    }
}

/// One bit for a key's first and last letters, whatever their case. Every bit if folding could change them.
#[inline(always)]
const fn initials(key: &[u8]) -> u64 {
    match (key.first(), key.last()) {
        (Some(first), Some(last)) if first.is_ascii_alphabetic() && last.is_ascii_alphabetic() => {
            1 << (((*first & 31) as u32 * 11 + (*last & 31) as u32) % 64)
        }
        _ => u64::MAX,
    }
}
