//! Shorthands for StableHLO ops on tensors of static shapes.

use std::ops::{Deref, DerefMut};

use shardwright_ir::stablehlo::{ComparisonDirection, GatherDimensions};
use shardwright_ir::{Key, OpKind, Scalar, Shape, TypeId, ValueId};
use shardwright_sharding::Combiner;

use crate::Emitter;

/// An [`Emitter`] that writes StableHLO.
pub struct Hlo<'a>(pub &'a mut Emitter);

impl Deref for Hlo<'_> {
    type Target = Emitter;

    fn deref(&self) -> &Emitter {
        self.0
    }
}

impl DerefMut for Hlo<'_> {
    fn deref_mut(&mut self) -> &mut Emitter {
        self.0
    }
}

impl Hlo<'_> {
    /// The shape of `value`, as a list of its own.
    pub fn dims(&self, value: ValueId) -> Shape {
        Shape::from_slice(self.shape(value))
    }

    /// The type with the elements of `value` and this shape.
    pub fn shaped(&mut self, value: ValueId, shape: &[i64]) -> TypeId {
        let ty = self.ty(value);
        self.table_mut().with_shape(ty, shape)
    }

    /// The type of a tensor of `scalar`s.
    pub fn typed(&mut self, shape: &[i64], scalar: Scalar) -> TypeId {
        let element = self.table_mut().scalar_type(scalar);
        self.table_mut().tensor_type(shape, element)
    }

    /// The integer `number` in every element of a tensor like `value`.
    pub fn like(&mut self, value: ValueId, number: i64) -> ValueId {
        let ty = self.ty(value);
        let bits = self.table().scalar(ty).map_or(0, |scalar| scalar.bits_of(number));
        self.hlo_splat(bits, ty)
    }

    /// An element that `combiner` ignores among those of `value`, as a tensor of rank 0.
    pub fn neutral(&mut self, value: ValueId, combiner: Combiner) -> ValueId {
        let ty = self.shaped(value, &[]);
        let scalar = self.table().scalar(ty).or(self.table().complex_part(ty));
        self.hlo_splat(scalar.map_or(0, |scalar| combiner.neutral(scalar)), ty)
    }

    /// An element for `value` whose bits are all 0, as a tensor of rank 0.
    pub fn zero(&mut self, value: ValueId) -> ValueId {
        let ty = self.shaped(value, &[]);
        self.hlo_splat(0, ty)
    }

    /// An elementwise op on integers and a constant. One that changes nothing is left out.
    pub fn with(&mut self, kind: OpKind, value: ValueId, number: i64) -> ValueId {
        use OpKind::*;
        if let (StablehloAdd, 0) | (StablehloMultiply | StablehloDivide, 1) = (kind, number) {
            return value;
        }
        let number = self.like(value, number);
        self.binary(kind, value, number)
    }

    /// An elementwise op on `value` and the tensor `scalar` of rank 0, which is converted to match.
    pub fn with_scalar(&mut self, kind: OpKind, value: ValueId, scalar: ValueId) -> ValueId {
        let scalar = self.convert(scalar, self.table().element(self.ty(value)));
        let other = self.fill(scalar, &self.dims(value));
        self.binary(kind, value, other)
    }

    /// `stablehlo.compare`.
    pub fn compare(
        &mut self,
        direction: ComparisonDirection,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        let ty = self.typed(&self.dims(left), Scalar::Int(1));
        let direction = self.entry_of(Key::COMPARISON_DIRECTION, direction);
        self.value_op(OpKind::StablehloCompare, &[left, right], ty, &[direction])
    }

    /// Whether each element of `value`, which is no complex number, differs in any bit from `bits`.
    pub fn has_other_bits(&mut self, value: ValueId, bits: u64) -> ValueId {
        let width = self.table().scalar(self.ty(value)).map_or(0, Scalar::width);
        let element = self.table_mut().scalar_type(Scalar::Unsigned(width as u8));
        let own = self.bitcast(value, element);
        let other = self.like(own, bits as i64);
        self.compare(ComparisonDirection::Ne, own, other)
    }

    /// Whether each integer is in `0..end`.
    pub fn is_below(&mut self, value: ValueId, end: i64) -> ValueId {
        let [start, end] = [0, end].map(|bound| self.like(value, bound));
        let above = self.compare(ComparisonDirection::Ge, value, start);
        let below = self.compare(ComparisonDirection::Lt, value, end);
        self.binary(OpKind::StablehloAnd, above, below)
    }

    /// `stablehlo.select`. Its `condition` runs along `dims` of `then`, and `otherwise` may have rank 0.
    pub fn select(
        &mut self,
        (condition, dims): (ValueId, &[usize]),
        then: ValueId,
        otherwise: ValueId,
    ) -> ValueId {
        let (shape, ty) = (self.dims(then), self.ty(then));
        let condition =
            if dims.is_empty() { condition } else { self.broadcast(condition, &shape, dims) };
        let otherwise = self.fill(otherwise, &shape);
        self.value_op(OpKind::StablehloSelect, &[condition, then, otherwise], ty, &[])
    }

    /// `value` with elements of another type.
    pub fn convert(&mut self, value: ValueId, element: TypeId) -> ValueId {
        self.retyped(OpKind::StablehloConvert, value, element)
    }

    /// The bits of `value` as elements of another type of the same width.
    pub fn bitcast(&mut self, value: ValueId, element: TypeId) -> ValueId {
        self.retyped(OpKind::StablehloBitcastConvert, value, element)
    }

    fn retyped(&mut self, kind: OpKind, value: ValueId, element: TypeId) -> ValueId {
        let shape = self.dims(value);
        let ty = self.table_mut().tensor_type(&shape, element);
        if ty == self.ty(value) { value } else { self.value_op(kind, &[value], ty, &[]) }
    }

    /// `stablehlo.broadcast_in_dim`.
    pub fn broadcast(&mut self, value: ValueId, shape: &[i64], dims: &[usize]) -> ValueId {
        if self.shape(value) == shape && dims.is_sorted() {
            return value;
        }
        let dims: Shape = dims.iter().map(|&dim| dim as i64).collect();
        let (ty, dims) =
            (self.shaped(value, shape), self.array_entry(Key::BROADCAST_DIMENSIONS, &dims));
        self.value_op(OpKind::StablehloBroadcastInDim, &[value], ty, &[dims])
    }

    /// A tensor of `shape` from `value`, which has that shape or rank 0.
    pub fn fill(&mut self, value: ValueId, shape: &[i64]) -> ValueId {
        self.broadcast(value, shape, &[])
    }

    /// `stablehlo.reshape`.
    pub fn reshape(&mut self, value: ValueId, shape: &[i64]) -> ValueId {
        let ty = self.shaped(value, shape);
        if ty == self.ty(value) {
            value
        } else {
            self.value_op(OpKind::StablehloReshape, &[value], ty, &[])
        }
    }

    /// `value` with two dimensions exchanged.
    pub fn swap(&mut self, value: ValueId, [one, other]: [usize; 2]) -> ValueId {
        let (mut shape, mut order) =
            (self.dims(value), Shape::from_iter(0..self.shape(value).len() as i64));
        shape.swap(one, other);
        order.swap(one, other);
        let (ty, order) = (self.shaped(value, &shape), self.array_entry(Key::PERMUTATION, &order));
        self.value_op(OpKind::StablehloTranspose, &[value], ty, &[order])
    }

    /// The integers `0..len`.
    pub fn iota(&mut self, len: i64, scalar: Scalar) -> ValueId {
        let (ty, dim) = (self.typed(&[len], scalar), self.int_entry(Key::IOTA_DIMENSION, 0));
        self.value_op(OpKind::StablehloIota, &[], ty, &[dim])
    }

    /// `stablehlo.slice`, with so many elements in each dimension.
    pub fn slice(
        &mut self,
        value: ValueId,
        starts: &[i64],
        lens: &[i64],
        strides: &[i64],
    ) -> ValueId {
        if self.shape(value) == lens {
            return value;
        }
        let end = |dim: usize| starts[dim] + ((lens[dim] - 1) * strides[dim] + 1).max(0);
        let attrs = [
            self.array_entry(Key::START_INDICES, starts),
            self.array_entry(Key::LIMIT_INDICES, &Shape::from_iter((0..lens.len()).map(end))),
            self.array_entry(Key::STRIDES, strides),
        ];
        let ty = self.shaped(value, lens);
        self.value_op(OpKind::StablehloSlice, &[value], ty, &attrs)
    }

    /// `len` indices of `dim` from `start`.
    pub fn rows(&mut self, value: ValueId, dim: usize, start: i64, len: i64) -> ValueId {
        let mut lens = self.dims(value);
        lens[dim] = len;
        self.slice(value, &only(lens.len(), dim, start), &lens, &Shape::from_elem(1, lens.len()))
    }

    /// A start for each of `rank` dimensions, all of one type: those that are `given`, and otherwise 0.
    pub fn starts(&mut self, rank: usize, given: &[(usize, ValueId)]) -> Vec<ValueId> {
        let scalars = given.iter().filter_map(|start| self.table().scalar(self.ty(start.1)));
        let ty = self.typed(&[], scalars.max_by_key(|it| it.width()).unwrap_or(Scalar::Int(32)));
        let mut starts = vec![None; rank];
        for &(dim, start) in given {
            starts[dim] = Some(self.convert(start, self.table().element(ty)));
        }
        let mut zero = None;
        let mut zero = || *zero.get_or_insert_with(|| self.hlo_splat(0, ty));
        starts.into_iter().map(|start| start.unwrap_or_else(&mut zero)).collect()
    }

    /// `stablehlo.dynamic_slice`. XLA may merge two of them wrongly unless the `starts` need no clamping.
    pub fn dynamic_slice(
        &mut self,
        value: ValueId,
        starts: &[(usize, ValueId)],
        lens: &[i64],
    ) -> ValueId {
        let operands = [vec![value], self.starts(lens.len(), starts)].concat();
        let (ty, sizes) = (self.shaped(value, lens), self.array_entry(Key::SLICE_SIZES, lens));
        self.value_op(OpKind::StablehloDynamicSlice, &operands, ty, &[sizes])
    }

    /// `stablehlo.gather`, which takes slices of these `sizes` and gives the type `ty`.
    pub fn gather(
        &mut self,
        [table, indices]: [ValueId; 2],
        dims: GatherDimensions,
        sizes: &[i64],
        ty: TypeId,
    ) -> ValueId {
        let attrs = [
            self.entry_of(Key::DIMENSION_NUMBERS, dims),
            self.array_entry(Key::SLICE_SIZES, sizes),
        ];
        self.value_op(OpKind::StablehloGather, &[table, indices], ty, &attrs)
    }

    /// `stablehlo.pad`, with the low, the high and the interior padding of each dimension.
    pub fn pad(
        &mut self,
        value: ValueId,
        filler: ValueId,
        [low, high, interior]: [&[i64]; 3],
    ) -> ValueId {
        if [low, high, interior].iter().all(|list| list.iter().all(|&len| len == 0)) {
            return value;
        }
        let padded = |(dim, &size): (usize, &i64)| {
            low[dim] + size + (size - 1).max(0) * interior[dim] + high[dim]
        };
        let shape: Shape = self.shape(value).iter().enumerate().map(padded).collect();
        let attrs = [
            self.array_entry(Key::EDGE_PADDING_LOW, low),
            self.array_entry(Key::EDGE_PADDING_HIGH, high),
            self.array_entry(Key::INTERIOR_PADDING, interior),
        ];
        let ty = self.shaped(value, &shape);
        self.value_op(OpKind::StablehloPad, &[value, filler], ty, &attrs)
    }

    /// The same along one dimension.
    pub fn pad_dim(
        &mut self,
        value: ValueId,
        filler: ValueId,
        dim: usize,
        lens: [i64; 3],
    ) -> ValueId {
        let [low, high, interior] = lens.map(|len| only(self.shape(value).len(), dim, len));
        self.pad(value, filler, [&low, &high, &interior])
    }

    /// `stablehlo.reduce` of `value` over `dims`, from `init`.
    pub fn reduce(
        &mut self,
        value: ValueId,
        init: ValueId,
        dims: &[usize],
        combiner: Combiner,
    ) -> ValueId {
        let kept = self.shape(value).iter().enumerate().filter(|entry| !dims.contains(&entry.0));
        let (shape, element) =
            (Shape::from_iter(kept.map(|it| *it.1)), self.table().element(self.ty(value)));
        let (ty, region) =
            (self.shaped(value, &shape), self.hlo_reducer(reducer(combiner), element));
        let dims = self
            .array_entry(Key::DIMENSIONS, &Shape::from_iter(dims.iter().map(|&dim| dim as i64)));
        let attrs = self.table_mut().dictionary(&[dims]);
        let op = self.op(OpKind::StablehloReduce, &[value, init], &[ty], attrs, &[region]);
        self.result(op)
    }

    /// `stablehlo.concatenate`.
    pub fn concatenate(&mut self, parts: &[ValueId], dim: usize) -> ValueId {
        if let [only] = *parts {
            return only;
        }
        let mut shape = self.dims(parts[0]);
        shape[dim] = parts.iter().map(|&part| self.shape(part)[dim]).sum();
        let (ty, dim) = (self.shaped(parts[0], &shape), self.int_entry(Key::DIMENSION, dim as i64));
        self.value_op(OpKind::StablehloConcatenate, parts, ty, &[dim])
    }
}

/// A list that is 0 except at `dim`.
fn only(rank: usize, dim: usize, value: i64) -> Shape {
    (0..rank).map(|other| if other == dim { value } else { 0 }).collect()
}

/// The op that combines two elements.
pub fn reducer(combiner: Combiner) -> OpKind {
    match combiner {
        Combiner::Sum | Combiner::Average => OpKind::StablehloAdd,
        Combiner::Product => OpKind::StablehloMultiply,
        Combiner::Max | Combiner::UnsignedMax => OpKind::StablehloMaximum,
        Combiner::Min | Combiner::UnsignedMin => OpKind::StablehloMinimum,
        Combiner::And => OpKind::StablehloAnd,
        Combiner::Or => OpKind::StablehloOr,
        Combiner::Xor => OpKind::StablehloXor,
    }
}
