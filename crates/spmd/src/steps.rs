//! The order in which a segment does its work.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{BlockId, Body, Column, Family, Name, Op, OpId, Pooled, ValueId};
use shardwright_sharding::{NodeId, NodeKind, Outline, OutlineMap, reshard};

use crate::decisions::{Decisions, Making, Placement, Shard, ShardId};

/// The per-device program of one segment. Ops, blocks and values are those of the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Steps {
    /// The shards, layouts and options that the steps refer to.
    pub decisions: Arc<Decisions>,
    /// The steps, in order.
    pub list: Vec<Step>,
    /// The shard for an operand of a loop, a yield or a return, and the node that takes it.
    pub crossing: FxHashMap<(OpId, usize), (ShardId, NodeId)>,
    /// The shard that a block argument or a result of a loop or a branch is.
    pub carried: FxHashMap<ValueId, ShardId>,
}

/// One thing that a device does.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A source op runs on shards.
    Op(Placement),
    /// A tensor gets another layout.
    Convert(Box<Conversion>),
    /// A region of this loop or branch starts. It may have no block.
    Enter(OpId, Option<BlockId>),
    /// That region ends.
    Leave(OpId, Option<BlockId>),
    /// An op only hands values on: a yield, a return, or a loop or a branch whose regions have just ended.
    Hand(OpId),
}

impl Step {
    /// The op of the source that it is for.
    pub fn op(&self, map: &OutlineMap) -> OpId {
        match *self {
            Step::Op(placement) => map.ops[placement.node],
            Step::Convert(ref conversion) => conversion.user,
            Step::Enter(op, _) | Step::Leave(op, _) | Step::Hand(op) => op,
        }
    }
}

/// A change of layout, with its cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversion {
    /// The shard before.
    pub from: ShardId,
    /// The shard after.
    pub to: ShardId,
    /// The name of its value.
    pub name: Name,
    /// The collectives, slices and masks on the way. `None` if nobody reads the elements.
    pub moves: Option<Arc<[reshard::Step]>>,
    /// Whether it repeats an earlier one to save memory, so that a compiler must not merge the two.
    pub is_repeated: bool,
    /// The first node that needs it, or the one that gives the tensor if it is made at once.
    pub cause: NodeId,
    /// The op at which that node reads it.
    pub user: OpId,
}

/// The steps of the segment with this `body` and outline. A tensor is converted just before its first use
/// or, if that is in a region and the tensor is not, before the region's op.
pub fn steps(body: &Body, outline: &Outline, map: &OutlineMap, decisions: Arc<Decisions>) -> Steps {
    let is_import = |shard: &Shard| matches!(shard.making, Making::Import(_));
    let list = Vec::with_capacity(decisions.placements.len() + decisions.shards.len() / 4);
    let mut order = Order {
        body,
        outline,
        map,
        decisions: &decisions,
        placements: Column::filled(body.op_count(), Pooled::default()),
        exists: decisions.shards.as_slice().iter().map(is_import).collect(),
        plans: FxHashMap::default(),
        out: Steps {
            decisions: decisions.clone(),
            list,
            crossing: FxHashMap::default(),
            carried: FxHashMap::default(),
        },
    };
    order.index_placements();
    order.block(body.entry());
    order.out
}

/// Gives a new copy of a tensor its name, or else keeps it from being made yet.
type Rename<'a> = dyn FnMut(ValueId, Name) -> Option<Name> + 'a;

struct Order<'a> {
    body: &'a Body,
    outline: &'a Outline,
    map: &'a OutlineMap,
    decisions: &'a Decisions,
    /// The placements of each op, apart from its carries and results.
    placements: Column<Op, Pooled>,
    exists: Column<Shard, bool>,
    /// By the numbers of a size and of two layouts.
    plans: FxHashMap<[u32; 3], Arc<[reshard::Step]>>,
    out: Steps,
}

impl Order<'_> {
    fn index_placements(&mut self) {
        for (index, placement) in self.decisions.placements.iter().enumerate() {
            let (id, op) = (placement.node, self.map.ops[placement.node]);
            let node = &self.outline.nodes[id];
            let mut shards = self.decisions.ports(placement).iter().filter_map(|port| port.shard);
            let taken = shards.by_ref().map(|shard| (shard, id));
            match node.kind {
                NodeKind::Result(operand) => {
                    self.out.crossing.extend(taken.map(|it| ((op, operand as usize), it)))
                }
                NodeKind::Carry(_) => {
                    self.out.crossing.extend(self.map.carried[&id].iter().copied().zip(taken));
                    self.out.carried.extend(
                        node.results().filter_map(|wire| self.map.values[wire]).zip(shards),
                    );
                }
                NodeKind::Plain if self.map.carried.contains_key(&id) => {}
                _ => {
                    let earlier = self.placements[op].range();
                    let first = if earlier.is_empty() { index } else { earlier.start };
                    self.placements[op] = Pooled::between(first, index + 1);
                }
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        for &op in self.body.ops(block) {
            let placements = self.placements[op].of(&self.decisions.placements);
            if placements.is_empty() && self.body.kind(op).family() == Family::Terminator {
                self.hand(op);
            }
            for placement in placements {
                if self.outline.nodes[placement.node].kind == NodeKind::Frame {
                    self.frame(op);
                    continue;
                }
                for shard in self.decisions.ports(placement).iter().filter_map(|port| port.shard) {
                    if !self.exists[shard] {
                        self.convert(shard, (placement.node, op), &mut |_, name| Some(name));
                        self.exists[shard] = true;
                    }
                }
                self.out.list.push(Step::Op(*placement));
                let early = &self.decisions.early;
                let early = &early[early.partition_point(|it| it.0 < placement.node)..];
                for &(node, shard) in early.iter().take_while(|it| it.0 == placement.node) {
                    self.convert(shard, (node, op), &mut |_, name| Some(name));
                }
            }
        }
    }

    fn frame(&mut self, op: OpId) {
        let (body, mut names) = (self.body, OuterNames::of(self.body, op));
        let mut hoist = |user: OpId| {
            let rename = &mut |tensor, name| names.rename(tensor, name);
            for placement in self.placements[user].of(&self.decisions.placements) {
                for shard in self.decisions.ports(placement).iter().filter_map(|port| port.shard) {
                    self.convert(shard, (placement.node, user), rename);
                }
            }
            self.convert_crossing(user, rename);
        };
        hoist(op);
        body.walk(op, &mut hoist);
        for &region in body.regions(op) {
            let block = body.blocks(region).first().copied();
            self.out.list.push(Step::Enter(op, block));
            if let Some(block) = block {
                body.arguments(block).iter().for_each(|&argument| self.define_carried(argument));
                self.block(block);
            }
            self.out.list.push(Step::Leave(op, block));
        }
        self.hand(op);
    }

    fn hand(&mut self, op: OpId) {
        self.convert_crossing(op, &mut |_, name| Some(name));
        self.out.list.push(Step::Hand(op));
        self.body.results(op).for_each(|result| self.define_carried(result));
    }

    fn convert_crossing(&mut self, op: OpId, rename: &mut Rename) {
        for operand in 0..self.body.operands(op).len() {
            if let Some(&(shard, node)) = self.out.crossing.get(&(op, operand)) {
                self.convert(shard, (node, op), rename);
            }
        }
    }

    fn define_carried(&mut self, value: ValueId) {
        self.out.carried.get(&value).inspect(|&&shard| self.exists[shard] = true);
    }

    /// Adds the conversions that lead to `to`, if its tensor is defined by now. Returns whether it exists.
    fn convert(&mut self, to: ShardId, (cause, user): (NodeId, OpId), rename: &mut Rename) -> bool {
        let shard = self.decisions.shards[to];
        let (false, Making::Reshard(from) | Making::Blank(from)) = (self.exists[to], shard.making)
        else {
            return self.exists[to];
        };
        let tensor = self.map.values[shard.wire].expect("a tensor's wire has a value");
        let name = Name { version: shard.version, ..self.body.name(tensor) };
        let Some(name) =
            self.convert(from, (cause, user), rename).then(|| rename(tensor, name)).flatten()
        else {
            return false;
        };
        let moves = self.outline.wires[shard.wire]
            .size
            .filter(|_| shard.making == Making::Reshard(from))
            .map(|size| {
                let [old, new] = [from, to].map(|shard| self.decisions.layout(shard));
                let (machine, sizes) = (self.decisions.machine.as_deref(), &self.outline.sizes);
                let plan = || reshard::plan_on(machine, &sizes[size as usize], old, new).into();
                let key = [size, self.decisions.shards[from].layout, shard.layout];
                self.plans.entry(key).or_insert_with(plan).clone()
            });
        self.out.list.push(Step::Convert(Box::new(Conversion {
            from,
            to,
            name,
            moves,
            is_repeated: self.decisions.repeated.binary_search(&to).is_ok(),
            cause,
            user,
        })));
        self.exists[to] = true;
        true
    }
}

/// Names for the copies that move out of a loop or a branch.
///
/// An annotation inside gives an outer tensor a name that other regions may use too. So copies of its
/// result count as further results of the op that they stand before.
struct OuterNames {
    annotated: FxHashSet<ValueId>,
    /// The next name, unless the op has no result whose name is unused inside it.
    spare: Option<Name>,
}

impl OuterNames {
    fn of(body: &Body, frame: OpId) -> OuterNames {
        let base = |value| &body.table()[body.name(value).base];
        let mut last = body.results(frame).last();
        let mut annotated = FxHashSet::default();
        let mut visit = |op| {
            let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
            let arguments = blocks.flat_map(|&block| body.arguments(block)).copied();
            let mut inner = arguments.chain(body.results(op).filter(|_| op != frame));
            last = last.filter(|&last| inner.all(|value| base(value) != base(last)));
            annotated
                .extend(body.results(op).filter(|_| body.kind(op).family() == Family::Annotation));
        };
        visit(frame);
        body.walk(frame, &mut visit);
        OuterNames { annotated, spare: last.map(|last| body.name(last)) }
    }

    /// What the copy of `tensor` that has `name` is called outside. `None` if it must stay inside.
    fn rename(&mut self, tensor: ValueId, name: Name) -> Option<Name> {
        if !self.annotated.contains(&tensor) {
            return Some(name);
        }
        let spare = self.spare.as_mut()?;
        spare.member += 1;
        Some(*spare)
    }
}
