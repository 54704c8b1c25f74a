//! Runs policy cases on the components, on Envoy and on other gateways.

pub mod rig;
