//! The options of one function, and the layouts that they give the ports of its nodes.

use std::ops::Index;
use std::sync::Arc;

use shardwright_ir::Pooled;

use crate::interner::{Interner, Number};
use crate::{LayoutId, ShardingOption};

/// An option in a [`ChoiceTable`]. Nodes with different rules can have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OptionId(Number);

impl OptionId {
    /// The option that splits nothing, which is also that of every node without a rule.
    pub const WHOLE: OptionId = OptionId(Number::FIRST);

    /// A small number for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}

/// A choice in a [`ChoiceTable`]: an option of a node, with the layout that it gives each port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChoiceId(Number);

impl ChoiceId {
    /// The choice that leaves every port of any node whole.
    pub const WHOLE: ChoiceId = ChoiceId(Number::FIRST);

    /// A small number for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Choice {
    option: OptionId,
    ports: Pooled,
}

/// The interned options and the choices of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChoiceTable {
    options: Interner<ShardingOption>,
    choices: Vec<Choice>,
    ports: Vec<LayoutId>,
}

impl Default for ChoiceTable {
    fn default() -> ChoiceTable {
        ChoiceTable::with_capacity(0)
    }
}

impl ChoiceTable {
    /// Only the whole choice, and room for those of about this many rules.
    pub fn with_capacity(rules: usize) -> ChoiceTable {
        let mut table = ChoiceTable {
            options: Interner::with_capacity(rules),
            choices: Vec::with_capacity(3 * rules),
            ports: Vec::with_capacity(8 * rules),
        };
        table.add(OptionId::WHOLE, &[LayoutId::WHOLE; 2]);
        table
    }

    /// The id of `option`.
    pub fn intern(&mut self, option: &ShardingOption) -> OptionId {
        if option.is_whole() { OptionId::WHOLE } else { OptionId(self.options.intern(option)) }
    }

    /// Adds a choice.
    #[inline]
    pub fn add(&mut self, option: OptionId, ports: &[LayoutId]) -> ChoiceId {
        let ports = Pooled::append(&mut self.ports, ports.iter().copied());
        self.choices.push(Choice { option, ports });
        ChoiceId(Number::at(self.choices.len() - 1))
    }

    /// The option of `choice`.
    #[inline]
    pub fn option(&self, choice: ChoiceId) -> OptionId {
        self.choices[choice.index()].option
    }

    /// The option with this id, for those who keep it.
    #[inline]
    pub fn shared(&self, id: OptionId) -> &Arc<ShardingOption> {
        &self.options.values()[id.index()]
    }

    /// The number of options.
    pub fn option_count(&self) -> usize {
        self.options.values().len()
    }

    /// The number of choices.
    pub fn choice_count(&self) -> usize {
        self.choices.len()
    }

    /// Every choice, in order.
    pub fn ids(&self) -> impl Iterator<Item = ChoiceId> + use<> {
        (0..self.choices.len()).map(|index| ChoiceId(Number::at(index)))
    }

    pub(super) fn extends(&self, other: &ChoiceTable) -> bool {
        self.options.extends(&other.options)
            && self.choices.starts_with(&other.choices)
            && self.ports.starts_with(&other.ports)
    }

    /// The layout of each port under `choice`. [`ChoiceId::WHOLE`] lists only two, as for an annotation.
    #[inline]
    pub fn ports(&self, choice: ChoiceId) -> &[LayoutId] {
        self.choices[choice.index()].ports.of(&self.ports)
    }

    /// The layout of one port under `choice`.
    #[inline]
    pub fn port(&self, choice: ChoiceId, port: usize) -> LayoutId {
        self.ports(choice).get(port).copied().unwrap_or(LayoutId::WHOLE)
    }
}

impl Index<OptionId> for ChoiceTable {
    type Output = ShardingOption;

    #[inline]
    fn index(&self, id: OptionId) -> &ShardingOption {
        self.shared(id)
    }
}
