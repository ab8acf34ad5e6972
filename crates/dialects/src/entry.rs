//! What a dialect says about one kind of op.

use shardwright_ir::ValueId;

use crate::builder::RuleBuilder;
use crate::local::{Local, Results};

type Describe = fn(&mut RuleBuilder) -> Option<()>;

/// Writes this device's part of an op of which some port is not whole. New values need no names. It returns
/// `None`, having written nothing, where the op is simply [the same op on shards](Local::copy).
#[derive(Clone, Copy)]
pub(crate) enum LocalForm {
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
    pub(crate) form: LocalForm,
    /// Whether the form is written even where every port is whole.
    pub(crate) is_always_local: bool,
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
}
