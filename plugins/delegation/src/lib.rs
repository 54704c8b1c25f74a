//! The delegation check as a WebAssembly component.
