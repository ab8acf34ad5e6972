//! Loops, branches and the terminators that hand values on.

use rustc_hash::FxHashSet;
use shardwright_ir::{Body, Name, OpId, OpKind, RegionId, TypeId, ValueId};
use smallvec::SmallVec;

use super::Writer;

impl Writer<'_> {
    /// A loop or a branch. What its regions need of outer tensors is resharded once, before it.
    pub(super) fn frame(&mut self, op: OpId) {
        let body = self.source.body;
        let mut needed = Vec::new();
        let mut collect = |user: OpId| {
            let steps = self.steps[user].of(&self.decisions.steps).iter();
            needed.extend(
                steps
                    .flat_map(|step| self.ports(step))
                    .filter_map(|port| port.shard)
                    .map(|shard| (user, shard)),
            );
            let crossing = (0..body.operands(user).len())
                .filter_map(|operand| self.crossing.get(&(user, operand)));
            needed.extend(crossing.map(|&shard| (user, shard)));
        };
        collect(op);
        body.walk(op, &mut collect);
        let mut names = OuterNames::of(body, op);
        for (user, shard) in needed {
            self.copier.enter(&mut self.out, user);
            self.make_as(shard, &mut |tensor, name| names.rename(tensor, name));
        }
        let regions: SmallVec<[RegionId; 2]> =
            body.regions(op).iter().map(|&region| self.region(region)).collect();
        self.structural(op, &regions);
    }

    fn region(&mut self, region: RegionId) -> RegionId {
        let body = self.source.body;
        let Some(&block) = body.blocks(region).first() else { return self.out.region(&[]) };
        self.out.open_block();
        for &old in body.arguments(block) {
            let ty = self.carried_type(old);
            let new = self.copier.argument(&mut self.out, old, ty);
            self.define_carried(old, new);
        }
        self.block(block);
        self.out.close_region()
    }

    /// An op that only hands values on: a loop, a branch, a yield or a return.
    pub(super) fn structural(&mut self, op: OpId, regions: &[RegionId]) {
        let body = self.source.body;
        self.copier.enter(&mut self.out, op);
        let operand = |(index, &old)| self.operand(old, self.crossing.get(&(op, index)).copied());
        let operands: Vec<ValueId> = body.operands(op).iter().enumerate().map(operand).collect();
        let types: Vec<TypeId> = body.results(op).map(|old| self.carried_type(old)).collect();
        let copy = self.out.op(body.kind(op), &operands, &types, body[op].attrs, regions);
        for (old, new) in body.results(op).zip(self.out.results(copy)) {
            self.copier.adopt(&mut self.out, old, new);
            self.define_carried(old, new);
        }
    }

    fn carried_type(&mut self, old: ValueId) -> TypeId {
        self.carried
            .get(&old)
            .copied()
            .map_or(self.source.body.ty(old), |shard| self.shard_type(shard))
    }

    fn define_carried(&mut self, old: ValueId, new: ValueId) {
        if let Some(&shard) = self.carried.get(&old) {
            self.values[shard] = Some(new);
        }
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
            annotated.extend(body.results(op).filter(|_| body.kind(op) == OpKind::ShardShard));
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
