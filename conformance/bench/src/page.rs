//! Tables in Markdown, and their places in docs/performance.md.

use std::fs;
use std::path::Path;

use crate::Result;

/// Prints each row as it comes, so that a long run shows its progress.
pub struct Table(String);

impl Table {
    /// The first column holds names, and the others figures.
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let columns: Vec<String> = columns.into_iter().map(Into::into).collect();
        let mut table = Self(String::new());
        println!();
        table.row(&columns[0], columns[1..].to_vec());
        table.row("---", vec!["---:".into(); columns.len() - 1]);
        table
    }

    pub fn row(&mut self, name: &str, figures: impl IntoIterator<Item = String>) {
        let cells: Vec<_> = [name.to_owned()].into_iter().chain(figures).collect();
        let line = format!("| {} |\n", cells.join(" | "));
        print!("{line}");
        self.0 += &line;
    }

    /// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`, if there is a page to write to.
    pub fn publish(&self, page: Option<&Path>, name: &str) -> Result<()> {
        let Some(page) = page else { return Ok(()) };
        let text = fs::read_to_string(page)?;
        let (open, close) = (format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
        let missing = || format!("{} has no markers for `{name}`", page.display());
        let (before, rest) = text.split_once(&open).ok_or_else(missing)?;
        let (_, after) = rest.split_once(&close).ok_or_else(missing)?;
        Ok(fs::write(page, format!("{before}{open}\n{}\n{close}{after}", self.0))?)
    }
}
