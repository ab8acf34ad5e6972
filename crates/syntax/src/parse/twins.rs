//! Finding the [twin](shardwright_ir::Body::twin) of each op.

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use shardwright_ir::{AttrId, OpId, OpKind, RegionId, TypeId, ValueId};

use super::Parser;

/// The first op with each hash of a signature, and the model of its region.
#[derive(Default)]
pub(super) struct Twins(FxHashMap<u64, (OpId, Option<RegionId>)>);

impl Twins {
    pub(super) fn reserve(&mut self, ops: usize) {
        const MOST: usize = 224;
        self.0.reserve(ops.min(MOST));
    }
}

impl Parser<'_> {
    /// Adds an op that has no successors, as a twin if it is one. It has no region, or one with a
    /// [model](Parser::repeatable_region), which comes second.
    #[inline(always)]
    pub(super) fn repeatable_op(
        &mut self,
        (kind, attrs): (OpKind, AttrId),
        operands: &[ValueId],
        results: &[TypeId],
        region: Option<(RegionId, RegionId)>,
    ) -> OpId {
        let (region, model) = region.unzip();
        let out = &mut *self.out;
        let mut hasher = FxHasher::default();
        (kind, attrs, model).hash(&mut hasher);
        operands.iter().for_each(|&operand| out.ty(operand).hash(&mut hasher));
        results.iter().for_each(|ty| ty.hash(&mut hasher));
        let entry = self.twins.0.entry(hasher.finish());
        if let Entry::Occupied(entry) = &entry {
            let &(twin, twin_model) = entry.get();
            let (its_operands, its_results) = (out.operands(twin), out.results(twin));
            if (out.kind(twin), out[twin].attrs, twin_model) == (kind, attrs, model)
                && (its_operands.len(), its_results.len()) == (operands.len(), results.len())
                && its_operands.iter().zip(operands).all(|(&a, &b)| out.ty(a) == out.ty(b))
                && its_results.zip(results).all(|(value, &ty)| out.ty(value) == ty)
            {
                return out.op_like(twin, operands, region.as_slice());
            }
        }
        let op = out.op(kind, operands, results, attrs, region.as_slice());
        entry.or_insert((op, model));
        op
    }
}
