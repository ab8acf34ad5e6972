//! What a schedule needs to know about the steps of one segment.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::{AttrId, Body, Column, Key, Name, OpKind, OwnedName, Scalar, Type, ValueId};
use shardwright_sharding::{Layout, Machine, NodeKind, Outline, OutlineMap, Wire, WireId};

use super::{Change, Preparation, Transfer};
use crate::{Conversion, Decisions, Making, Placement, Shard, ShardId, Step, Steps};

/// The steps of a segment, with their times and what each reshard waits for.
#[derive(Debug, PartialEq)]
pub struct Agenda {
    /// One for each step.
    pub(super) entries: Vec<Entry>,
    /// The last step that defines each wire.
    pub(super) defined: Column<Wire, Option<u32>>,
    /// How often the first copy of each wire is read.
    pub(super) reads: Column<Wire, u32>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Entry {
    /// An op that takes about these seconds.
    Work(f64),
    /// The same for one that can be repeated where a reshard of its result starts, as the cast of a weight is.
    Prelude(f64, Box<Prelude>),
    /// A conversion with a result of this name, and what it does if it sends something and can move.
    Convert(OwnedName, Option<Box<(Arc<Transfer>, Input)>>),
    Enter,
    Leave,
    Hand,
}

/// An op that a batch can repeat.
#[derive(Debug, PartialEq)]
pub(super) struct Prelude {
    pub(super) preparation: Preparation,
    pub(super) input: Input,
    pub(super) result: WireId,
    pub(super) name: OwnedName,
}

/// A shard that a step reads.
#[derive(Debug, PartialEq)]
pub(super) struct Input {
    pub(super) shard: ShardId,
    pub(super) name: OwnedName,
    pub(super) is_import: bool,
    /// The tensor as the source names it. An annotation may have given the shard's own tensor that name.
    pub(super) wire: WireId,
    /// The step of this segment that has defined that.
    pub(super) defined: Option<u32>,
    /// The step of this segment that has converted it to the shard.
    pub(super) converted: Option<u32>,
}

struct Reader<'a> {
    body: &'a Body,
    outline: &'a Outline,
    map: &'a OutlineMap,
    decisions: &'a Decisions,
    defined: Column<Wire, Option<u32>>,
    converted: Column<Shard, Option<u32>>,
}

impl Agenda {
    /// That of the segment with this `body`, outline and `steps`.
    pub fn new(
        body: &Body,
        outline: &Outline,
        map: &OutlineMap,
        steps: &Steps,
        machine: &Machine,
    ) -> Agenda {
        let decisions = &*steps.decisions;
        let (defined, converted) = (
            Column::filled(outline.wires.len(), None),
            Column::filled(decisions.shards.len(), None),
        );
        let mut reader = Reader { body, outline, map, decisions, defined, converted };
        let mut known = FxHashMap::default();
        let entry = |(number, step): (u32, &Step)| match *step {
            Step::Op(ref placement) => {
                let node = &outline.nodes[placement.node];
                let seconds = match node.kind {
                    NodeKind::Op(rule) => {
                        *known.entry((rule, placement.option)).or_insert_with(|| {
                            let ports = decisions.ports(placement).iter();
                            let layouts = ports.map(|it| {
                                it.shard.map_or(Layout::whole(), |it| decisions.layout(it))
                            });
                            let option = &decisions.options[placement.option as usize];
                            machine.op_seconds(&outline.rules[rule as usize], option, layouts)
                        })
                    }
                    _ => 0.0,
                };
                let prelude = reader.prelude(placement);
                node.results().for_each(|wire| reader.defined[wire] = Some(number));
                prelude.map_or(Entry::Work(seconds), |it| Entry::Prelude(seconds, Box::new(it)))
            }
            Step::Convert(ref conversion) => {
                let movable = reader.movable(conversion).map(Box::new);
                reader.converted[conversion.to] = Some(number);
                Entry::Convert(body.table().owned_name(conversion.name), movable)
            }
            Step::Enter(_, block) => {
                reader.define(block.iter().flat_map(|&it| body.arguments(it)).copied(), number);
                Entry::Enter
            }
            Step::Leave(..) => Entry::Leave,
            Step::Hand(op) => {
                reader.define(body.results(op), number);
                Entry::Hand
            }
        };
        let entries = (0..).zip(&steps.list).map(entry).collect();
        Agenda { entries, reads: reader.reads(), defined: reader.defined }
    }
}

impl Reader<'_> {
    fn define(&mut self, values: impl Iterator<Item = ValueId>, step: u32) {
        values
            .filter_map(|value| self.map.wires[value])
            .for_each(|it| self.defined[it] = Some(step));
    }

    fn movable(&self, conversion: &Conversion) -> Option<(Arc<Transfer>, Input)> {
        let Conversion { from, to, name, ref moves, is_repeated, .. } = *conversion;
        let (moves, wire) = (moves.as_ref()?, self.decisions.shards[to].wire);
        let (tensor, table) = (self.body.tensor(self.map.values[wire]?)?, self.body.table());
        let ends = [from, to]
            .map(|it| self.decisions.layouts[self.decisions.shards[it].layout as usize].clone());
        let is_plain = |layout: &Arc<Layout>| layout.axes().all(|axis| !axis.dynamic);
        let can_move = moves.iter().any(|step| step.bytes > 0.0)
            && tensor.element_count().is_some_and(|count| count > 0)
            && ends.iter().all(is_plain)
            && table.owned_name(name) == self.name(to);
        let (scalar, shape) = (self.scalar(wire).filter(|_| can_move)?, tensor.shape.clone());
        let transfer = Transfer {
            name: self.name(to),
            shape,
            scalar,
            ends,
            moves: moves.clone(),
            is_repeated,
        };
        Some((Arc::new(transfer), self.input(from, wire)))
    }

    fn prelude(&self, placement: &Placement) -> Option<Prelude> {
        use OpKind::*;
        let (body, op, node) =
            (self.body, self.map.ops[placement.node], &self.outline.nodes[placement.node]);
        let change = match body.kind(op) {
            kind @ (StablehloConvert | ArithTruncf | ArithExtf | TosaCast)
                if body[op].attrs == AttrId::EMPTY =>
            {
                Change::Cast(kind)
            }
            StablehloTranspose | LinalgTranspose => {
                Change::Transpose(body.array_attr(op, Key::PERMUTATION).into())
            }
            _ => return None,
        };
        let (ports, result) = (self.decisions.ports(placement), node.results().next()?);
        let (old, new, wire) =
            (ports.first()?.shard?, ports.last()?.shard?, self.outline.uses(placement.node)[0]);
        let (scalar, whole) =
            (self.scalar(wire)?, body.tensor(body.operands(op)[0]).filter(|it| it.is_static())?);
        let [from, to] = [old, new].map(|shard| self.decisions.layout(shard));
        let is_plain = match change {
            Change::Cast(_) => from == to && scalar.is_float() && self.scalar(result)?.is_float(),
            Change::Transpose(_) => from.tilings.is_empty() && to.tilings.is_empty(),
        };
        let is_whole_op =
            matches!(node.kind, NodeKind::Op(_)) && self.decisions.shards[new].version == 0;
        (is_plain && is_whole_op && from.partial.is_none() && to.partial.is_none()).then(|| {
            Prelude {
                preparation: Preparation { change, shape: from.shard_shape(&whole.shape), scalar },
                input: self.input(old, wire),
                result,
                name: self.name(new),
            }
        })
    }

    /// The element type of `wire`, if that and the shape are all that its type says.
    fn scalar(&self, wire: WireId) -> Option<Scalar> {
        let tensor = self.body.tensor(self.map.values[wire]?).filter(|it| it.encoding.is_none())?;
        match self.body.table()[tensor.element] {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    fn input(&self, shard: ShardId, wire: WireId) -> Input {
        let is_import = matches!(self.decisions.shards[shard].making, Making::Import(_));
        let (defined, converted) = (self.defined[wire], self.converted[shard]);
        Input { shard, name: self.name(shard), is_import, wire, defined, converted }
    }

    fn name(&self, shard: ShardId) -> OwnedName {
        let Shard { wire, version, making, .. } = self.decisions.shards[shard];
        let name = match (making, self.map.values[wire]) {
            (Making::Import(Some(number)), _) => self.decisions.names[number as usize].clone(),
            (_, Some(tensor)) => self.body.table().owned_name(self.body.name(tensor)),
            _ => OwnedName::default(),
        };
        Name { version, ..name }
    }

    fn reads(&self) -> Column<Wire, u32> {
        let (decisions, mut reads) = (self.decisions, Column::filled(self.outline.wires.len(), 0));
        let operands = decisions.placements.iter().flat_map(|placement| {
            let count = self.outline.nodes[placement.node].operand_ports as usize;
            decisions.ports(placement).iter().take(count).filter_map(|port| port.shard)
        });
        let sources = decisions.shards.as_slice().iter().filter_map(|shard| match shard.making {
            Making::Reshard(source) | Making::Blank(source) => Some(source),
            _ => None,
        });
        let read = operands.chain(sources).map(|shard| decisions.shards[shard]);
        read.filter(|shard| shard.version == 0).for_each(|shard| reads[shard.wire] += 1);
        reads
    }
}
