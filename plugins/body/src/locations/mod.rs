//! Where providers name models and tools (T5). A new place is one row here.
//!
//! Whatever no row leads to is text, history, a schema or arguments, and declares nothing (T6).

mod agents;
mod gemini;
mod inference;
mod tools;

pub use self::agents::*;
pub use self::gemini::*;
pub use self::inference::*;
pub use self::tools::*;
