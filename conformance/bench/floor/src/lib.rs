//! Waits for a request's body, copies it into WebAssembly, and lets it go on.

#![cfg(target_family = "wasm")]

use proxy_wasm::traits::{Context, HttpContext};
use proxy_wasm::types::Action;

proxy_wasm::main! {{
    proxy_wasm::set_http_context(|_, _| Box::new(Floor));
}}

struct Floor;

impl Context for Floor {}

impl HttpContext for Floor {
    fn on_http_request_body(&mut self, size: usize, end_of_stream: bool) -> Action {
        if !end_of_stream {
            return Action::Pause;
        }
        // The benchmark takes a 200 as proof that the copy was made.
        if self.get_http_request_body(0, size).map_or(0, |body| body.len()) != size {
            self.send_http_response(500, Vec::new(), None);
        }
        Action::Continue
    }
}
