//! Loops, branches and the terminators that hand values on.

use shardwright_ir::{BlockId, OpId, TypeId, ValueId};

use super::Writer;

impl Writer<'_> {
    pub(super) fn enter(&mut self, block: Option<BlockId>) {
        let Some(block) = block else { return };
        self.out.open_block();
        for &old in self.source.body.arguments(block) {
            let ty = self.carried_type(old);
            let new = self.copier.argument(&mut self.out, old, ty);
            self.define_carried(old, new);
        }
    }

    pub(super) fn leave(&mut self, block: Option<BlockId>) {
        let region = if block.is_some() { self.out.close_region() } else { self.out.region(&[]) };
        self.regions.push(region);
    }

    /// An op that only hands values on: a loop, a branch, a yield or a return.
    pub(super) fn hand(&mut self, op: OpId) {
        let body = self.source.body;
        let regions = self.regions.split_off(self.regions.len() - body.regions(op).len());
        self.copier.enter(&mut self.out, op);
        let operands =
            Vec::from_iter((0..body.operands(op).len()).map(|index| self.crossing(op, index)));
        let types: Vec<TypeId> = body.results(op).map(|old| self.carried_type(old)).collect();
        let copy = self.out.op(body.kind(op), &operands, &types, body[op].attrs, &regions);
        for (old, new) in body.results(op).zip(self.out.results(copy)) {
            self.copier.adopt(&mut self.out, old, new);
            self.define_carried(old, new);
        }
    }

    /// What such an op takes as its operand number `index`.
    pub(super) fn crossing(&mut self, op: OpId, index: usize) -> ValueId {
        self.operand(
            self.source.body.operands(op)[index],
            self.steps.crossing.get(&(op, index)).map(|it| it.0),
        )
    }

    fn carried_type(&mut self, old: ValueId) -> TypeId {
        self.steps
            .carried
            .get(&old)
            .map_or(self.source.body.ty(old), |&shard| self.shard_type(shard))
    }

    pub(super) fn define_carried(&mut self, old: ValueId, new: ValueId) {
        if let Some(&shard) = self.steps.carried.get(&old) {
            self.values[shard] = Some(new);
        }
    }
}
