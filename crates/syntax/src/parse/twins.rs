//! Finding the [twin](shardwright_ir::Body::twin) of each op.

use shardwright_ir::{
    AttrId, HashIndex, OpId, OpKind, RegionId, TypeId, ValueId, WordHasher, index_of,
};

use super::Parser;

/// The first op with each signature, and the model of its region.
#[derive(Default)]
pub(super) struct Twins {
    firsts: Vec<(OpId, Option<RegionId>)>,
    index: HashIndex,
}

impl Twins {
    pub(super) fn reserve(&mut self, ops: usize) {
        const MOST: usize = 256;
        self.firsts.reserve(ops.min(MOST));
        self.index.reserve(ops.min(MOST));
    }
}

impl Parser<'_> {
    /// Adds an op that has no successors, as a twin if it is one. `types` are those of its operands and
    /// then of its results. It has no region, or one with a [model](Parser::repeatable_region), which
    /// comes second.
    #[inline(never)]
    pub(super) fn repeatable_op(
        &mut self,
        (kind, attrs): (OpKind, AttrId),
        operands: &[ValueId],
        types: &[TypeId],
        region: Option<(RegionId, RegionId)>,
    ) -> OpId {
        let (region, model) = region.unzip();
        let (out, twins) = (&mut *self.out, &mut self.twins);
        let (inputs, results) = types.split_at(operands.len());
        let head = (attrs.index() as u64) << 40 ^ (model.map_or(0, index_of) as u64) << 12;
        let words = types.iter().map(|ty| ty.index() as u64);
        let hash = WordHasher::hash_words(head ^ kind as u64, words);
        let is_twin = |position: usize| {
            let (twin, its_model) = twins.firsts[position];
            let (its_operands, its_results) = (out.operands(twin), out.results(twin));
            (out.kind(twin), out[twin].attrs, its_model) == (kind, attrs, model)
                && (its_operands.len(), its_results.len()) == (inputs.len(), results.len())
                && its_operands.iter().zip(inputs).all(|(&value, &ty)| out.ty(value) == ty)
                && its_results.zip(results).all(|(value, &ty)| out.ty(value) == ty)
        };
        match twins.index.find(hash, is_twin) {
            Ok(position) => out.op_like(twins.firsts[position].0, operands, region.as_slice()),
            Err(vacancy) => {
                let op = out.op(kind, operands, results, attrs, region.as_slice());
                twins.index.insert(vacancy, twins.firsts.len());
                twins.firsts.push((op, model));
                op
            }
        }
    }
}
