//! Settles what one tool declaration declares, once all its keys have been seen (T1, T2).

use std::borrow::Cow;

use url::Url;

use super::cursor::{Flaw, Result};
use super::locations::{HOSTED_SETTINGS, TYPES, Type};
use super::shape::{Declares, Do, Fact, IfEmptied, Shape};
use super::state::{Fate, Holder, Member};
use super::walk::Walk;
use super::{Tool, Unreadable};

/// A declaration has a handful of names, types and addresses. More are repeated keys.
const MAX_NOTES: usize = 16;
/// The longest namespace, hosted tool's key or host name.
const MAX_LABEL_BYTES: usize = 255;

pub struct Note<'a> {
    says: Says<'a>,
    at: usize,
}

enum Says<'a> {
    Fact(Fact, Cow<'a, str>),
    /// A model of the tool's own, or one that it leaves to the server. It goes if the tool is cut.
    Model(Option<Cow<'a, str>>),
}

/// What an entry is. With a repeated `type` it may be several things at once.
#[derive(Default)]
struct Is {
    function: bool,
    hosted: bool,
    server: bool,
    server_reference: bool,
    reference: bool,
    model_runner: bool,
}

impl<'a> Walk<'a, '_> {
    pub fn declaration(&mut self, shape: &'static Shape, declares: Declares) -> Result<Fate> {
        let (first, kept) = (self.notes.len(), self.kept);
        let outer = (self.first_note.replace(first), std::mem::take(&mut self.scope));
        let mut holder = Holder::new(self.cursor);
        let fate = self.members(shape, &mut holder)?;
        let names_model = self.scope.has_model();
        (self.first_note, self.scope) = outer;

        let mut all_notes = std::mem::take(&mut self.notes);
        let notes = all_notes.get(first..).unwrap_or_default();
        let cut = self.cut;
        let is = self.settle(notes, declares, &holder)?;
        let is_cut = fate != Fate::Keep || self.cut > cut || holder.any_cut && self.kept == kept;
        if is_cut {
            self.kept = kept;
        } else {
            for note in notes {
                match &note.says {
                    Says::Model(Some(model)) => self.sink.model(model, note.at),
                    Says::Model(None) => self.sink.unnamed_model(),
                    Says::Fact(..) => {}
                }
            }
            if is.model_runner && !names_model && declares != Declares::Reference {
                self.sink.unnamed_model();
            }
        }
        all_notes.truncate(first);
        self.notes = all_notes;
        Ok(if is_cut { Fate::Cut } else { Fate::Keep })
    }

    /// `None` is a model that is left to the server.
    pub fn model(&mut self, model: Option<Cow<'a, str>>, at: usize) -> Result<()> {
        match (self.first_note, model) {
            (Some(_), model) => return self.note(Says::Model(model), at),
            (None, Some(model)) => self.sink.model(&model, at),
            (None, None) => self.sink.unnamed_model(),
        }
        Ok(())
    }

    pub fn fact(&mut self, fact: Fact, member: Member, holder: &mut Holder) -> Result<Fate> {
        if fact == Fact::Type {
            holder.saw_type(member, false);
        }
        let at = self.place();
        let text = self.cursor.name()?;
        self.note(Says::Fact(fact, text), at).map(|()| Fate::Keep)
    }

    pub fn hosted_key(&mut self, member: Member, holder: &mut Holder) -> Result<Fate> {
        holder.has_content = true;
        let key = self.cursor.key_text(member.key);
        if key.len() > MAX_LABEL_BYTES {
            return Err(Flaw::Declaration.at(member.key.at));
        }
        match self.tool(Tool::Hosted(&key), self.place()) {
            Fate::Keep => self.items(&HOSTED_SETTINGS, IfEmptied::Stay),
            cut => self.skip().and(Ok(cut)),
        }
    }

    pub fn namespace_members(
        &mut self,
        list: &'static Do,
        member: Member<'a>,
        holder: &mut Holder<'a>,
    ) -> Result<Fate> {
        let at = self.cursor.at();
        let name = holder.name()?.map_or(Ok(Cow::default()), |mut cursor| cursor.name())?;
        if name.len() > MAX_LABEL_BYTES {
            return Err(Flaw::LongName.at(at));
        }
        // Each level looks ahead through all below it, so there is only one.
        if self.namespace.replace(name).is_some() {
            return Err(Flaw::Declaration.at(at));
        }
        let fate = self.value(list, member, holder);
        self.namespace = None;
        fate
    }

    fn note(&mut self, says: Says<'a>, at: usize) -> Result<()> {
        if self.notes.len() - self.first_note.unwrap_or_default() == MAX_NOTES {
            return Err(Flaw::Declaration.at(at));
        }
        self.notes.push(Note { says, at });
        Ok(())
    }

    /// Tells the sink of every tool that any server could read into these notes.
    fn settle(&mut self, notes: &[Note], declares: Declares, holder: &Holder) -> Result<Is> {
        let malformed = Flaw::Declaration.at(holder.start.at());
        let has = |fact| facts(notes, fact).next().is_some();
        let mut is = Is::default();
        match declares {
            Declares::Function => is.function = true,
            Declares::Server => is.server = true,
            Declares::Tool | Declares::KeyedTools | Declares::Reference => {
                for (name, at) in facts(notes, Fact::Type) {
                    self.apply_type(name, at, &mut is);
                }
            }
        }
        let is_named = has(Fact::Name) || has(Fact::FunctionName);
        let is_blank = !is_named && !has(Fact::Type) && !holder.has_content;
        if is.function && !is_named || is_blank && declares == Declares::Tool {
            return Err(malformed);
        }
        if declares == Declares::Reference {
            is.server_reference |= std::mem::take(&mut is.server) || has(Fact::ServerLabel);
            is.reference |= holder.may_lack_type();
        } else if declares != Declares::Server {
            is.function |= holder.may_lack_type();
        }

        let outer = self.namespace.take();
        let namespace = outer.as_deref().or(facts(notes, Fact::Namespace).map(|(name, _)| name).next());
        for (name, at) in facts(notes, Fact::FunctionName) {
            self.tool(Tool::Function { name, namespace }, at);
        }
        for (name, at) in facts(notes, Fact::Name) {
            if is.function {
                self.tool(Tool::Function { name, namespace }, at);
            } else if is.reference && !is.server_reference {
                self.tool(Tool::Reference(name), at);
            } else if is.hosted || is.reference {
                self.tool(Tool::Alias(name), at);
            }
        }
        self.namespace = outer;
        if is.server || is.server_reference {
            self.servers(notes, &is, malformed)?;
        }
        Ok(is)
    }

    fn apply_type(&mut self, name: &str, at: usize, is: &mut Is) {
        let meaning =
            TYPES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, meaning)| meaning);
        match meaning {
            Some(Type::Function) => is.function = true,

            Some(Type::Server) => is.server = true,
            Some(Type::ServerReference) => is.server_reference = true,
            Some(Type::Reference) => is.reference = true,
            Some(Type::Wrapper) => {}
            Some(Type::HostedModel | Type::HostedWith(_)) | None => {
                is.hosted = true;
                is.model_runner |= matches!(meaning, Some(Type::HostedModel));
                if let (Fate::Keep, Some(Type::HostedWith(other))) =
                    (self.tool(Tool::Hosted(name), at), meaning)
                {
                    self.tool(Tool::Implied(other), at);
                }
            }
        }
    }

    fn servers(&mut self, notes: &[Note], is: &Is, malformed: Unreadable) -> Result<()> {
        let mut hosts = Vec::new();
        for (url, at) in facts(notes, Fact::ServerUrl) {
            hosts.push((Some(host_of(url).ok_or(Flaw::Url.at(at))?), at));
        }
        for (id, at) in facts(notes, Fact::ServerId) {
            hosts.push((Some(id.to_owned()), at));
        }
        hosts.extend(facts(notes, Fact::ServerCommand).map(|(_, at)| (None, at)));
        if let Some((_, at)) =
            hosts.iter().find(|(host, _)| host.as_ref().is_some_and(|host| host.len() > MAX_LABEL_BYTES))
        {
            return Err(Flaw::LongName.at(*at));
        }
        let names = facts(notes, Fact::Name).filter(|_| is.server);
        let mut labels: Vec<_> = facts(notes, Fact::ServerLabel).chain(names).collect();
        if labels.is_empty() {
            let (host, at) = hosts.first().ok_or(malformed)?;
            labels.push((host.as_deref().unwrap_or_default(), *at));
        }
        for (label, at) in labels {
            if hosts.is_empty() {
                self.tool(
                    if is.server { Tool::Server { label, host: None } } else { Tool::ServerReference(label) },
                    at,
                );
            }
            for (host, _) in &hosts {
                self.tool(Tool::Server { label, host: host.as_deref() }, at);
            }
        }
        Ok(())
    }
}

fn facts<'n>(notes: &'n [Note], wanted: Fact) -> impl Iterator<Item = (&'n str, usize)> {
    notes.iter().filter_map(move |note| match &note.says {
        Says::Fact(fact, text) if *fact == wanted => Some((&**text, note.at)),
        _ => None,
    })
}

/// The host, unless the URL is one of those that parsers split differently.
fn host_of(url: &str) -> Option<String> {
    let (_, rest) = url.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let is_plain = !authority.is_empty()
        && authority.matches('@').count() <= 1
        && !authority.contains(|character: char| {
            character == '\\' || character.is_whitespace() || character.is_control()
        });
    let parsed = Url::parse(url).ok().filter(|parsed| {
        is_plain
            && matches!(parsed.scheme(), "http" | "https")
            && url.len() - rest.len() == parsed.scheme().len() + 3
    })?;
    Some(parsed.host_str()?.trim_end_matches('.').to_owned())
}
