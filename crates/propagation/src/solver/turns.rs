//! In which order and by which rule the nodes of a sweep choose.

/// How a sweep settles a conflict between operands.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Bias {
    /// It takes what is cheapest at that op.
    #[default]
    Cheapest,
    /// The operand with the longest computation behind it stays as it is, and weights move. This
    /// can cost more at one op and save it at the next ones.
    Activations,
}

/// One way through the nodes that have yet to choose. The directions alternate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pass(u8);

impl Pass {
    /// Before the first pass.
    pub(crate) const GIVEN: Pass = Pass(0);
    /// The nodes that nothing has reached by then run whole.
    pub(crate) const LAST: Pass = Pass(9);

    /// The first in which a constraint of this priority has its turn. Those before it have spread both ways.
    pub(crate) fn of_priority(priority: u8) -> Pass {
        Pass(1 + 2 * priority.min(3))
    }

    pub(crate) fn all() -> impl Iterator<Item = Pass> {
        (1..=Pass::LAST.0).map(Pass)
    }

    pub(crate) fn is_backward(self) -> bool {
        self != Pass::GIVEN && self.0.is_multiple_of(2)
    }
}

/// When and how a node has chosen.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub(crate) pass: Pass,
    pub(crate) conflict: Conflict,
}

impl Turn {
    pub(crate) const GIVEN: Turn = Turn { pass: Pass::GIVEN, conflict: Conflict::None };
    pub(crate) const NEVER: Turn = Turn { pass: Pass(u8::MAX), conflict: Conflict::None };
}

/// How far the operands of a node were from agreeing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Conflict {
    /// There was only one choice.
    None,
    /// Both biases would take the cheapest one.
    Contested,
    /// The biases would choose differently.
    Disputed,
}
