//! The proxy-wasm filter for Envoy and Kong.
