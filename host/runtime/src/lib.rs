//! Runs the policy components in wasmtime.
