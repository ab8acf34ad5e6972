//! Checks of dynamic sizes, so that inputs that do not fit together stop the program.
//!
//! MLIR leaves such a mismatch undefined, and compiled code would read past a buffer.

use shardwright_ir::{DYNAMIC, IntPredicate, Mixed, OpId, OpKind, ValueId, structured};

use crate::lower::Lowering;

impl Lowering<'_> {
    /// Asserts that the dimensions which `op` needs to be equal are.
    pub(super) fn check_sizes(&mut self, op: OpId) {
        let source = self.source;
        let operands = source.operands(op);
        if !operands.iter().any(|&operand| source.shape(operand).contains(&DYNAMIC)) {
            return;
        }
        self.copier.enter(&mut self.out, op);
        let kind = source.kind(op);
        if let Some(loops) = kind.is_structured().then(|| structured::loops(source, op)).flatten() {
            for position in 0..loops.iterators.len() {
                let dims = loops.carriers(position).map(|(operand, dim)| (operands[operand], dim));
                self.check_equal(op, dims, DYNAMIC);
            }
        } else if kind.is_arithmetic() || kind == OpKind::TensorCast {
            let shape = source.results(op).next().map_or(&[][..], |result| source.shape(result));
            for (dim, &size) in shape.iter().enumerate() {
                self.check_equal(op, operands.iter().map(|&operand| (operand, dim)), size);
            }
        }
    }

    /// Asserts that `dims` have one size, which is `size` unless that is dynamic.
    fn check_equal(&mut self, op: OpId, dims: impl Iterator<Item = (ValueId, usize)>, size: i64) {
        let source = self.source;
        let mut sizes: Vec<Mixed> =
            (size != DYNAMIC).then_some(Mixed::Static(size)).into_iter().collect();
        for (tensor, dim) in dims.filter(|&(tensor, dim)| dim < source.shape(tensor).len()) {
            let tensor = self.copier.value(&mut self.out, tensor);
            sizes.push(self.out.size(tensor, dim));
        }
        for pair in sizes.windows(2).filter(|pair| pair[0] != pair[1]) {
            let equal = self.compare(IntPredicate::Eq, pair[0], pair[1]);
            let message = format!(
                "the dynamic sizes of the inputs do not fit together at a `{}`",
                source.op_name(op)
            );
            self.out.assert(equal, &message);
        }
    }
}
