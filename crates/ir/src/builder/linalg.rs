//! Shorthands for linalg ops.

use smallvec::SmallVec;

use crate::{
    AffineMap, Attr, AttrId, Builder, IteratorKind, Key, OpKind, Scalar, TypeId, ValueId, Values,
};

impl Builder {
    /// `linalg.generic`, with one map per operand. `iteration` gets one element of each operand,
    /// and returns what it yields.
    pub fn generic<Yielded: AsRef<[ValueId]>>(
        &mut self,
        inputs: &[ValueId],
        inits: &[ValueId],
        maps: impl IntoIterator<Item = AffineMap>,
        iterators: &[IteratorKind],
        iteration: impl FnOnce(&mut Builder, &[ValueId]) -> Yielded,
    ) -> Values {
        let operands: SmallVec<[ValueId; 4]> = inputs.iter().chain(inits).copied().collect();
        self.open_block();
        let element =
            |&operand: &ValueId| self.add_argument(self.table().element(self.ty(operand)));
        let elements: SmallVec<[ValueId; 4]> = operands.iter().map(element).collect();
        let yielded = iteration(self, &elements);
        self.terminator(OpKind::LinalgYield, yielded.as_ref());
        let region = self.close_region();

        let [maps, iterators] = self.loop_attrs(maps, iterators);
        let groups = self.operand_groups(&[inputs.len() as i64, inits.len() as i64]);
        let attrs = self.table_mut().dictionary(&[maps, iterators, groups]);
        let types: SmallVec<[TypeId; 2]> = inits.iter().map(|&init| self.ty(init)).collect();
        let op = self.op(OpKind::LinalgGeneric, &operands, &types, attrs, &[region]);
        self.results(op)
    }

    /// The attributes `indexing_maps` and `iterator_types`.
    pub fn loop_attrs(
        &mut self,
        maps: impl IntoIterator<Item = AffineMap>,
        iterators: &[IteratorKind],
    ) -> [(Key, AttrId); 2] {
        let maps = self.list(maps.into_iter().map(Attr::Map));
        let iterators = self.list(iterators.iter().copied().map(Attr::Iterator));
        [(Key::INDEXING_MAPS, maps), (Key::ITERATOR_TYPES, iterators)]
    }

    /// `linalg.index`.
    pub fn loop_index(&mut self, position: usize) -> ValueId {
        let dim = self.table_mut().number(position as i64, Scalar::Int(64));
        self.value_op(OpKind::LinalgIndex, &[], TypeId::INDEX, &[(Key::DIM, dim)])
    }

    /// The attribute `[items]`.
    pub fn list(&mut self, items: impl IntoIterator<Item = Attr>) -> AttrId {
        let table = self.table_mut();
        let items = items.into_iter().map(|item| table.intern_attr(item)).collect();
        table.intern_attr(Attr::List(items))
    }
}
