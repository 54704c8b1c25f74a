//! Patterns in which `*` stands for any run of characters.

use foldhash::HashMap;
use memchr::memmem;

/// Whether all of `text` matches. Takes time in proportion to the lengths, whatever the input.
///
/// With a pattern as `text`, this tells whether `pattern` matches everything that the other does.
pub fn matches(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.as_bytes().split(|&byte| byte == b'*');
    let (Some(first), Some(last)) = (parts.next(), parts.next_back()) else { return pattern == text };
    (text.as_bytes().strip_prefix(first))
        .and_then(|text| text.strip_suffix(last))
        .and_then(|text| {
            parts.try_fold(text, |text, part| text.get(memmem::find(text, part)? + part.len()..))
        })
        .is_some()
}

/// As [`matches`], but `*` stops where routers join models, and at what would act in a URL made of one (D4).
pub fn matches_model(pattern: &str, model: &str) -> bool {
    matches_between(pattern, model, |character| {
        matches!(character, '/' | ',' | '?' | '#' | '%' | '\\') || character.is_whitespace()
    })
}

/// As [`matches`], but `*` stands for one word, so that it can add no recipient and leave no folder (N2).
pub fn matches_word(pattern: &str, text: &str) -> bool {
    let is_separator = |character: char| !character.is_alphanumeric() && !"*._+-".contains(character);
    pattern == text || !text.contains("..") && matches_between(pattern, text, is_separator)
}

fn matches_between(pattern: &str, text: &str, is_separator: impl Fn(char) -> bool + Copy) -> bool {
    let parts_match = || {
        pattern.matches(is_separator).eq(text.matches(is_separator))
            && pattern
                .split(is_separator)
                .zip(text.split(is_separator))
                .all(|(part, text)| matches(part, text))
    };
    matches(pattern, text) && (!text.contains(is_separator) || parts_match())
}

/// Numbered patterns, indexed by the text at their start or end, so that few are tried.
#[derive(Clone, Debug, Default)]
pub(crate) struct PatternSet {
    exact: HashMap<String, usize>,
    by_start: Anchored,
    /// Those that start with `*`.
    by_end: Anchored,
}

#[derive(Clone, Debug, Default)]
struct Anchored {
    patterns: HashMap<String, Vec<(String, usize)>>,
    /// The lengths of the keys, in order.
    lengths: Vec<usize>,
}

impl PatternSet {
    /// The lowest number of a pattern that matches.
    pub fn first(&self, text: &str) -> Option<usize> {
        let mut first = self.exact.get(text).copied();
        self.any_candidate(text, |pattern, number| {
            if first.is_none_or(|first| number < first) && matches(pattern, text) {
                first = Some(number);
            }
            false
        });
        first
    }

    /// Whether any pattern matches, where `matches` asks for at least what [`matches`] does.
    pub fn any_by(&self, text: &str, matches: impl Fn(&str, &str) -> bool) -> bool {
        self.any_candidate(text, |pattern, _| matches(pattern, text)) || self.exact.contains_key(text)
    }

    fn any_candidate(&self, text: &str, mut accept: impl FnMut(&str, usize) -> bool) -> bool {
        self.by_start.any(text, |length| text.get(..length), &mut accept)
            || self.by_end.any(text, |length| text.get(text.len() - length..), &mut accept)
    }
}

impl Extend<(String, usize)> for PatternSet {
    fn extend<I: IntoIterator<Item = (String, usize)>>(&mut self, patterns: I) {
        for (pattern, number) in patterns {
            match pattern.split_once('*').zip(pattern.rsplit_once('*')) {
                None => _ = self.exact.entry(pattern).or_insert(number),
                Some((("", _), (_, end))) => self.by_end.add(end.into(), pattern, number),
                Some(((start, _), _)) => self.by_start.add(start.into(), pattern, number),
            }
        }
    }
}

impl FromIterator<(String, usize)> for PatternSet {
    fn from_iter<I: IntoIterator<Item = (String, usize)>>(patterns: I) -> Self {
        let mut set = Self::default();
        set.extend(patterns);
        set
    }
}

impl Anchored {
    fn add(&mut self, anchor: String, pattern: String, number: usize) {
        if let Err(position) = self.lengths.binary_search(&anchor.len()) {
            self.lengths.insert(position, anchor.len());
        }
        self.patterns.entry(anchor).or_default().push((pattern, number));
    }

    fn any<'a>(
        &self,
        text: &str,
        anchor: impl Fn(usize) -> Option<&'a str>,
        accept: &mut impl FnMut(&str, usize) -> bool,
    ) -> bool {
        self.lengths.iter().take_while(|&&length| length <= text.len()).any(|&length| {
            let patterns = anchor(length).and_then(|anchor| self.patterns.get(anchor));
            patterns.is_some_and(|patterns| patterns.iter().any(|(pattern, number)| accept(pattern, *number)))
        })
    }
}
