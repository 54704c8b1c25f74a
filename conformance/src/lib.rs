//! Runs policy cases on the components, on Envoy and on other gateways.
//!
//! A [`Suite`] reads case files. An [`Engine`] sends each case's request and observes what happens, `judge`
//! compares that with what the case expects, and a [`Report`] tells of it.

mod case;
mod coverage;
mod engine;
mod error;
mod forms;
mod judge;
mod keyless;
mod report;
pub mod rig;
pub mod spec;
mod suite;
mod template;
mod trial;

pub use engine::Engine;
pub use error::{Error, Result};
pub use forms::{Form, Recorded};
pub use keyless::Keyless;
pub use report::Report;
pub use suite::Suite;
