//! Follows the tables of `locations` through a body, tells a sink what it finds, and notes what to cut.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::cursor::{Cursor, Flaw, Result};
use super::declaration::Note;
use super::edits::{Edits, Siblings};
use super::locations::{CHOICE, ITEM_POINTER, POINTER};
use super::shape::{Do, Fact, IfEmptied, Kind, Role, Shape};
use super::state::{Fate, Holder, Member, Scope};
use super::{Sink, Tool};

/// Reads a whole body. `has_model` says that the path settles the model, or that none is run.
pub fn read(body: &[u8], shape: &'static Shape, has_model: bool, sink: &mut dyn Sink) -> Result<Edits> {
    Walk::new(body, None, sink)?.document(shape, has_model)
}

pub(super) struct Walk<'a, 's> {
    pub cursor: Cursor<'a>,
    pub sink: &'s mut dyn Sink,
    edits: Edits,
    /// Where this body stands within another, if it does.
    within: Option<usize>,
    /// What the open declarations have said so far. Those of the innermost start at `first_note`.
    pub notes: Vec<Note<'a>>,
    pub first_note: Option<usize>,
    pub namespace: Option<Cow<'a, str>>,
    pub scope: Scope,
    /// Counts of declared tools.
    pub kept: usize,
    pub cut: usize,
}

impl<'a, 's> Walk<'a, 's> {
    fn new(body: &'a [u8], within: Option<usize>, sink: &'s mut dyn Sink) -> Result<Self> {
        Ok(Self {
            cursor: Cursor::new(body)?,
            sink,
            edits: Edits::default(),
            within,
            notes: Vec::new(),
            first_note: None,
            namespace: None,
            scope: Scope::default(),
            kept: 0,
            cut: 0,
        })
    }

    fn document(mut self, shape: &'static Shape, has_model: bool) -> Result<Edits> {
        let fate = match (self.cursor.peek(), shape.kind) {
            (b'{', Kind::Request | Kind::SubRequest) => self.request(shape, has_model)?,
            (b'{' | b'[', Kind::Plain) => self.items(shape, IfEmptied::Stay)?,
            _ => {
                let at = self.cursor.at();
                self.cursor.skip()?;
                return Err(Flaw::NotObject.at(at));
            }
        };
        if fate != Fate::Keep {
            self.sink.broken_by_cuts();
        }
        self.cursor.finish()?;
        Ok(self.edits)
    }

    /// Where to tell the sink that the value here stands.
    pub fn place(&self) -> usize {
        self.within.unwrap_or(self.cursor.at())
    }

    pub fn tool(&mut self, tool: Tool, at: usize) -> Fate {
        if self.sink.tool(tool, at) {
            self.cut += 1;
            Fate::Cut
        } else {
            self.kept += usize::from(!matches!(tool, Tool::Implied(_)));
            Fate::Keep
        }
    }

    fn object(&mut self, shape: &'static Shape) -> Result<Fate> {
        if self.cursor.peek() != b'{' {
            return Err(Flaw::Declaration.at(self.cursor.at()));
        }
        match shape.kind {
            Kind::Plain => self.item(shape),
            Kind::Request => self.request(shape, false),
            Kind::SubRequest => self.request(shape, true),
            Kind::Declaration(declares) => self.declaration(shape, declares),
        }
    }

    #[inline(always)]
    fn item(&mut self, shape: &'static Shape) -> Result<Fate> {
        let mut holder = Holder::new(self.cursor);
        let fate = self.members(shape, &mut holder)?;
        if holder.has_id && (holder.is_item_reference || holder.may_lack_type() && !holder.has_role) {
            self.cursor = holder.start;
            self.members(&ITEM_POINTER, &mut holder)?;
        }
        Ok(fate)
    }

    fn request(&mut self, shape: &'static Shape, has_model: bool) -> Result<Fate> {
        let outer = std::mem::replace(&mut self.scope, Scope { has_source: has_model, ..Scope::default() });
        let (kept, cut) = (self.kept, self.cut);
        let fate = self.members(shape, &mut Holder::new(self.cursor))?;
        if !self.scope.has_model() {
            self.model(None, self.place())?;
        }
        if fate != Fate::Keep || self.scope.needs_tools && self.cut > cut && self.kept == kept {
            self.sink.broken_by_cuts();
        }
        self.scope = outer;
        Ok(Fate::Keep)
    }

    /// Reads the object here, and returns whether it is to be cut.
    pub fn members(&mut self, shape: &'static Shape, holder: &mut Holder<'a>) -> Result<Fate> {
        let (mut siblings, mut own_fate, mut has_a_key) = (Siblings::NONE, Fate::Keep, false);
        // A local copy stays in registers.
        let mut cursor = self.cursor;
        let mut more = cursor.enter()?;
        while more {
            let key = cursor.key()?;
            let row = shape.row(key, &cursor);
            has_a_key |= row.is_some() && cursor.peek() != b'n';
            let fate = match row.unwrap_or((&shape.other_keys, false)) {
                (Do::Skip, _) => cursor.skip().map(|()| Fate::Keep)?,
                (Do::Items(..), _) if cursor.peek() == b'"' => cursor.skip().map(|()| Fate::Keep)?,
                (action, is_exact) => {
                    self.cursor = cursor;
                    let fate = self.member(action, Member { key, is_exact }, holder)?;
                    cursor = self.cursor;
                    fate
                }
            };
            let end = cursor.at();
            more = cursor.advance(b'}')?;
            match fate {
                Fate::Keep => siblings.keep(end),
                Fate::Cut => siblings.cut(key.at..end, more.then_some(cursor.at()), &mut self.edits),
                Fate::CutHolder => own_fate = Fate::Cut,
            }
        }
        self.cursor = cursor;
        holder.any_cut = siblings.any_cut;
        if shape.needs_a_key && !has_a_key {
            Err(Flaw::Declaration.at(holder.start.at()))
        } else {
            Ok(own_fate)
        }
    }

    fn member(&mut self, action: &'static Do, member: Member<'a>, holder: &mut Holder<'a>) -> Result<Fate> {
        if self.cursor.peek() != b'n' {
            return self.value(action, member, holder);
        }
        match action {
            Do::Model(role) | Do::ModelResource(role) => self.scope.nulls_model |= *role != Role::Second,
            Do::ItemType | Do::Note(Fact::Type) => holder.saw_type(member, true),
            _ => {}
        }
        self.skip()
    }

    pub fn value(
        &mut self,
        action: &'static Do,
        member: Member<'a>,
        holder: &mut Holder<'a>,
    ) -> Result<Fate> {
        let (first, at) = (self.cursor.peek(), self.place());
        match action {
            Do::Skip => self.skip(),
            Do::Object(shape) => self.object(shape),
            Do::Core(shape) => {
                Ok(if self.object(shape)? == Fate::Keep { Fate::Keep } else { Fate::CutHolder })
            }
            Do::List(each, if_emptied) | Do::OneOrMore(each, if_emptied) if first == b'[' => {
                holder.has_content = true;
                let kept = self.kept;
                let siblings = self.elements(|walk| walk.value(each, member, holder))?;
                Ok(emptied(siblings.any_cut && self.kept == kept, *if_emptied))
            }
            Do::OneOrMore(each, _) => {
                holder.has_content = true;
                self.value(each, member, holder)
            }
            Do::List(..) | Do::Refuse => Err(Flaw::Declaration.at(self.cursor.at())),
            Do::Items(shape, if_emptied) => self.items(shape, *if_emptied),
            Do::Base64(shape) => self.base64(shape),
            Do::IfText(text, other) => self.value(if first == b'"' { text } else { other }, member, holder),
            Do::IfList(list, other) => self.value(if first == b'[' { list } else { other }, member, holder),
            Do::IfType(types, typed, other) => {
                self.value(if holder.is_of_type(types)? { typed } else { other }, member, holder)
            }
            Do::Model(role) | Do::ModelResource(role) => {
                let mut name = self.cursor.name()?;
                if matches!(action, Do::ModelResource(_)) {
                    name = without_resource_prefix(&name).to_owned().into();
                }
                self.scope.names_model |=
                    *role == Role::Main || *role == Role::MainOrDefault && member.is_exact;
                self.model(Some(name), at).map(|()| Fate::Keep)
            }
            Do::ServersModel => self.model(None, at).and_then(|()| self.skip()),
            Do::Stored | Do::Source => {
                self.scope.has_source |= matches!(action, Do::Source) && member.is_exact;
                if first == b'{' {
                    return self.object(&POINTER);
                }
                self.sink.stored(&self.cursor.name()?, at);
                Ok(Fate::Keep)
            }
            Do::HostedKey => self.hosted_key(member, holder),
            Do::Switch(name) if first != b'f' => self.skip().map(|_| self.tool(Tool::Implied(name), at)),
            Do::Switch(_) => self.skip(),
            Do::Note(fact) => self.fact(*fact, member, holder),
            Do::Members(list) => self.namespace_members(list, member, holder),
            Do::Marker => {
                holder.has_content = true;
                self.skip()
            }
            Do::Choice => self.choice(),
            Do::NeedsTools(then) => {
                self.scope.needs_tools = true;
                self.value(then, member, holder)
            }
            Do::ItemId => {
                holder.has_id = true;
                self.skip()
            }
            Do::ItemRole => {
                holder.has_role |= member.is_exact;
                self.skip()
            }
            Do::ItemType => {
                holder.saw_type(member, first != b'"');
                if first != b'"' {
                    return self.skip();
                }
                holder.is_item_reference |= self.cursor.name()?.eq_ignore_ascii_case("item_reference");
                Ok(Fate::Keep)
            }
        }
    }

    pub fn skip(&mut self) -> Result<Fate> {
        self.cursor.skip().map(|()| Fate::Keep)
    }

    #[inline(always)]
    fn elements(&mut self, mut each: impl FnMut(&mut Self) -> Result<Fate>) -> Result<Siblings> {
        let mut siblings = Siblings::NONE;
        let mut more = self.cursor.enter()?;
        while more {
            let start = self.cursor.at();
            let fate = each(self)?;
            let end = self.cursor.at();
            more = self.cursor.advance(b']')?;
            match fate {
                Fate::Keep => siblings.keep(end),
                _ => siblings.cut(start..end, more.then_some(self.cursor.at()), &mut self.edits),
            }
        }
        Ok(siblings)
    }

    pub fn items(&mut self, shape: &'static Shape, if_emptied: IfEmptied) -> Result<Fate> {
        match self.cursor.peek() {
            b'{' => self.item(shape),
            b'[' => {
                let siblings = self.elements(|walk| match walk.cursor.peek() {
                    b'{' => walk.item(shape),
                    b'[' => walk.items(shape, IfEmptied::Cut),
                    _ => walk.skip(),
                })?;
                Ok(emptied(siblings.any_cut && !siblings.any_kept(), if_emptied))
            }
            _ => self.skip(),
        }
    }

    fn choice(&mut self) -> Result<Fate> {
        match self.cursor.peek() {
            b'"' => {
                let word = self.cursor.name()?;
                let is_one_of =
                    |words: [&str; 2]| words.iter().any(|known| known.eq_ignore_ascii_case(&word));
                self.scope.needs_tools |= is_one_of(["any", "required"]);
                if !is_one_of(["auto", "none"]) {
                    self.sink.choice(&word);
                }
                Ok(Fate::Keep)
            }
            b'[' => self.elements(Self::choice).map(|_| Fate::Keep),
            _ => self.items(&CHOICE, IfEmptied::Stay),
        }
    }

    fn base64(&mut self, shape: &'static Shape) -> Result<Fate> {
        let (start, place) = (self.cursor.at(), self.place());
        let body = STANDARD.decode(&*self.cursor.string()?).map_err(|_| Flaw::Declaration.at(start))?;
        let edits = Walk::new(&body, Some(place), self.sink)
            .and_then(|walk| walk.document(shape, true))
            .map_err(|unreadable| unreadable.flaw.at(start))?;
        if !edits.is_empty() {
            self.edits.replace(start + 1..self.cursor.at() - 1, STANDARD.encode(edits.apply(&body)).into());
        }
        Ok(Fate::Keep)
    }
}

fn emptied(is_emptied: bool, if_emptied: IfEmptied) -> Fate {
    match if_emptied {
        IfEmptied::Cut if is_emptied => Fate::Cut,
        IfEmptied::CutHolder if is_emptied => Fate::CutHolder,
        _ => Fate::Keep,
    }
}

/// `M`, from `models/M` or `[projects/P/locations/L/]publishers/PUB/models/M`.
fn without_resource_prefix(model: &str) -> &str {
    match model.splitn(9, '/').collect::<Vec<_>>().as_slice() {
        ["models", id]
        | ["publishers", _, "models", id]
        | ["projects", _, "locations", _, "publishers", _, "models", id] => id,
        _ => model,
    }
}
