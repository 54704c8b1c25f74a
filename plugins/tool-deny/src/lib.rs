//! The tool and model check as a WebAssembly component.
