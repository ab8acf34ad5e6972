//! Shorthands for the ops that passes write most.

use smallvec::SmallVec;

use crate::{
    Attr, AttrId, Builder, DYNAMIC, IntPredicate, Key, Mixed, OpKind, Scalar, Shape, TypeId,
    ValueId, Values,
};

impl Builder {
    /// An op with one result and no region.
    pub fn value_op(
        &mut self,
        kind: OpKind,
        operands: &[ValueId],
        ty: TypeId,
        attrs: &[(Key, AttrId)],
    ) -> ValueId {
        let attrs = self.table_mut().dictionary(attrs);
        let op = self.op(kind, operands, &[ty], attrs, &[]);
        self.result(op)
    }

    /// The entry `key = attr` of an op's attributes.
    pub fn entry_of(&mut self, key: Key, attr: impl Into<Attr>) -> (Key, AttrId) {
        (key, self.table_mut().intern_attr(attr.into()))
    }

    /// A terminator such as `scf.yield`.
    pub fn terminator(&mut self, kind: OpKind, operands: &[ValueId]) {
        self.op(kind, operands, &[], AttrId::EMPTY, &[]);
    }

    /// A scalar constant with this bit pattern.
    pub fn constant(&mut self, bits: u64, scalar: Scalar) -> ValueId {
        let ty = self.table_mut().scalar_type(scalar);
        let value = self.table_mut().intern_attr(Attr::Number { bits, ty: scalar });
        self.value_op(OpKind::ArithConstant, &[], ty, &[(Key::VALUE, value)])
    }

    /// A constant of type `index`.
    pub fn index(&mut self, value: i64) -> ValueId {
        self.constant(value as u64, Scalar::Index)
    }

    /// `index` as a value.
    pub fn materialize(&mut self, index: Mixed) -> ValueId {
        match index {
            Mixed::Static(constant) => self.index(constant),
            Mixed::Dynamic(value) => value,
        }
    }

    /// The integer `value` as one of type `ty`. One of the two types is `index`, or both are.
    pub fn index_cast(&mut self, value: ValueId, ty: TypeId) -> ValueId {
        if self.ty(value) == ty {
            return value;
        }
        self.value_op(OpKind::ArithIndexCast, &[value], ty, &[])
    }

    /// An op whose operands and result have one type.
    pub fn binary(&mut self, kind: OpKind, left: ValueId, right: ValueId) -> ValueId {
        self.value_op(kind, &[left, right], self.ty(left), &[])
    }

    /// An arith op on two indices, folded where the constants allow it.
    pub fn index_op(&mut self, kind: OpKind, left: Mixed, right: Mixed) -> Mixed {
        use {Mixed::Static, OpKind::*};
        let folded = match (kind, left, right) {
            (ArithAddi | ArithSubi, kept, Static(0))
            | (ArithAddi, Static(0), kept)
            | (ArithMuli | ArithDivui | ArithDivsi, kept, Static(1))
            | (ArithMuli, Static(1), kept) => return kept,
            (ArithMuli, Static(0), _) | (ArithMuli, _, Static(0)) | (ArithRemui, _, Static(1)) => {
                Some(0)
            }
            (ArithAddi, Static(a), Static(b)) => a.checked_add(b),
            (ArithSubi, Static(a), Static(b)) => a.checked_sub(b),
            (ArithMuli, Static(a), Static(b)) => a.checked_mul(b),
            (ArithDivsi, Static(a), Static(b)) => a.checked_div(b),
            (ArithDivui, Static(a @ 0..), Static(b @ 1..)) => Some(a / b),
            (ArithRemui, Static(a @ 0..), Static(b @ 1..)) => Some(a % b),
            (ArithMinsi, Static(a), Static(b)) => Some(a.min(b)),
            (ArithMaxsi, Static(a), Static(b)) => Some(a.max(b)),
            _ => None,
        };
        folded.map(Static).unwrap_or_else(|| {
            let (left, right) = (self.materialize(left), self.materialize(right));
            Mixed::Dynamic(self.binary(kind, left, right))
        })
    }

    /// `arith.cmpi` on scalars.
    pub fn compare(&mut self, predicate: IntPredicate, left: ValueId, right: ValueId) -> ValueId {
        let predicate = self.table_mut().number(predicate as i64, Scalar::Int(64));
        self.value_op(
            OpKind::ArithCmpi,
            &[left, right],
            TypeId::BOOL,
            &[(Key::PREDICATE, predicate)],
        )
    }

    /// `arith.select`.
    pub fn select(&mut self, condition: ValueId, then: ValueId, otherwise: ValueId) -> ValueId {
        self.value_op(OpKind::ArithSelect, &[condition, then, otherwise], self.ty(then), &[])
    }

    /// `cf.assert`.
    pub fn assert(&mut self, condition: ValueId, message: &str) {
        let message = self.table_mut().intern_attr(Attr::String(message.into()));
        let attrs = self.table_mut().dictionary(&[(Key::MSG, message)]);
        self.op(OpKind::CfAssert, &[condition], &[], attrs, &[]);
    }

    /// `scf.if`. `branch` writes the branch for `true` and then for `false`, and returns what it yields.
    pub fn if_else<Yielded: AsRef<[ValueId]>>(
        &mut self,
        condition: ValueId,
        mut branch: impl FnMut(&mut Builder, bool) -> Yielded,
    ) -> Values {
        let mut types = SmallVec::<[TypeId; 2]>::new();
        let regions = [true, false].map(|taken| {
            self.open_block();
            let yielded = branch(self, taken);
            types = yielded.as_ref().iter().map(|&value| self.ty(value)).collect();
            self.terminator(OpKind::ScfYield, yielded.as_ref());
            self.close_region()
        });
        let op = self.op(OpKind::ScfIf, &[condition], &types, AttrId::EMPTY, &regions);
        self.results(op)
    }

    /// The size of one dimension of `tensor`.
    pub fn size(&mut self, tensor: ValueId, dim: usize) -> Mixed {
        match self.shape(tensor)[dim] {
            DYNAMIC => {
                let dim = self.index(dim as i64);
                Mixed::Dynamic(self.value_op(OpKind::TensorDim, &[tensor, dim], TypeId::INDEX, &[]))
            }
            size => Mixed::Static(size),
        }
    }

    /// The size of each dimension of `tensor`.
    pub fn sizes(&mut self, tensor: ValueId) -> SmallVec<[Mixed; 5]> {
        (0..self.shape(tensor).len()).map(|dim| self.size(tensor, dim)).collect()
    }

    /// `tensor.empty`.
    pub fn empty(&mut self, sizes: &[Mixed], element: TypeId) -> ValueId {
        let ty = self.table_mut().tensor_type(&markers(sizes), element);
        self.value_op(OpKind::TensorEmpty, &values(sizes).collect::<Vec<_>>(), ty, &[])
    }

    /// `linalg.fill`.
    pub fn fill(&mut self, scalar: ValueId, destination: ValueId) -> ValueId {
        let groups = self.operand_groups(&[1, 1]);
        self.value_op(OpKind::LinalgFill, &[scalar, destination], self.ty(destination), &[groups])
    }

    /// `tensor` as a value of type `ty`, through `tensor.cast` if it has another.
    pub fn cast(&mut self, tensor: ValueId, ty: TypeId) -> ValueId {
        if self.ty(tensor) == ty {
            tensor
        } else {
            self.value_op(OpKind::TensorCast, &[tensor], ty, &[])
        }
    }

    /// `tensor.extract_slice` with strides of 1, which keeps the rank.
    pub fn extract_slice(
        &mut self,
        source: ValueId,
        offsets: &[Mixed],
        sizes: &[Mixed],
    ) -> ValueId {
        let source_type = self.ty(source);
        let ty = self.table_mut().with_shape(source_type, &markers(sizes));
        let strides = vec![Mixed::Static(1); sizes.len()];
        self.slice_op(OpKind::TensorExtractSlice, &[source], [offsets, sizes, &strides], ty)
    }

    /// `tensor.insert_slice` of all of `source`, with strides of 1.
    pub fn insert_slice(
        &mut self,
        source: ValueId,
        destination: ValueId,
        offsets: &[Mixed],
    ) -> ValueId {
        let sizes = self.sizes(source);
        let strides = vec![Mixed::Static(1); sizes.len()];
        let ty = self.ty(destination);
        self.slice_op(
            OpKind::TensorInsertSlice,
            &[source, destination],
            [offsets, &sizes, &strides],
            ty,
        )
    }

    /// An op on `tensors` that has offsets, sizes and strides.
    pub fn slice_op(
        &mut self,
        kind: OpKind,
        tensors: &[ValueId],
        lists: [&[Mixed]; 3],
        ty: TypeId,
    ) -> ValueId {
        let mut operands = tensors.to_vec();
        let mut groups = vec![1; tensors.len()];
        let mut attrs = Vec::with_capacity(4);
        for (key, list) in
            [Key::STATIC_OFFSETS, Key::STATIC_SIZES, Key::STATIC_STRIDES].into_iter().zip(lists)
        {
            attrs.push(self.static_list(key, list));
            groups.push(values(list).count() as i64);
            operands.extend(values(list));
        }
        attrs.push(self.operand_groups(&groups));
        self.value_op(kind, &operands, ty, &attrs)
    }

    /// The attribute that holds the constants of `list`.
    pub fn static_list(&mut self, key: Key, list: &[Mixed]) -> (Key, AttrId) {
        (key, self.table_mut().array(Scalar::Int(64), &markers(list)))
    }

    /// The attribute `operandSegmentSizes`.
    pub fn operand_groups(&mut self, sizes: &[i64]) -> (Key, AttrId) {
        (Key::OPERAND_SEGMENT_SIZES, self.table_mut().array(Scalar::Int(32), sizes))
    }
}

fn markers(list: &[Mixed]) -> Shape {
    list.iter().map(|entry| entry.or_marker()).collect()
}

fn values(list: &[Mixed]) -> impl Iterator<Item = ValueId> {
    list.iter().filter_map(|entry| entry.value())
}
