//! The real service, its command line, and real gateways that follow it.

#[path = "../common/mod.rs"]
mod common;

mod audit;
mod decisions;
mod durability;
mod exchange;
mod registry;
mod revocation;
mod runs;
mod scim;
mod setup;
