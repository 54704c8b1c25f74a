//! Where compiled components are kept between runs.
//!
//! The files are native code that is run unchecked, so the folder must be out of everyone else's reach.

use std::env;
use std::fs::DirBuilder;
use std::io::{Error, Result};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use remit_core::text::escaped;
use wasmtime::{Cache, CacheConfig};

const STICKY: u32 = 0o1000;

/// `$REMIT_CACHE_DIR`, else `$XDG_CACHE_HOME/remit`, else `~/.cache/remit`.
pub fn default_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("REMIT_CACHE_DIR")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("remit")))
        .or_else(|| Some(env::home_dir()?.join(".cache/remit")))
}

pub fn open(folder: &Path) -> Result<Cache> {
    // Wasmtime deletes what it does not know from its folder, so it gets one of its own.
    let folder = folder.join("remit-components");
    let located = |error| Error::other(format!("{}: {error}", shown(&folder)));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(located)?;
    let folder = folder.canonicalize().map_err(located)?;
    check_private(&folder)?;
    let mut config = CacheConfig::new();
    config.with_directory(folder);
    Cache::new(config).map_err(Error::other)
}

/// Whoever can write to a folder above could put another in its place, unless the sticky bit stops them.
fn check_private(folder: &Path) -> Result<()> {
    let user = rustix::process::geteuid().as_raw();
    for path in folder.ancestors() {
        let metadata = path.metadata()?;
        let (owner, mode) = (metadata.uid(), metadata.mode());
        let is_private = if path == folder {
            owner == user && mode & 0o077 == 0
        } else {
            [user, 0].contains(&owner) && (mode & 0o022 == 0 || mode & STICKY != 0)
        };
        if !is_private {
            return Err(Error::other(format!("{} is open to other users", shown(path))));
        }
    }
    Ok(())
}

fn shown(path: &Path) -> String {
    escaped(&path.to_string_lossy())
}
