//! The check on models and tools (D4, T1-T11).

use crate::Document;
use crate::policy::Faults;

#[derive(Debug)]
pub(crate) struct ToolRules;

impl ToolRules {
    pub fn compile(_document: &Document, _faults: &mut Faults) -> Self {
        Self
    }
}
