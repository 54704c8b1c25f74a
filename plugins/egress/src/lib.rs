//! The egress check as a WebAssembly component.
