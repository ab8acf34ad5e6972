//! The loops of a structured op.

use shardwright_ir::structured::Loops;
use shardwright_ir::{IteratorKind, OpKind, Scalar, Shape};
use shardwright_sharding::{Combiner, Factor};

pub(super) struct Nest<'a> {
    pub(super) loops: Loops<'a>,
    pub(super) sizes: Shape,
    pub(super) first_init: usize,
}

impl Nest<'_> {
    pub(super) fn reductions(&self) -> impl Iterator<Item = Factor> {
        let loops = self.loops.iterators.iter().enumerate();
        loops.filter(|entry| *entry.1 == IteratorKind::Reduction).map(|entry| Factor::new(entry.0))
    }
}

/// The combiner of a named pool on `scalar`, if collectives have it.
pub(super) fn pooled_by(kind: OpKind, scalar: Scalar) -> Option<Combiner> {
    let combiners = [("_sum", Combiner::Sum), ("_max", Combiner::Max), ("_min", Combiner::Min)];
    let named = combiners.into_iter().find(|entry| kind.name().ends_with(entry.0))?.1.on(scalar)?;
    // Unlike `arith.addi`, a named op adds single bits with `or`.
    Some(if named == Combiner::Xor { Combiner::Or } else { named })
}
