//! What is said about a file, and where in it.

use std::fmt::{self, Display};

use miette::{Diagnostic, LabeledSpan, Severity, SourceCode};
use remit_core::policy::Fault;
use remit_core::text::escaped;
use serde::Serialize;

use crate::yaml::excerpt::{Excerpt, masked};

/// Why a file cannot be used: every fault that was found in it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.first)]
pub struct LoadError {
    first: Box<Finding>,
    others: Vec<Finding>,
}

/// One fault, warning or loosening. Its text is safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub file: String,
    pub line: Option<usize>,
    pub column: Option<usize>,
    /// As rules are named: `agents.deniedTools[1]`. Empty where the file could not be read that far.
    pub path: String,
    pub message: String,
    pub help: Option<String>,
    #[serde(skip)]
    pub(crate) severity: Severity,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
}

impl LoadError {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        std::iter::once(&*self.first).chain(&self.others)
    }

    pub(crate) fn new(first: Finding, others: Vec<Finding>) -> Self {
        Self { first: Box::new(first), others }
    }

    pub(crate) fn with_help(mut self, help: &str) -> Self {
        self.first.help = Some(help.into());
        self
    }
}

impl Finding {
    pub(crate) fn new(file: &str, fault: Fault) -> Self {
        let safe = |text: &str| escaped(&masked(text));
        Self {
            file: escaped(file),
            line: None,
            column: None,
            path: safe(&fault.path),
            message: safe(&fault.message),
            help: fault.help.as_deref().map(safe),
            severity: Severity::Error,
            excerpt: None,
        }
    }

    pub(crate) fn at(self, line: usize, column: usize, excerpt: Option<Excerpt>) -> Self {
        Self { line: Some(line), column: Some(column), excerpt, ..self }
    }
}

impl From<Finding> for LoadError {
    fn from(finding: Finding) -> Self {
        Self::new(finding, Vec::new())
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:", self.file)?;
        if let Some((line, column)) = self.line.zip(self.column) {
            write!(out, "{line}:{column}:")?;
        }
        if !self.path.is_empty() {
            write!(out, " {}:", self.path)?;
        }
        write!(out, " {}", self.message)
    }
}

impl std::error::Error for Finding {}

impl Diagnostic for Finding {
    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(self.excerpt.as_ref()?.label())))
    }
}

impl Diagnostic for LoadError {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.first.help()
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.first.source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.first.labels()
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn Diagnostic> + '_>> {
        Some(Box::new(self.others.iter().map(|finding| finding as &dyn Diagnostic)))
    }
}
