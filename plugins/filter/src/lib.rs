//! The proxy-wasm filter. It only translates between the host and `remit_core`, which holds the rules.
//!
//! `root` loads a configuration into a `gateway`. Each request is an `exchange`, which goes through
//! `request` and then `reply`. Whatever differs between Envoy and Kong is in `host`.

#![cfg(target_family = "wasm")]

mod callout;
mod exchange;
mod gateway;
mod host;
mod polling;
mod reply;
mod request;
mod root;
mod shared;
mod telemetry;

proxy_wasm::main! {{
    // This also makes a panic, which the lints should have ruled out, say where it was.
    proxy_wasm::set_log_level(proxy_wasm::types::LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::<root::Root>::default());
}}
