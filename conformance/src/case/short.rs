//! Values with a short and a long form. Unlike an untagged enum, these keep the long form's errors.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// A word, or a block.
#[derive(Clone, Debug)]
pub enum Short<T> {
    Word(String),
    Block(T),
}

/// A block, or a list of them.
#[derive(Clone, Debug)]
pub struct Several<T>(pub Vec<T>);

impl<T> Short<T> {
    pub fn block(&self) -> Option<&T> {
        match self {
            Self::Word(_) => None,
            Self::Block(block) => Some(block),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader::<Self>(PhantomData))
    }
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<Short<T>> {
    type Value = Short<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("text, or a block of `key: value` lines")
    }

    fn visit_str<E>(self, word: &str) -> Result<Self::Value, E> {
        Ok(Short::Word(word.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, block: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(block)).map(Short::Block)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<Several<T>> {
    type Value = Several<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a block of `key: value` lines, or a list of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, block: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(block)).map(|one| Several(vec![one]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Several)
    }
}
