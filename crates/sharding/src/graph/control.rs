//! Loops and branches, flattened into the graph.
//!
//! The ops of their regions are ordinary nodes. Each value that crosses a region's boundary is a
//! carry node, and a last node, the frame, makes them all live or dead together.

use rustc_hash::FxHashSet;
use shardwright_ir::{BlockId, Body, OpId, OpKind, Pooled, ValueId, index_of};
use smallvec::SmallVec;

use super::outline::{Outliner, has_own_effect};
use super::{NodeId, NodeKind, WireId};
use crate::{Rule, TensorSize};

/// What the trip count of a loop counts as when it is not known.
const NOMINAL_TRIPS: u32 = 8;

/// Values that must share a layout: those that flow in, and those that they become.
struct Carry {
    /// Each as an op and the number of its operand.
    sources: SmallVec<[(OpId, usize); 2]>,
    targets: SmallVec<[ValueId; 2]>,
}

struct Flow {
    blocks: SmallVec<[BlockId; 2]>,
    carries: Vec<Carry>,
    /// The bounds or the condition.
    scalars: SmallVec<[ValueId; 3]>,
    /// The induction variable.
    counter: Option<ValueId>,
}

impl Outliner<'_> {
    /// Adds the nodes of `op` if it is a loop or a branch that layouts can flow through.
    pub(super) fn control(&mut self, op: OpId) -> bool {
        let body = self.body;
        let Some(flow) = flow(body, op).filter(|_| !self.facts.op_varies(body, op)) else {
            return false;
        };
        let outer = self.repeats;
        let inner = outer.saturating_mul(self.trips(op));

        // A loop's carries define its block arguments, so they come first and get their uses later.
        let is_loop = matches!(body.kind(op), OpKind::ScfFor | OpKind::ScfWhile);
        self.repeats = inner;
        let mut carries = if is_loop { self.add_carries(op, &flow) } else { Vec::new() };
        self.bypass_invariants(op, &flow);
        let token = self.add_wire(None);
        let last_result = flow.counter.map_or(token, |counter| self.add_wire(Some(counter)));
        flow.blocks.iter().for_each(|&block| self.block(block));
        self.repeats = outer;
        if !is_loop {
            carries = self.add_carries(op, &flow);
        }
        for result in body.results(op) {
            let wire = self.wire(result);
            self.outline.wires[wire].repeats = outer;
        }
        for (&node, carry) in carries.iter().zip(&flow.carries) {
            let wire = |&(user, operand): &(OpId, usize)| self.wire(body.operands(user)[operand]);
            self.set_uses(node, carry.sources.iter().map(wire).chain([token]).collect());
            self.map.carried.insert(node, carry.sources.clone());
        }

        let frame = self.add_node(op, NodeKind::Frame, 0, [], []);
        let carried =
            carries.iter().filter_map(|&carry| self.outline.nodes[carry].results().next());
        self.set_uses(
            frame,
            flow.scalars.iter().map(|&value| self.wire(value)).chain(carried).collect(),
        );
        let node = &mut self.outline.nodes[frame];
        node.results = Pooled::between(index_of(token), index_of(last_result) + 1);
        body.walk(op, &mut |inner| node.has_effect |= has_own_effect(body.kind(inner)));
        true
    }

    /// A tensor that a loop only hands on is read from outside it, so that it is resharded only once.
    fn bypass_invariants(&mut self, op: OpId, flow: &Flow) {
        let body = self.body;
        let source = |carry: &Carry, number: usize| {
            body.operands(carry.sources[number].0)[carry.sources[number].1]
        };
        let (first, second) = match body.kind(op) {
            OpKind::ScfFor => (&flow.carries[..], &[][..]),
            OpKind::ScfWhile => flow.carries.split_at(body.operands(op).len()),
            _ => return,
        };
        // An annotation speaks for the value inside the loop only.
        let mut annotated = FxHashSet::default();
        body.walk(op, &mut |inner| {
            annotated.extend(
                body.operands(inner)
                    .first()
                    .filter(|_| body.kind(inner) == OpKind::ShardShard)
                    .copied(),
            );
        });
        for (number, carry) in first.iter().enumerate() {
            let handed = second.get(number).filter(|next| source(next, 0) == carry.targets[0]);
            let names = [carry.targets[0], handed.unwrap_or(carry).targets[0]];
            let is_plain =
                |name: &ValueId| body.tensor(*name).is_some() && !annotated.contains(name);
            if source(carry, 1) == names[1] && names.iter().all(is_plain) {
                let outer = self.wire(source(carry, 0));
                names.into_iter().for_each(|name| self.map.wires[name] = Some(outer));
            }
        }
    }

    fn add_carries(&mut self, op: OpId, flow: &Flow) -> Vec<NodeId> {
        let add = |carry: &Carry| {
            let ty = self.body.ty(carry.targets[0]);
            let kind = self.body.table().tensor(ty).map_or(NodeKind::Plain, |_| {
                let size = TensorSize::of(self.body.table(), ty);
                NodeKind::Carry(self.intern(Rule::identity(
                    &size,
                    carry.sources.len(),
                    carry.targets.len(),
                )))
            });
            let ports = if kind == NodeKind::Plain { 0 } else { carry.sources.len() };
            self.add_node(op, kind, ports, [], carry.targets.iter().copied())
        };
        flow.carries.iter().map(add).collect()
    }

    fn set_uses(&mut self, node: NodeId, uses: Vec<WireId>) {
        self.outline.nodes[node].uses = Pooled::append(&mut self.outline.uses, uses);
    }

    fn trips(&self, op: OpId) -> u32 {
        let bound = |operand: usize| self.facts.int(self.body, self.body.operands(op)[operand]);
        let counted = || {
            let distance = u64::try_from(bound(1)?.checked_sub(bound(0)?)?).ok()?;
            let step = u64::try_from(bound(2)?).ok().filter(|&step| step > 0)?;
            Some(u32::try_from(distance.div_ceil(step)).unwrap_or(u32::MAX).max(1))
        };
        match self.body.kind(op) {
            OpKind::ScfFor => counted().unwrap_or(NOMINAL_TRIPS),
            OpKind::ScfWhile => NOMINAL_TRIPS,
            _ => 1,
        }
    }
}

fn flow(body: &Body, op: OpId) -> Option<Flow> {
    let kind = body.kind(op);
    if !matches!(kind, OpKind::ScfFor | OpKind::ScfWhile | OpKind::ScfIf | OpKind::ScfIndexSwitch) {
        return None;
    }
    let blocks: SmallVec<[BlockId; 2]> =
        body.regions(op).iter().flat_map(|&region| body.blocks(region)).copied().collect();
    let operands = body.operands(op);
    let results: Vec<ValueId> = body.results(op).collect();
    let end = |block: usize| body.ops(blocks[block]).last().copied();
    // Each source is an op and the first of its operands that are carried.
    let zip = |sources: &[(OpId, usize)], targets: &[&[ValueId]]| -> Vec<Carry> {
        let carry = |index: usize| Carry {
            sources: sources.iter().map(|&(user, first)| (user, first + index)).collect(),
            targets: targets.iter().map(|list| list[index]).collect(),
        };
        (0..targets[0].len()).map(carry).collect()
    };
    Some(match kind {
        OpKind::ScfFor => {
            let (counter, arguments) = body.arguments(blocks[0]).split_first()?;
            let carries = zip(&[(op, 3), (end(0)?, 0)], &[arguments, &results]);
            Flow { carries, scalars: operands[..3].into(), counter: Some(*counter), blocks }
        }
        OpKind::ScfWhile => {
            let mut carries = zip(&[(op, 0), (end(1)?, 0)], &[body.arguments(blocks[0])]);
            carries.extend(zip(&[(end(0)?, 1)], &[body.arguments(blocks[1]), &results]));
            Flow { carries, scalars: body.yielded(blocks[0])[..1].into(), counter: None, blocks }
        }
        _ => {
            let yields: Vec<_> =
                (0..blocks.len()).filter_map(|block| Some((end(block)?, 0))).collect();
            Flow {
                carries: zip(&yields, &[&results]),
                scalars: operands.into(),
                counter: None,
                blocks,
            }
        }
    })
}
