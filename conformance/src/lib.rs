//! Runs policy cases on the components, on Envoy and on other gateways.

#[allow(dead_code)]
mod case;
mod error;
#[allow(dead_code)]
mod keyless;
pub mod rig;
#[allow(dead_code)]
mod template;

pub use error::{Error, Result};
pub use keyless::Keyless;
