//! Patterns in which `*` stands for any run of characters.

/// Whether all of `text` matches. Takes time in proportion to the lengths, whatever the input.
///
/// With a pattern as `text`, this tells whether `pattern` matches everything that the other does.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    text.strip_prefix(first)
        .and_then(|text| text.strip_suffix(last))
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| text.split_once(part).map(|(_, after)| after))
        })
        .is_some()
}

/// As [`matches`], but `*` stops at the characters with which routers join or qualify models (D4).
pub fn matches_model(pattern: &str, model: &str) -> bool {
    let is_separator = |character: char| matches!(character, '/' | ',') || character.is_whitespace();
    pattern.matches(is_separator).eq(model.matches(is_separator))
        && pattern.split(is_separator).zip(model.split(is_separator)).all(|(part, text)| matches(part, text))
}
