//! Starting and finishing partial reductions.

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{AttrId, Key, OpKind, TypeId, ValueId};
use shardwright_sharding::{Axis, Combiner};
use smallvec::SmallVec;

use super::shorthands::Shorthands;
use crate::Emitter;

impl Emitter {
    /// A reducing collective with a result of type `ty`. Collectives compare with a sign, so unsigned
    /// integers travel with their top bit flipped, which keeps their order.
    pub(super) fn reduce(
        &mut self,
        kind: OpKind,
        (shard, ty): (ValueId, TypeId),
        axes: &[Axis],
        combiner: Combiner,
        attrs: &[(Key, AttrId)],
    ) -> ValueId {
        let signed =
            if combiner == Combiner::UnsignedMax { ReductionKind::Max } else { ReductionKind::Min };
        let mut attrs = SmallVec::<[_; 3]>::from_slice(attrs);
        attrs.push(self.reduction_attr(combiner.kind().unwrap_or(signed)));
        if combiner.kind().is_some() {
            return self.collective_over(kind, axes, shard, ty, &attrs);
        }
        let flipped = self.flip_sign(shard);
        let reduced = self.collective_over(kind, axes, flipped, ty, &attrs);
        self.flip_sign(reduced)
    }

    /// `shard` if `condition` holds, and otherwise the neutral element throughout.
    pub fn or_neutral(
        &mut self,
        condition: ValueId,
        shard: ValueId,
        combiner: Combiner,
    ) -> ValueId {
        let scalar = self.table().scalar(self.ty(shard)).expect("only numbers are partial");
        let mut results = self.if_else(condition, |out, holds| {
            [if holds { shard } else { out.filled_like(shard, combiner.neutral(scalar), scalar) }]
        });
        results.next().expect("each branch yields a tensor")
    }

    fn flip_sign(&mut self, tensor: ValueId) -> ValueId {
        let scalar = self.table().scalar(self.ty(tensor)).expect("only numbers are partial");
        let (top_bit, element) =
            (self.constant(scalar.mask() / 2 + 1, scalar), self.table().element(self.ty(tensor)));
        self.pointwise(&[tensor], element, |out, elements| {
            out.binary(OpKind::ArithXori, elements[0], top_bit)
        })
    }
}
