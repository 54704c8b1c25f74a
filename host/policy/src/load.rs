//! From a policy's file to its compiled rules.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use miette::Severity;
use remit_core::policy::Fault;
use remit_core::{Document, Policy};

use crate::key_files::{KeyFiles, ReadFile};
use crate::yaml::{Source, read_text};
use crate::{Finding, LoadError, compare, warnings, widening};

#[derive(Debug)]
pub struct Loaded {
    /// The rules, with their key files read in.
    pub policy: Arc<Policy>,
    /// What the policy's other files, such as its plugins, are relative to.
    pub folder: PathBuf,
    pub key_files: Vec<PathBuf>,
    pub source: Source,
}

pub fn load(path: impl AsRef<Path>) -> Result<Loaded, LoadError> {
    let path = path.as_ref();
    let source = Source::read(path).map_err(|error| match path.try_exists() {
        Ok(false) => error.with_help("run `remit init` to write a policy, or name one with `--policy FILE`"),
        _ => error,
    })?;
    compile(source, folder_of(path))
}

/// Compiles a policy that has been read, with key files relative to `folder`.
pub fn compile(source: Source, folder: &Path) -> Result<Loaded, LoadError> {
    compile_with(source, folder, &mut |file| read_text(File::open(folder.join(file))?))
}

impl Loaded {
    /// The line, from 1, of a rule such as `agents.deniedTools[1]`.
    pub fn line_of(&self, rule: &str) -> Option<usize> {
        self.source.line_of(rule)
    }

    /// What is valid, but probably not what the author meant.
    pub fn warnings(&self) -> Vec<Finding> {
        self.notes(warnings::of(self.policy.document()))
    }

    /// The profiles and units that try to widen, and all that this policy allows and `earlier` did not.
    pub fn loosenings(&self, earlier: Option<&Policy>) -> Vec<Finding> {
        let mut found = widening::attempts(self.policy.document(), earlier.map(Policy::document));
        found.extend(earlier.into_iter().flat_map(|earlier| compare::loosenings(earlier, &self.policy)));
        self.notes(found)
    }

    fn notes(&self, faults: Vec<Fault>) -> Vec<Finding> {
        let mut notes: Vec<_> = faults.into_iter().map(|fault| self.source.finding(fault)).collect();
        notes.iter_mut().for_each(|note| note.severity = Severity::Warning);
        notes.sort_by_key(|note| (note.line, note.column));
        notes
    }
}

pub(crate) fn compile_with(source: Source, folder: &Path, read: ReadFile) -> Result<Loaded, LoadError> {
    let mut document: Document = source.parse_limits()?;
    let mut key_files = Vec::new();
    let files = KeyFiles::read_into(&mut document, &mut |file| {
        key_files.push(folder.join(file));
        read(file)
    });
    match Policy::new(document) {
        Ok(policy) if files.faults.is_empty() => {
            Ok(Loaded { policy: policy.into(), folder: folder.into(), key_files, source })
        }
        compiled => {
            let faults = compiled.err().into_iter().flatten().filter_map(|fault| files.as_written(fault));
            Err(source.errors(files.faults.iter().cloned().chain(faults)))
        }
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
