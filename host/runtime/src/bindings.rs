//! The host's side of `wit/`.

#[path = "../../../wit/rust/convert.rs"]
mod convert;

pub use self::convert::each;
pub use self::exports::remit::policy::{delegation, egress, plugin, tool_deny, types as wit};

// One world for all four, so that they share one set of types. Each interface is looked up by itself.
wasmtime::component::bindgen!({
    path: "../../wit",
    world: "remit:host/all",
    inline: "
        package remit:host;
        world all {
            export remit:policy/types@0.1.0;
            export remit:policy/delegation@0.1.0;
            export remit:policy/tool-deny@0.1.0;
            export remit:policy/egress@0.1.0;
            export remit:policy/plugin@0.1.0;
        }
    ",
});
