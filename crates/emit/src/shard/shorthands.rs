//! Index arithmetic and elementwise code in the upstream dialects.

use shardwright_ir::{
    AffineMap, Builder, FloatPredicate, IntPredicate, IteratorKind, Key, Mixed, OpKind, Scalar,
    TypeId, ValueId,
};

/// Index arithmetic and elementwise code, which need no grid.
pub trait Shorthands {
    /// The sum, folded if it can be.
    fn add(&mut self, left: Mixed, right: Mixed) -> Mixed;
    /// The difference, likewise.
    fn sub(&mut self, left: Mixed, right: Mixed) -> Mixed;
    /// The product, likewise.
    fn mul(&mut self, left: Mixed, right: Mixed) -> Mixed;
    /// `arith.cmpi` on indices.
    fn test(&mut self, predicate: IntPredicate, left: Mixed, right: Mixed) -> ValueId;
    /// `arith.cmpf` on scalars.
    fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        left: ValueId,
        right: ValueId,
    ) -> ValueId;
    /// The conjunction of `conditions`.
    fn all(&mut self, conditions: &[ValueId]) -> ValueId;
    /// A `linalg.generic` that computes a tensor of `element`s from `inputs`, which have one shape.
    fn pointwise(
        &mut self,
        inputs: &[ValueId],
        element: TypeId,
        iteration: impl FnOnce(&mut Builder, &[ValueId]) -> ValueId,
    ) -> ValueId;
    /// A tensor with the shape and the element type of `like`, every element of which is `bits`.
    fn filled_like(&mut self, like: ValueId, bits: u64, scalar: Scalar) -> ValueId;
}

impl Shorthands for Builder {
    fn add(&mut self, left: Mixed, right: Mixed) -> Mixed {
        self.index_op(OpKind::ArithAddi, left, right)
    }

    fn sub(&mut self, left: Mixed, right: Mixed) -> Mixed {
        self.index_op(OpKind::ArithSubi, left, right)
    }

    fn mul(&mut self, left: Mixed, right: Mixed) -> Mixed {
        self.index_op(OpKind::ArithMuli, left, right)
    }

    fn test(&mut self, predicate: IntPredicate, left: Mixed, right: Mixed) -> ValueId {
        let (left, right) = (self.materialize(left), self.materialize(right));
        self.compare(predicate, left, right)
    }

    fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        let predicate = self.table_mut().number(predicate as i64, Scalar::Int(64));
        self.value_op(
            OpKind::ArithCmpf,
            &[left, right],
            TypeId::BOOL,
            &[(Key::PREDICATE, predicate)],
        )
    }

    fn all(&mut self, conditions: &[ValueId]) -> ValueId {
        let all = conditions
            .iter()
            .copied()
            .reduce(|all, next| self.binary(OpKind::ArithAndi, all, next));
        all.unwrap_or_else(|| self.constant(1, Scalar::Int(1)))
    }

    fn pointwise(
        &mut self,
        inputs: &[ValueId],
        element: TypeId,
        iteration: impl FnOnce(&mut Builder, &[ValueId]) -> ValueId,
    ) -> ValueId {
        let sizes = self.sizes(inputs[0]);
        let init = self.empty(&sizes, element);
        let maps = std::iter::repeat_n(AffineMap::identity(sizes.len()), inputs.len() + 1);
        let iterators = vec![IteratorKind::Parallel; sizes.len()];
        let mut results = self
            .generic(inputs, &[init], maps, &iterators, |out, elements| [iteration(out, elements)]);
        results.next().expect("there is a result for the init")
    }

    fn filled_like(&mut self, like: ValueId, bits: u64, scalar: Scalar) -> ValueId {
        let (sizes, ty) = (self.sizes(like), self.ty(like));
        let empty = self.empty(&sizes, self.table().element(ty));
        let filler = self.constant(bits, scalar);
        let filled = self.fill(filler, empty);
        self.cast(filled, ty)
    }
}
