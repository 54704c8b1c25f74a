//! Egress through real Envoy, with the official Python A2A SDK on both sides.

#[path = "../common/mod.rs"]
mod common;
mod drift;
mod gateway;
mod sdk;
