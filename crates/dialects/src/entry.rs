//! What a dialect says about one kind of op.

use shardwright_ir::ValueId;
use shardwright_sharding::Effort;

use crate::builder::RuleBuilder;
use crate::local::{Local, Results};

type Describe = fn(&mut RuleBuilder) -> Option<()>;

/// Writes this device's part of an op of which some port is not whole. New values need no names. It returns
/// `None`, having written nothing, where the op is simply [the same op on shards](Local::copy).
#[derive(Clone, Copy)]
enum LocalForm {
    Same,
    Single(fn(&mut Local) -> Option<ValueId>),
    Several(fn(&mut Local) -> Option<Results>),
}

/// How one kind of op is split.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Returns `None` for an op that it cannot describe, which then runs whole.
    pub(crate) describe: Describe,
    /// How the op is split, or why it is not, for the manual.
    pub(crate) summary: &'static str,
    form: LocalForm,
    /// Whether the form is written even where every port is whole.
    is_always_local: bool,
}

impl Entry {
    /// An op that is the same op on shards.
    pub(crate) const fn new(describe: Describe, summary: &'static str) -> Entry {
        Entry { describe, summary, form: LocalForm::Same, is_always_local: false }
    }

    /// An op that runs whole, with a warning.
    pub(crate) const fn without_rule(reason: &'static str) -> Entry {
        Entry::new(|_| None, reason)
    }

    /// With the local form of an op that has one result.
    pub(crate) const fn local(self, form: fn(&mut Local) -> Option<ValueId>) -> Entry {
        Entry { form: LocalForm::Single(form), ..self }
    }

    /// With its local form even where every port is whole.
    pub(crate) const fn always(self) -> Entry {
        Entry { is_always_local: true, ..self }
    }

    /// With the local form of an op that may have several results.
    pub(crate) const fn locals(self, form: fn(&mut Local) -> Option<Results>) -> Entry {
        Entry { form: LocalForm::Several(form), ..self }
    }

    /// Writes this device's part of an op of this kind.
    pub(crate) fn lower(self, local: &mut Local) -> Results {
        let is_whole =
            local.layouts.iter().all(|layout| layout.is_whole()) && local.option.splits.is_empty();
        let lowered = match self.form {
            _ if is_whole && !(self.is_always_local && local.rule.effort != Effort::Unknown) => {
                None
            }
            LocalForm::Same => None,
            LocalForm::Single(form) => form(local).map(|value| Results::from_slice(&[value])),
            LocalForm::Several(form) => form(local),
        };
        lowered.unwrap_or_else(|| local.copy())
    }
}
