//! Reading, checking and comparing policy files.

mod common;
mod faults;
mod saved_forms;
