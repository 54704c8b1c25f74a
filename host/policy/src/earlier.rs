//! Loads the policy that a new one is compared with.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::load::{compile_with, folder_of};
use crate::yaml::{Source, read_text};
use crate::{LoadError, Loaded};

#[derive(Debug)]
pub struct Earlier {
    pub loaded: Loaded,
    /// Key files of which only today's copy was at hand, so that a change in them cannot be seen.
    pub shared_key_files: BTreeSet<String>,
}

impl Earlier {
    /// Reads a copy of an earlier policy. A key file that is not beside it is taken from beside `current`.
    pub fn from_file(path: &Path, current: &Loaded) -> Result<Self, LoadError> {
        let mut shared_key_files = BTreeSet::new();
        let loaded = compile_with(Source::read(path)?, folder_of(path), &mut |file| {
            let todays = current.folder.join(file).canonicalize();
            let found = match (folder_of(path).join(file).canonicalize(), &todays) {
                (Err(_), Ok(todays)) => todays.clone(),
                (own, _) => own?,
            };
            if todays.is_ok_and(|todays| todays == found) {
                shared_key_files.insert(file.to_owned());
            }
            read_text(File::open(found)?)
        })?;
        Ok(Self { loaded, shared_key_files })
    }

    /// Reads the policy at `path`, and its key files, as git has them at `revision`.
    pub fn from_git(revision: &str, path: &Path) -> Result<Self, LoadError> {
        let folder = folder_of(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let source = Source::of_read(&format!("{revision}:{name}"), committed(folder, revision, &name))?;
        let mut shared_key_files = BTreeSet::new();
        let loaded = compile_with(source, folder, &mut |file| {
            if Path::new(file).is_relative() {
                return committed(folder, revision, file);
            }
            shared_key_files.insert(file.to_owned());
            read_text(File::open(file)?)
        })?;
        Ok(Self { loaded, shared_key_files })
    }
}

fn committed(folder: &Path, revision: &str, file: &str) -> io::Result<String> {
    let output = Command::new("git")
        .current_dir(folder)
        .args(["cat-file", "--end-of-options", "blob", &format!("{revision}:./{file}")])
        .output()
        .map_err(|error| io::Error::other(format!("git did not start: {error}")))?;
    if !output.status.success() {
        return Err(io::Error::other(format!(
            "git says: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    read_text(output.stdout.as_slice())
}
