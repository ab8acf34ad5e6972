//! Writing per-device code: grids, positions and local sizes.

mod grids;
mod indices;
mod sizes;

use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    AffineMap, Builder, FloatPredicate, IntPredicate, IteratorKind, Key, Mixed, OpKind, Scalar,
    TypeId, ValueId,
};
use shardwright_sharding::Layout;
use shardwright_sharding::reshard::Step;
use smallvec::SmallVec;

pub(crate) use indices::IndexMap;
pub(crate) use sizes::axes_of;

use crate::Style;

/// One constant or value per dimension.
pub(crate) type Sizes = SmallVec<[Mixed; 5]>;

/// A [`Builder`] that knows the grid.
///
/// Nothing that it writes is shared between source ops, so the output does not depend on segments.
pub(crate) struct Emitter {
    out: Builder,
    /// The function's grid. Without one nothing is split.
    pub(crate) grid: Option<Arc<Grid>>,
    /// The other views of the same devices that the code needs, which the module must declare.
    views: Vec<Grid>,
    /// The plan of each reshard so far, by global type.
    pub(crate) plans: FxHashMap<(TypeId, Layout, Layout), Rc<[Step]>>,
    pub(crate) style: Style,
}

impl Emitter {
    pub(crate) fn new(out: Builder, grid: Option<Arc<Grid>>, style: Style) -> Emitter {
        Emitter { out, grid, views: Vec::new(), plans: FxHashMap::default(), style }
    }

    pub(crate) fn finish(self) -> (Builder, Vec<Grid>) {
        (self.out, self.views)
    }
}

impl Deref for Emitter {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.out
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.out
    }
}

/// Index arithmetic and elementwise code, which need no grid.
pub(crate) trait Shorthands {
    fn add(&mut self, left: Mixed, right: Mixed) -> Mixed;
    fn sub(&mut self, left: Mixed, right: Mixed) -> Mixed;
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
