//! Rules of the arith dialect.

use crate::RuleBuilder;

pub(super) fn describe(_rule: &mut RuleBuilder) -> Option<()> {
    None
}
