//! Patterns in which `*` stands for any run of characters.

use foldhash::HashMap;

/// Whether all of `text` matches. Takes time in proportion to the lengths, whatever the input.
///
/// With a pattern as `text`, this tells whether `pattern` matches everything that the other does.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some((middle, last)) = rest.rsplit_once('*') else {
        return text.strip_prefix(first).is_some_and(|text| text.ends_with(rest));
    };
    text.strip_prefix(first)
        .and_then(|text| text.strip_suffix(last))
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| text.split_once(part).map(|(_, after)| after))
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
        self.first_by(text, matches)
    }

    /// The same, where `matches` asks for at least what [`matches`] does.
    pub fn first_by(&self, text: &str, matches: impl Fn(&str, &str) -> bool) -> Option<usize> {
        let starts = self.by_start.candidates(text, |length| text.get(..length));
        let ends = self.by_end.candidates(text, |length| text.get(text.len() - length..));
        let matching = starts.chain(ends).filter(|(pattern, _)| matches(pattern, text));
        matching.map(|(_, number)| number).chain(self.exact.get(text)).min().copied()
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

    fn candidates<'a>(
        &'a self,
        text: &'a str,
        anchor: impl Fn(usize) -> Option<&'a str>,
    ) -> impl Iterator<Item = &'a (String, usize)> {
        let lengths = self.lengths.iter().take_while(move |&&length| length <= text.len());
        lengths.filter_map(move |&length| self.patterns.get(anchor(length)?)).flatten()
    }
}
