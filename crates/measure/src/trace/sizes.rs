//! The sizes that types leave open.

use shardwright_ir::views::{Pad, Reassociation, Slice};
use shardwright_ir::{Body, DYNAMIC, Family, Key, OpId, OpKind, Shape, ValueId, structured};
use shardwright_sharding::{Axis, Dim, Layout, Tiling};
use smallvec::SmallVec;

use super::terms::{Term, TermId, amount_product};
use super::walk::Walk;
use super::{Known, Tracer};
use crate::sizes::element_bytes;

impl Tracer<'_, '_> {
    /// The size on each device of a dimension of `size` that `layout` splits over `axes`.
    pub(super) fn shard_size(
        &mut self,
        layout: &Layout,
        dim: Dim,
        size: i64,
        axes: &[Axis],
    ) -> TermId {
        let local = layout.shard_size(dim, size);
        if local != DYNAMIC {
            return self.terms.constant(local);
        }
        let halos = match layout.tiling(dim) {
            Some(Tiling::Offsets(offsets)) => {
                let sizes = offsets.windows(2).map(|pair| (pair[1] - pair[0]) as u64).collect();
                let position = self.terms.position(axes);
                return self.terms.intern(Term::Entry(sizes, position));
            }
            Some(Tiling::Halo { low, high }) => low + high,
            _ => 0,
        };
        let size = if size == DYNAMIC { self.dynamic_size } else { size };
        let block = (size as u64).div_ceil(Axis::group_size(axes.iter().copied()) as u64);
        self.terms.constant(block as i64 + halos)
    }

    /// The shape of `value` on the first device. Known sizes go before its type, which for an argument is
    /// that of the whole tensor.
    pub(super) fn first_device_shape(
        &mut self,
        body: &Body,
        value: ValueId,
        known: &Known,
    ) -> Shape {
        let size = |(dim, &size): (usize, &i64)| match known.sizes.get(dim) {
            Some(&Some(term)) => self.evaluator.on(&self.terms, term, 0) as i64,
            _ if size != DYNAMIC => size,
            _ => self.dynamic_size,
        };
        body.shape(value).iter().enumerate().map(size).collect()
    }

    /// The same for its bytes, if it is a tensor.
    pub(super) fn first_device_bytes(&mut self, body: &Body, value: ValueId, known: &Known) -> u64 {
        let Some(tensor) = body.tensor(value) else { return 0 };
        let sizes = self.first_device_shape(body, value, known).into_iter().map(|size| size as u64);
        sizes.fold(element_bytes(body.table(), tensor.element), amount_product)
    }
}

impl Walk<'_, '_, '_> {
    pub(super) fn size(&mut self, value: ValueId, dim: usize) -> Option<TermId> {
        match *self.body.shape(value).get(dim)? {
            DYNAMIC => *self.values[value].sizes.get(dim)?,
            size => Some(self.tracer.terms.constant(size)),
        }
    }

    /// The [sizes](Known::sizes) of result number `result` of `op`.
    pub(super) fn sizes(&mut self, op: OpId, result: usize) -> SmallVec<[Option<TermId>; 4]> {
        let shape = self.body.results(op).get(result).map_or(&[][..], |v| self.body.shape(v));
        if !shape.contains(&DYNAMIC) {
            return SmallVec::new();
        }
        let size = |(dim, &size): (usize, &i64)| match size {
            DYNAMIC => self.dynamic_size(op, result, dim),
            size => Some(self.tracer.terms.constant(size)),
        };
        shape.iter().enumerate().map(size).collect()
    }

    fn dynamic_size(&mut self, op: OpId, result: usize, dim: usize) -> Option<TermId> {
        use OpKind::*;
        let (body, kind, operands) = (self.body, self.body.kind(op), self.body.operands(op));
        let shape = body.shape(body.results(op).get(result)?);
        let earlier_dynamic = shape[..dim].iter().filter(|&&size| size == DYNAMIC).count();
        match kind {
            TensorEmpty | TensorGenerate => self.number(*operands.get(earlier_dynamic)?),
            TensorSplat => self.number(*operands.get(1 + earlier_dynamic)?),
            TensorInsert | TensorInsertSlice => self.size(operands[1], dim),
            TensorExtractSlice => {
                let slice = Slice::of(body, op)?;
                let source = slice.part_dims(body)?.iter().position(|&kept| kept == Some(dim))?;
                self.mixed(slice.sizes[source])
            }
            TensorExpandShape => {
                self.mixed(*body.mixed_attr(op, Key::STATIC_OUTPUT_SHAPE, &operands[1..]).get(dim)?)
            }
            TensorCollapseShape => {
                let mut group = Reassociation::of(body, op)?.groups.get(dim)?.clone();
                group.try_fold(TermId::ONE, |product, source| {
                    let size = self.size(operands[0], source)?;
                    Some(self.tracer.terms.product(product, size))
                })
            }
            // The one size that is open follows from the number of elements.
            TensorReshape | TosaReshape
                if shape.iter().filter(|&&size| size == DYNAMIC).count() == 1 =>
            {
                let mut dims = 0..body.tensor(operands[0])?.shape.len();
                let elements = dims.try_fold(TermId::ONE, |product, source| {
                    let size = self.size(operands[0], source)?;
                    Some(self.tracer.terms.product(product, size))
                })?;
                let others = shape.iter().filter(|&&size| size != DYNAMIC);
                let terms = &mut self.tracer.terms;
                let others = terms.constant(others.fold(1, |all, &size| all.saturating_mul(size)));
                Some(terms.index_op(ArithDivui, &[elements, others]))
            }
            TensorReshape => {
                let list = body.defining_op(operands[1]);
                let list = list.filter(|&list| body.kind(list) == TensorFromElements)?;
                self.number(*body.operands(list).get(dim)?)
            }
            TensorPad => {
                let pad = Pad::of(body, op)?;
                let parts = [
                    self.mixed(pad.low[dim]),
                    self.size(pad.source, dim),
                    self.mixed(pad.high[dim]),
                ];
                self.total(parts)
            }
            TensorConcat | TosaConcat => {
                let axis =
                    body.int_attr(op, if kind == TosaConcat { Key::AXIS } else { Key::DIM })?;
                let parts = if axis == dim as i64 { operands } else { &operands[..1] };
                let parts: Vec<_> = parts.iter().map(|&part| self.size(part, dim)).collect();
                self.total(parts)
            }
            TosaMatmul => self.size(operands[if dim == 2 { 1 } else { 0 }], dim),
            TosaTranspose => {
                self.size(operands[0], *body.array_attr(op, Key::PERMS).get(dim)? as usize)
            }
            _ if kind.family() == Family::Collective => self.received_size(op, dim),
            _ if kind.is_structured() || kind == LinalgSoftmax => {
                self.size(*structured::inputs_and_inits(body, op).1.get(result)?, dim)
            }
            // These keep a dimension. An operand that is broadcast has the size 1 there.
            _ if kind.is_arithmetic()
                || matches!(kind.family(), Family::TosaElementwise | Family::TosaReduction)
                || matches!(kind, TensorCast | TensorBitcast | TosaReverse) =>
            {
                let sizes = operands.iter().filter(|&&v| body.shape(v).len() == shape.len());
                let sizes = sizes.map(|&operand| self.size(operand, dim));
                sizes.reduce(|a, b| if a == Some(TermId::ONE) { b } else { a })?
            }
            _ => None,
        }
    }

    fn total(&mut self, parts: impl IntoIterator<Item = Option<TermId>>) -> Option<TermId> {
        parts
            .into_iter()
            .try_fold(TermId::ZERO, |sum, part| Some(self.tracer.terms.add(sum, part?)))
    }
}
