//! Rules for users' own ops.

use crate::RuleBuilder;

/// The rules that an embedder has registered, by op name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CustomRules {}

impl CustomRules {
    pub(super) fn describe(&self, _rule: &mut RuleBuilder) -> Option<()> {
        None
    }
}
