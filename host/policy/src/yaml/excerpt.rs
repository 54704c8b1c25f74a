//! The piece of a file that a finding shows, with nothing in it that is secret or could steer a terminal.

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};
use remit_core::text::escaped;

use super::outline::Place;

/// How much is shown on each side of the place, since JSON often comes on one line.
const REACH_CHARS: usize = 80;
/// The shortest run of base64 that is taken for a key or token.
const SECRET_CHARS: usize = 32;

#[derive(Clone, Debug)]
pub struct Excerpt {
    file: String,
    text: String,
    marked: SourceSpan,
    place: Place,
}

impl Excerpt {
    pub(super) fn new(file: &str, source: &str, place: Place) -> Option<Self> {
        let (before, after) = source.split_at_checked(place.offset)?;
        let on_line = |character: &char| !matches!(character, '\n' | '\r');
        // More is masked than is shown, so that cropping cannot make a secret too short to recognise.
        let reach = REACH_CHARS + 2 * SECRET_CHARS;
        let before: Vec<_> = before.chars().rev().take_while(on_line).take(reach).collect();
        let line: String =
            before.iter().rev().copied().chain(after.chars().take_while(on_line).take(reach)).collect();
        let line: Vec<_> = masked(&line).chars().map(printable).collect();
        let (before, after) = line.split_at(before.len());
        let before: String = before[before.len().saturating_sub(REACH_CHARS)..].iter().collect();
        let after = after.iter().take(REACH_CHARS);
        let marked = after.clone().take(place.chars.max(1)).map(|character| character.len_utf8()).sum();
        Some(Self {
            file: escaped(file),
            marked: (before.len(), marked).into(),
            text: before + &after.collect::<String>() + " ",
            place,
        })
    }

    pub fn label(&self) -> LabeledSpan {
        LabeledSpan::underline(self.marked)
    }
}

impl SourceCode for Excerpt {
    fn read_span(
        &self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'_> + '_>, MietteError> {
        Ok(Box::new(MietteSpanContents::new_named(
            self.file.clone(),
            self.text.as_bytes(),
            (0, self.text.len()).into(),
            self.place.line.saturating_sub(1),
            self.place.column.saturating_sub(1),
            1,
        )))
    }
}

/// `text` with a star for each character of anything that looks like a key or a token.
pub fn masked(text: &str) -> String {
    let is_base64 = |character: char| character.is_ascii_alphanumeric() || "+/-_".contains(character);
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(|character| !is_base64(character)) {
        let run = piece.trim_end_matches(|character| !is_base64(character));
        // Names, paths and digests have few capitals; two in five of random base64's characters are.
        let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
        if run.len() >= SECRET_CHARS && capitals * 6 >= run.len() {
            shown.extend(std::iter::repeat_n('*', run.len()));
            shown.push_str(&piece[run.len()..]);
        } else {
            shown.push_str(piece);
        }
    }
    shown
}

fn printable(character: char) -> char {
    match character {
        '\t' => '→',
        _ if escaped(character.encode_utf8(&mut [0; 4])).starts_with("\\u") => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}
