//! The commands for policy authors and operators that need no running authority.

#[path = "../common/mod.rs"]
mod common;

mod build;
mod cases;
mod check;
mod conformance;
mod manual;
mod plugins;
mod report;
