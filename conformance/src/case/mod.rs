//! One case, as it is written.

mod defaults;
mod format;
mod short;

pub use self::format::*;
pub use self::short::Short;
