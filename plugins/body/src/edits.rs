//! Spans to cut out of a body, which leave every other byte as it was (T11).

use std::ops::Range;

/// In the order of the text, and never overlapping.
#[derive(Debug, Default)]
pub struct Edits(Vec<(Range<usize>, Box<str>)>);

/// Cuts the members or elements of one container, each with one comma.
pub(super) struct Siblings {
    /// Where the one before ended, once any has been kept.
    previous_end: Option<usize>,
    pub any_cut: bool,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts `text` in the place of `span`, and of any edits within it.
    pub fn replace(&mut self, span: Range<usize>, text: Box<str>) {
        while self.0.pop_if(|(earlier, _)| earlier.start >= span.start).is_some() {}
        match self.0.last_mut() {
            Some((earlier, _)) if earlier.end == span.start && text.is_empty() => earlier.end = span.end,
            _ => self.0.push((span, text)),
        }
    }

    pub fn apply(&self, body: &[u8]) -> Vec<u8> {
        let mut edited = Vec::with_capacity(body.len());
        let mut at = 0;
        for (span, text) in &self.0 {
            edited.extend_from_slice(body.get(at..span.start).unwrap_or_default());
            edited.extend_from_slice(text.as_bytes());
            at = span.end;
        }
        edited.extend_from_slice(body.get(at..).unwrap_or_default());
        edited
    }
}

impl Siblings {
    pub const NONE: Self = Self { previous_end: None, any_cut: false };

    pub fn any_kept(&self) -> bool {
        self.previous_end.is_some()
    }

    #[inline(always)]
    pub fn keep(&mut self, end: usize) {
        self.previous_end = Some(end);
    }

    /// `next` is where the following sibling starts, if there is one.
    pub fn cut(&mut self, span: Range<usize>, next: Option<usize>, edits: &mut Edits) {
        self.any_cut = true;
        let with_comma = match &mut self.previous_end {
            Some(previous_end) => std::mem::replace(previous_end, span.end)..span.end,
            None => span.start..next.unwrap_or(span.end),
        };
        edits.replace(with_comma, Box::default());
    }
}
