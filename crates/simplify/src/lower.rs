//! `all_slice` and `process_multi_index` in terms of simpler ops.

use shardwright_ir::{
    AffineExpr, AffineMap, AffineOperator, Attr, IntPredicate, Key, Mixed, OpId, OpKind, TypeId,
    ValueId,
};

use crate::collectives::queried_axes;
use crate::rewriter::{Replacement, Rewriter};

impl Rewriter<'_> {
    pub(crate) fn lower_multi_index(&mut self, op: OpId) -> Option<Replacement> {
        let grid = self.grid(op)?.clone();
        let mut operands = vec![self.process_linear_index(&grid.name)];
        let types = vec![TypeId::INDEX; grid.shape.len()];
        let name = self.grid_attr(&grid.name);
        let attrs = self.table_mut().dictionary(&[name]);
        let shape = self.op(OpKind::ShardGridShape, &[], &types, attrs, &[]);
        operands.extend(self.results(shape));
        let sizes: Vec<Mixed> = self.results(shape).map(Mixed::Dynamic).collect();
        let basis = self.static_list(Key::STATIC_BASIS, &sizes);
        let attrs = self.table_mut().dictionary(&[basis]);
        let index = self.op(OpKind::AffineDelinearizeIndex, &operands, &types, attrs, &[]);
        let coordinate = |axis: i64| self.results(index).get(axis as usize);
        queried_axes(self.source, op).into_iter().map(coordinate).collect()
    }

    pub(crate) fn lower_all_slice(&mut self, op: OpId, operand: ValueId) -> ValueId {
        let source = self.source;
        let (axes, ty) = (source.array_attr(op, Key::GRID_AXES), source.ty(source.result(op)));
        if axes.is_empty() {
            return self.cast(operand, ty);
        }
        let grid = source.text_attr(op, Key::GRID).unwrap_or_default();
        let dim = source.int_attr(op, Key::SLICE_AXIS).unwrap_or(0) as usize;
        let coordinates: Vec<ValueId> = self.process_multi_index(grid, axes).collect();
        let shape: Vec<ValueId> = self.grid_shape(grid, axes).collect();
        let multiply = |product, &size| self.binary(OpKind::ArithMuli, product, size);
        let devices = shape[1..].iter().fold(shape[0], multiply);

        let whole = self.size(operand, dim);
        let (whole, zero) = (self.materialize(whole), self.index(0));
        let rest = self.binary(OpKind::ArithRemui, whole, devices);
        let divides = self.compare(IntPredicate::Eq, rest, zero);
        self.assert(divides, "the size of the sliced dimension is not a multiple of the group's");
        let part = self.binary(OpKind::ArithDivui, whole, devices);
        let mut position = coordinates[0];
        for (&size, &coordinate) in shape.iter().zip(&coordinates).skip(1) {
            position = self.multiply_add([position, size, coordinate]);
        }

        let rank = self.shape(operand).len();
        let size =
            |other| if other == dim { Mixed::Dynamic(part) } else { self.size(operand, other) };
        let sizes: Vec<Mixed> = (0..rank).map(size).collect();
        let mut offsets = vec![Mixed::Static(0); rank];
        offsets[dim] = Mixed::Dynamic(self.binary(OpKind::ArithMuli, position, part));
        let slice = self.extract_slice(operand, &offsets, &sizes);
        self.cast(slice, ty)
    }

    /// `a * b + c`.
    fn multiply_add(&mut self, operands: [ValueId; 3]) -> ValueId {
        let [a, b, c] = [0, 1, 2].map(AffineExpr::Symbol);
        let product = AffineExpr::binary(AffineOperator::Mul, a, b);
        let results = [AffineExpr::binary(AffineOperator::Add, product, c)].into();
        let map =
            self.table_mut().intern_attr(Attr::Map(AffineMap { dims: 0, symbols: 3, results }));
        self.value_op(OpKind::AffineApply, &operands, TypeId::INDEX, &[(Key::MAP, map)])
    }
}
