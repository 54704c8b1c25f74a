//! One case: as it is written, and what follows from that.

mod format;
mod short;

pub use self::format::*;
pub use self::short::Short;
