//! Keeps upstream from fusing a producer into a consumer that reads each of its elements many times.

use shardwright_ir::{Body, DYNAMIC, Family, OpId, OpKind, RegionId, ValueId, structured};

use crate::lower::Lowering;

impl Lowering<'_> {
    /// Copies `op`, which then reads a copy of each operand that fusion would compute again and again.
    pub(super) fn copy_without_recomputing(&mut self, op: OpId, regions: &[RegionId]) -> OpId {
        let (source, mut originals) = (self.source, Vec::new());
        for (index, &operand) in source.operands(op).iter().enumerate() {
            if is_read_many_times(source, op, index) && is_computed(source, operand) {
                let own = self.copier.value(&mut self.out, operand);
                let copy = self.copy_of(own);
                self.copier.bind(&mut self.out, operand, copy);
                originals.push((operand, own));
            }
        }
        let copy = self.copier.op_with_regions(&mut self.out, op, regions);
        originals
            .into_iter()
            .rev()
            .for_each(|(old, own)| self.copier.bind(&mut self.out, old, own));
        copy
    }
}

fn is_read_many_times(source: &Body, op: OpId, index: usize) -> bool {
    let operand = source.operands(op)[index];
    if source.kind(op).family() == Family::TosaElementwise {
        let mut sizes = source.shape(operand).iter().zip(source.shape(source.result(op)));
        return sizes.any(|(&own, &size)| own != size && own != DYNAMIC);
    }
    let is_input = source.kind(op) == OpKind::LinalgGeneric
        && index < structured::inputs_and_inits(source, op).0.len();
    let Some(loops) = is_input.then(|| structured::loops(source, op)).flatten() else {
        return false;
    };
    let mut sizes = loops.sizes(source, op).into_iter().enumerate();
    sizes.any(|(position, size)| size != 1 && loops.carriers(position).all(|it| it.0 != index))
}

/// Whether `value` is a tensor from an op that upstream can fuse, perhaps through reshapes.
fn is_computed(source: &Body, mut value: ValueId) -> bool {
    use OpKind::*;
    while let Some(op) = source.defining_op(value).filter(|_| source.tensor(value).is_some()) {
        match source.kind(op) {
            TensorExpandShape | TensorCollapseShape | TensorCast | TosaReshape => {
                value = source.operands(op)[0]
            }
            kind => {
                return kind == LinalgGeneric
                    || kind.is_arithmetic()
                    || kind.family() == Family::TosaElementwise;
            }
        }
    }
    false
}
