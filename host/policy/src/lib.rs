//! Reads policy files, points at their faults and compares them.

mod finding;
mod key_files;
mod load;
mod warnings;
pub mod yaml;

pub use finding::{Finding, LoadError};
pub use load::{Loaded, compile, load};
