//! Every rule of Remit, with no I/O, clock or randomness.

pub mod caller;
pub mod card;
pub mod config;
pub mod credential;
pub mod delegation;
pub mod document;
pub mod egress;
pub mod feeds;
pub mod json;
pub mod jws;
pub mod keys;
pub mod models;
pub mod path;
pub mod pattern;
pub mod policy;
pub mod record;
mod refusal;
pub mod reply;
mod request;
mod ruling;
pub mod run;
pub mod text;
pub mod tool_deny;

pub use caller::{Agent, Caller};
pub use config::{Config, Settings, Traffic};
pub use document::Document;
pub use policy::Policy;
pub use refusal::{Culprit, Reason, Refusal};
pub use remit_body::without_bom;
pub use request::{Head, Header, values as header_values};
pub use ruling::Ruling;
use sha2::{Digest, Sha256};

/// `sha256:` and the SHA-256 of `bytes` in hex.
pub fn digest(bytes: &[u8]) -> String {
    digest_text(Sha256::new_with_prefix(bytes))
}

fn digest_text(hasher: Sha256) -> String {
    format!("sha256:{}", hex::encode(hasher.finalize()))
}
