//! Prose and source code. As in real code, about one byte in twenty needs a JSON escape.

use fastrand::Rng;

const WORDS: &str = "the a of to in and is that for with this request file test value error path buffer config \
    client handler result index token cache parser worker session record should returns checks reads writes before \
    after every empty missing first last function module because instead already timeout retry message limit";

/// `$` stands for a name, `~` for a few words and `#` for a number.
const CODE: &[&str] = &[
    "",
    "",
    "}",
    "}",
    "});",
    "} else {",
    "pub fn $(&self, $: &str) -> Result<Vec<u8>, Error> {",
    "let $ = self.$.get(&$).ok_or(Error::Missing)?;",
    "return Err(format!(\"~: {$}\\n\").into());",
    "assert_eq!($.len(), #, \"~\");",
    "for ($, $) in $.iter().enumerate() {",
    "/// ~ ~.",
    "def $(self, $: dict[str, int], $=None):",
    "\"\"\"~ ~.\"\"\"",
    "$ = re.compile(r\"^(\\w+)\\s*=\\s*(\\d{#})$\")",
    "raise ValueError(f\"~ {$!r}\")",
    "if $ is not None and $[\"$\"] > #:",
    "import { $, $ } from \"./$/$.js\";",
    "const $ = await $.$({ $: \"$\", $: [#, #] });",
    "// ~ — ~",
    "\tif err := $.$(ctx, &$); err != nil {",
    "\t\treturn nil, fmt.Errorf(\"~: %w\", err)",
    "\"$\": {\"type\": \"string\", \"model\": \"$\", \"tools\": []},",
];

pub struct Writer {
    pub rng: Rng,
    words: Vec<&'static str>,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), words: WORDS.split_whitespace().collect() }
    }

    pub fn name(&mut self) -> String {
        self.words(1..=2).join("_")
    }

    pub fn prose(&mut self, length: usize) -> String {
        filled(length, || self.words(5..=18).join(" ") + if self.rng.u8(..4) == 0 { ".\n\n" } else { ". " })
    }

    pub fn code(&mut self, length: usize) -> String {
        filled(length, || {
            let mut line = "    ".repeat(self.rng.usize(..4));
            for character in CODE[self.rng.usize(..CODE.len())].chars() {
                match character {
                    '$' => line += &self.name(),
                    '~' => line += &self.words(2..=4).join(" "),
                    '#' => line += &self.rng.u16(..500).to_string(),
                    other => line.push(other),
                }
            }
            line + "\n"
        })
    }

    /// Runs of Chinese, Cyrillic, Arabic and emoji.
    pub fn non_latin(&mut self, length: usize) -> String {
        let scripts = ['一'..='龥', 'а'..='я', 'ا'..='غ', '😀'..='🙏'];
        filled(length, || {
            let script = &scripts[self.rng.usize(..scripts.len())];
            (0..self.rng.usize(2..12)).map(|_| self.rng.char(script.clone())).chain([' ']).collect()
        })
    }

    fn words(&mut self, count: std::ops::RangeInclusive<usize>) -> Vec<&'static str> {
        (0..self.rng.usize(count)).map(|_| self.words[self.rng.usize(..self.words.len())]).collect()
    }
}

fn filled(length: usize, mut piece: impl FnMut() -> String) -> String {
    let mut text = String::new();
    while text.len() < length {
        text += &piece();
    }
    text.truncate(text.floor_char_boundary(length));
    text
}
