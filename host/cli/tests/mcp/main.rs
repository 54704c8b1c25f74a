//! MCP traffic through real Envoy (T10), with the official Python SDK on both sides.

#[path = "../common/mod.rs"]
mod common;
mod gateway;
mod lists;
mod sdk;
