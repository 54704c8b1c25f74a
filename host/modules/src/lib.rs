//! The WebAssembly modules, as built from `plugins/`.

/// The proxy-wasm filter.
pub const FILTER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/remit-filter.wasm"));
/// The delegation component.
pub const DELEGATION: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/remit-delegation.wasm"));
/// The tool-deny component.
pub const TOOL_DENY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/remit-tool-deny.wasm"));
/// The egress component.
pub const EGRESS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/remit-egress.wasm"));
