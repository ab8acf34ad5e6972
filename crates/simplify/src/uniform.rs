//! Which devices are known to hold the same value.

use std::borrow::Borrow;

use shardwright_ir::{AttrId, Body, Family, Key, OpId, OpKind, Table};

/// The devices that one collective joins. The order of the axes does not matter here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Group {
    grid: Option<AttrId>,
    /// One bit per axis.
    axes: u32,
}

impl Group {
    pub(crate) fn of(body: &Body<impl Borrow<Table>>, collective: OpId) -> Group {
        let axes = body.array_attr(collective, Key::GRID_AXES).iter();
        let axes = axes.fold(0, |bits, &axis| bits | 1u32.wrapping_shl(axis as u32));
        Group { grid: body.attr_id(collective, Key::GRID), axes }
    }
}

/// Where a value is the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Uniform {
    Unknown,
    Within(Group),
    Everywhere,
}

impl Uniform {
    /// Where the results of `op` are the same, given where each of its `operands` is.
    pub(crate) fn of(
        body: &Body<impl Borrow<Table>>,
        op: OpId,
        operands: impl Iterator<Item = Uniform>,
    ) -> Uniform {
        use OpKind::*;
        let inputs = operands.fold(Uniform::Everywhere, Uniform::and);
        match body.kind(op) {
            ShardAllGather | ShardAllReduce => {
                let group = Group::of(body, op);
                match inputs {
                    Uniform::Everywhere => inputs,
                    Uniform::Within(inner) if inner.grid == group.grid => {
                        Uniform::Within(Group { axes: inner.axes | group.axes, ..group })
                    }
                    _ => Uniform::Within(group),
                }
            }
            kind if kind.has_effect() || !body.regions(op).is_empty() => Uniform::Unknown,
            kind if matches!(kind.family(), Family::Collective | Family::GridQuery) => {
                Uniform::Unknown
            }
            _ => inputs,
        }
    }

    /// Whether all the devices of `group` hold the same.
    pub(crate) fn covers(self, group: Group) -> bool {
        self.and(Uniform::Within(group)) == Uniform::Within(group)
    }

    fn and(self, other: Uniform) -> Uniform {
        match (self, other) {
            (Uniform::Everywhere, known) | (known, Uniform::Everywhere) => known,
            (Uniform::Within(a), Uniform::Within(b)) if a.grid == b.grid => {
                Uniform::Within(Group { axes: a.axes & b.axes, ..a })
            }
            _ => Uniform::Unknown,
        }
    }
}
