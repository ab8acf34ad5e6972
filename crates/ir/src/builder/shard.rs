//! Shorthands for the ops of the shard dialect.

use smallvec::SmallVec;

use crate::attr::ReductionKind;
use crate::{Attr, AttrId, Builder, Key, OpKind, Scalar, TypeId, ValueId, Values};

impl Builder {
    /// A collective over `axes` of `grid`. `operands` are the input and any dynamic coordinates of
    /// a peer; `attrs` are those that only this kind has.
    pub fn collective(
        &mut self,
        kind: OpKind,
        grid: &str,
        axes: &[i64],
        operands: &[ValueId],
        ty: TypeId,
        attrs: &[(Key, AttrId)],
    ) -> ValueId {
        let mut all = SmallVec::<[_; 6]>::from_slice(attrs);
        all.push(self.grid_attr(grid));
        all.push((Key::GRID_AXES, self.table_mut().array(Scalar::Int(16), axes)));
        self.value_op(kind, operands, ty, &all)
    }

    /// An attribute of type `index`, such as `gather_axis`.
    pub fn index_attr(&mut self, key: Key, value: usize) -> (Key, AttrId) {
        (key, self.table_mut().number(value as i64, Scalar::Index))
    }

    /// The attribute `reduction`.
    pub fn reduction_attr(&mut self, kind: ReductionKind) -> (Key, AttrId) {
        (Key::REDUCTION, self.table_mut().intern_attr(Attr::Reduction(kind)))
    }

    /// The attribute `grid = @name`.
    pub fn grid_attr(&mut self, name: &str) -> (Key, AttrId) {
        (Key::GRID, self.table_mut().intern_attr(Attr::Symbol(name.into())))
    }

    /// `shard.process_multi_index`: this device's coordinate on each of `axes`, of which there is
    /// at least one.
    pub fn process_multi_index(&mut self, grid: &str, axes: &[i64]) -> Values {
        self.grid_query(OpKind::ShardProcessMultiIndex, grid, axes)
    }

    /// `shard.grid_shape`: the size of each of `axes`, of which there is at least one.
    pub fn grid_shape(&mut self, grid: &str, axes: &[i64]) -> Values {
        self.grid_query(OpKind::ShardGridShape, grid, axes)
    }

    /// `shard.process_linear_index`.
    pub fn process_linear_index(&mut self, grid: &str) -> ValueId {
        let grid = self.grid_attr(grid);
        self.value_op(OpKind::ShardProcessLinearIndex, &[], TypeId::INDEX, &[grid])
    }

    fn grid_query(&mut self, kind: OpKind, grid: &str, axes: &[i64]) -> Values {
        let types = SmallVec::<[_; 8]>::from_elem(TypeId::INDEX, axes.len());
        let grid = self.grid_attr(grid);
        let table = self.table_mut();
        let axes = table.array(Scalar::Int(16), axes);
        let attrs = table.dictionary(&[grid, (Key::AXES, axes)]);
        let op = self.op(kind, &[], &types, attrs, &[]);
        self.results(op)
    }
}
