//! Rules of the tensor dialect.

use crate::RuleBuilder;

pub(super) fn describe(_rule: &mut RuleBuilder) -> Option<()> {
    None
}
