//! Which ops of a function run, and when each value is dropped.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{BlockId, Body, Family, OpId, ValueId, index_of};
use smallvec::SmallVec;

/// The ops that matter in every block of one function.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    blocks: FxHashMap<BlockId, Vec<Step>>,
    /// Covers the ids of the function's values.
    pub(crate) values: Range<usize>,
}

/// An op, and the values of its block that nothing uses after it.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) op: OpId,
    pub(crate) last_uses: SmallVec<[ValueId; 4]>,
}

impl Schedule {
    /// The schedule of the function whose top-level blocks are `blocks`.
    pub(crate) fn new(body: &Body, blocks: &[BlockId]) -> Schedule {
        let mut schedule = Schedule::default();
        schedule.add_region(body, blocks, &live_ops(body, blocks));
        schedule
    }

    pub(crate) fn steps(&self, block: BlockId) -> &[Step] {
        self.blocks.get(&block).map_or(&[], Vec::as_slice)
    }

    fn add_region(&mut self, body: &Body, blocks: &[BlockId], live: &FxHashSet<OpId>) {
        for &block in blocks {
            let results = body.ops(block).iter().flat_map(|&op| body.results(op));
            let mut own: FxHashSet<ValueId> =
                results.chain(body.arguments(block).iter().copied()).collect();
            own.iter().for_each(|&value| self.cover(index_of(value)));
            if blocks.len() > 1 {
                // A later block may use any of them.
                own.clear();
            }
            let mut steps = Vec::new();
            for &op in body.ops(block).iter().rev().filter(|op| live.contains(op)) {
                let mut last_uses = SmallVec::new();
                for_each_use(body, op, |value| last_uses.extend(own.take(&value)));
                steps.push(Step { op, last_uses });
                for &region in body.regions(op) {
                    self.add_region(body, body.blocks(region), live);
                }
            }
            steps.reverse();
            self.blocks.insert(block, steps);
        }
    }

    fn cover(&mut self, value: usize) {
        let start = if self.values.is_empty() { value } else { self.values.start.min(value) };
        self.values = start..self.values.end.max(value + 1);
    }
}

/// Calls `visit` on the operands of `op` and of every op inside it.
pub(crate) fn for_each_use(body: &Body, op: OpId, mut visit: impl FnMut(ValueId)) {
    body.operands(op).iter().copied().for_each(&mut visit);
    body.walk(op, &mut |inner| body.operands(inner).iter().copied().for_each(&mut visit));
}

/// The ops in `blocks`, at any depth, that have an effect or feed one. A compiler drops the rest,
/// so they can neither fail nor count as work. A collective sends its bytes even if it is unused.
pub(crate) fn live_ops(body: &Body, blocks: &[BlockId]) -> FxHashSet<OpId> {
    let own: FxHashSet<OpId> = ops_within(body, blocks).collect();
    let mut pending: Vec<OpId> = roots(body, blocks).collect();
    let mut live = FxHashSet::default();
    while let Some(op) = pending.pop() {
        if own.contains(&op) && live.insert(op) {
            pending.extend(body.operands(op).iter().filter_map(|&value| body.defining_op(value)));
            for &region in body.regions(op) {
                pending.extend(roots(body, body.blocks(region)));
            }
        }
    }
    live
}

fn ops_within(body: &Body, blocks: &[BlockId]) -> impl Iterator<Item = OpId> {
    let mut ops = Vec::new();
    for &op in blocks.iter().flat_map(|&block| body.ops(block)) {
        ops.push(op);
        body.walk(op, &mut |inner| ops.push(inner));
    }
    ops.into_iter()
}

fn roots(body: &Body, blocks: &[BlockId]) -> impl Iterator<Item = OpId> {
    let is_effect = |op| {
        matches!(
            body.kind(op).family(),
            Family::Effect | Family::Collective | Family::HloCollective
        )
    };
    blocks.iter().flat_map(|&block| body.ops(block)).copied().filter(move |&op| {
        let mut has_effect = is_effect(op) || body.kind(op).family() == Family::Terminator;
        body.walk(op, &mut |inner| has_effect |= is_effect(inner));
        has_effect
    })
}
