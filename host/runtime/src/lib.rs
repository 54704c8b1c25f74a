//! Runs the policy components in wasmtime.
//!
//! A [`Runtime`] loads a policy into a [`Gate`], which decides requests from any number of threads.
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```

mod bindings;
mod builtin;
mod cache;
mod decision;
mod error;
mod feeds;
mod gate;
mod plugin;
mod pool;
mod reply;
mod runtime;
mod sandbox;

pub use bindings::egress::Remote;
pub use cache::default_folder as cache_folder;
pub use decision::Decision;
pub use error::Error;
pub use gate::{Body, Gate};
pub use reply::ReplyFilter;
pub use runtime::Runtime;
