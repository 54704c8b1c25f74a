//! Why a policy cannot be loaded.

use remit_core::policy::Fault;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The policy does not suit the settings, or one of its plugins cannot be used.
    #[error("{}", .0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))]
    Policy(Vec<Fault>),
    #[error("the WebAssembly runtime cannot start: {0}")]
    Runtime(String),
}

impl Error {
    pub(crate) fn runtime(cause: impl std::fmt::Display) -> Self {
        Self::Runtime(format!("{cause:#}"))
    }
}
