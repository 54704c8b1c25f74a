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

use std::cell::Cell;

thread_local! {
    static SEES_REPLIES: Cell<bool> = const { Cell::new(true) };
}

proxy_wasm::main! {{
    // This also makes a panic, which the lints should have ruled out, say where it was.
    proxy_wasm::set_log_level(proxy_wasm::types::LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::<root::Root>::default());
}}

/// Takes the place of `_initialize` in the module from which `remit-modules` has cut the reply callbacks.
#[expect(unsafe_code, reason = "no other symbol has this name")]
#[unsafe(no_mangle)]
extern "C" fn initialize_without_replies() {
    SEES_REPLIES.set(false);
    _initialize();
}
