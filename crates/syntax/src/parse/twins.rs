//! Finding the [twin](shardwright_ir::Body::twin) of each op.

use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use shardwright_ir::{AttrId, OpId, OpKind, RegionId, TypeId, ValueId, index_of};

use super::Parser;

/// The first op with each signature, the model of its region, and their hash.
#[derive(Default)]
pub(super) struct Twins(HashTable<(OpId, Option<RegionId>, u64)>);

impl Twins {
    pub(super) fn reserve(&mut self, ops: usize) {
        const MOST: usize = 256;
        self.0.reserve(ops.min(MOST), |entry| entry.2);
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
        let mut hasher = FxHasher::default();
        hasher.write_u64(head ^ kind as u64);
        types.iter().for_each(|ty| hasher.write_usize(ty.index()));
        let is_twin = |&(twin, its_model, _): &(OpId, _, _)| {
            let (its_operands, its_results) = (out.operands(twin), out.results(twin));
            (out.kind(twin), out[twin].attrs, its_model) == (kind, attrs, model)
                && (its_operands.len(), its_results.len()) == (inputs.len(), results.len())
                && its_operands.iter().zip(inputs).all(|(&value, &ty)| out.ty(value) == ty)
                && its_results.zip(results).all(|(value, &ty)| out.ty(value) == ty)
        };
        match twins.0.entry(hasher.finish(), is_twin, |entry| entry.2) {
            Entry::Occupied(first) => out.op_like(first.get().0, operands, region.as_slice()),
            Entry::Vacant(vacancy) => {
                let op = out.op(kind, operands, results, attrs, region.as_slice());
                vacancy.insert((op, model, hasher.finish()));
                op
            }
        }
    }
}
