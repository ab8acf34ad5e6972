//! The formulas of tensors, from those of the operands of their ops.

use shardwright_ir::structured::{self, inputs_and_inits};
use shardwright_ir::{
    AffineExpr, Body, Family, IteratorKind, Key, Mixed, OpId, OpKind, Scalar, ValueId,
};
use smallvec::SmallVec;

use super::{Formula, Function, Id, Term, Terms, UNKNOWN, in_body};
use crate::facts::{Fact, Facts};

type Indices = SmallVec<[Id; 6]>;

/// The most elements that a sum may have, as that of a flat index does.
const LONGEST_SUM: i64 = 8;

/// The formula of the one result of `op`.
#[inline]
pub(crate) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Formula> {
    let has_positions = |&operand: &ValueId| facts.of(operand).is_some_and(|it| it.has_positions());
    let is_clamp = || {
        use OpKind::*;
        matches!(
            body.kind(op),
            StablehloMaximum
                | StablehloMinimum
                | StablehloClamp
                | StablehloRemainder
                | TosaMaximum
                | TosaMinimum
                | LinalgGeneric
        ) && body.table().scalar(body.ty(body.result(op))).is_some_and(|it| !it.is_float())
    };
    let counts = || body.kind(op) == OpKind::LinalgGeneric && body.operands(op).len() == 1;
    let folds = || {
        (body.kind(op).family() == Family::HloElementwise
            || body.kind(op) == OpKind::StablehloConcatenate)
            && body.operands(op).iter().all(|&it| facts.of(it).is_some_and(|it| it.splat.is_some()))
    };
    (body.operands(op).iter().any(has_positions) || is_clamp() || counts() || folds())
        .then(|| of_result(facts, body, op))?
}

impl Fact {
    fn has_positions(&self) -> bool {
        self.formula.is_some() || self.iota.is_some() || self.ints.is_some() && self.splat.is_none()
    }
}

impl Facts {
    /// What is known of the elements of `tensor`.
    pub(crate) fn formula(&self, body: &Body, tensor: ValueId) -> Option<Formula> {
        self.of(tensor).filter(|fact| fact.has_positions())?;
        let mut terms = Terms::default();
        let indices = terms.indices(body.shape(tensor).len());
        let root = terms.element(body, self, tensor, &indices);
        terms.finish(root)
    }
}

#[inline(never)]
fn of_result(facts: &Facts, body: &Body, op: OpId) -> Option<Formula> {
    use OpKind::*;
    let (kind, operands, result) = (body.kind(op), body.operands(op), body.result(op));
    let (shape, ty) = (&body.tensor(result)?.shape, body.table().scalar(body.ty(result))?);
    let mut terms = Terms::default();
    let own = terms.indices(shape.len());
    let listed = |key| body.array_attr(op, key).iter().map(|&dim| dim as usize);
    let indices: Indices = match kind {
        LinalgGeneric => return generated(facts, body, op),
        TensorExpandShape | TensorCollapseShape | TensorReshape | StablehloReshape
        | TosaReshape => terms.reshaped(&own, shape, body.shape(operands[0]))?,
        StablehloBroadcastInDim => listed(Key::BROADCAST_DIMENSIONS).map(|dim| own[dim]).collect(),
        LinalgBroadcast => {
            let is_old = |dim: &usize| listed(Key::DIMENSIONS).all(|added| added != *dim);
            (0..own.len()).filter(is_old).map(|dim| own[dim]).collect()
        }
        LinalgTranspose | StablehloTranspose => {
            let place = |dim| listed(Key::PERMUTATION).position(|from| from == dim);
            (0..own.len()).map(|dim| Some(own[place(dim)?])).collect::<Option<_>>()?
        }
        TensorCast | SdyShardingConstraint | SdyReshard => own,
        TosaTile => {
            let sizes = own.iter().zip(body.shape(operands[0]));
            sizes.map(|(&index, &size)| terms.with(Function::Remainder, index, size)).collect()
        }
        StablehloSlice => {
            let [starts, strides] =
                [Key::START_INDICES, Key::STRIDES].map(|it| body.array_attr(op, it));
            (0..own.len()).map(|dim| terms.strided(own[dim], starts[dim], strides[dim])).collect()
        }
        TensorExtractSlice => {
            let slice = facts.slice(body, op)?;
            let index = |(dim, kept): (usize, Option<usize>)| {
                let index = kept.map_or_else(|| terms.number(0.0), |kept| own[kept]);
                match (slice.offsets[dim], slice.strides[dim]) {
                    (Mixed::Static(start), Mixed::Static(stride)) => {
                        terms.strided(index, start, stride)
                    }
                    _ => UNKNOWN,
                }
            };
            slice.part_dims(body)?.into_iter().enumerate().map(index).collect()
        }
        TensorConcat | StablehloConcatenate | TosaConcat => {
            let axis = [Key::DIM, Key::DIMENSION, Key::AXIS]
                .into_iter()
                .find_map(|it| body.int_attr(op, it))?;
            let root = terms.joined(body, facts, operands, (&own, axis as usize), ty)?;
            return terms.finish(root);
        }
        TosaReduceSum if !ty.is_float() => {
            let (axis, mut indices) = (usize::try_from(body.int_attr(op, Key::AXIS)?).ok()?, own);
            let len =
                *body.shape(operands[0]).get(axis).filter(|len| (1..=LONGEST_SUM).contains(len))?;
            let root = (0..len).fold(terms.number(0.0), |sum, index| {
                indices[axis] = terms.number(index as f64);
                let term = terms.element(body, facts, operands[0], &indices);
                terms.apply(Function::Add, ty, &[sum, term])
            });
            return terms.finish(root);
        }
        _ if kind.is_arithmetic()
            || matches!(kind.family(), Family::HloElementwise | Family::TosaElementwise) =>
        {
            // A dynamic size may be a broadcast.
            operands.iter().flat_map(|&it| body.shape(it)).all(|&size| size > 0).then_some(())?;
            let element = |&operand: &ValueId| terms.element(body, facts, operand, &own);
            let elements: Indices = operands.iter().map(element).collect();
            let is_unscaled = || {
                body.int_attr(op, Key::SHIFT).unwrap_or(0) == 0
                    && operands.get(2).is_none_or(|&shift| facts.splat(body, shift) == Some(0))
            };
            let root = match kind {
                TosaMul if is_unscaled() => terms.apply(Function::Multiply, ty, &elements[..2]),
                _ => terms.arithmetic(body, op, &elements)?,
            };
            return terms.finish(root);
        }
        _ => return None,
    };
    let root = terms.element(body, facts, operands[0], &indices);
    terms.finish(root)
}

/// That of a `linalg.generic` that assigns each element once.
fn generated(facts: &Facts, body: &Body, op: OpId) -> Option<Formula> {
    let loops = structured::loops(body, op)?;
    let written = &loops.maps[inputs_and_inits(body, op).0.len()].results;
    let is_plain = loops.iterators.iter().all(|&kind| kind == IteratorKind::Parallel);
    (is_plain && written.len() == loops.iterators.len()).then_some(())?;
    let formula =
        in_body(body, facts, (op, &loops), *body.yielded(body.region_entry(op, 0)?).first()?)?;
    let mut terms = Terms::default();
    let own = terms.indices(written.len());
    let index = |position: usize| {
        Some(own[written.iter().position(|index| *index == AffineExpr::Dim(position as u32))?])
    };
    let root = terms.embed(&formula, &(0..own.len()).map(index).collect::<Option<Indices>>()?);
    terms.finish(root)
}

impl Terms {
    /// The element of `value` at `indices`, of which those along a dimension of size 1 count as 0.
    pub(super) fn element(
        &mut self,
        body: &Body,
        facts: &Facts,
        value: ValueId,
        indices: &[Id],
    ) -> Id {
        let (Some(ty), shape) = (body.table().scalar(body.ty(value)), body.shape(value)) else {
            return UNKNOWN;
        };
        if let Some(bits) = facts.splat(body, value) {
            return match ty {
                _ if ty.is_float() => self.number(ty.float_value(bits)),
                Scalar::Unsigned(_) => self.number(bits as f64),
                _ => self.number(ty.int_value(bits) as f64),
            };
        }
        let Some(fact) = facts.of(value).filter(|_| indices.len() == shape.len()) else {
            return UNKNOWN;
        };
        let index = |(&index, &size): (&Id, &i64)| if size == 1 { self.number(0.0) } else { index };
        let indices: Indices = indices.iter().zip(shape).map(index).collect();
        match (fact.iota, &fact.ints, &fact.formula) {
            (Some(dim), ..) => self.apply(Function::Convert, ty, &[indices[dim.index()]]),
            (_, Some(ints), _) if ty != Scalar::Unsigned(64) => {
                let flat = self.flat(&indices, shape);
                self.add(Term::Entry(ints.clone(), flat))
            }
            (.., Some(formula)) => self.embed(formula, &indices),
            _ => UNKNOWN,
        }
    }

    fn strided(&mut self, index: Id, start: i64, stride: i64) -> Id {
        let scaled = self.with(Function::Multiply, index, stride);
        self.with(Function::Add, scaled, start)
    }

    /// The indices into the shape `from` of the element that has `indices` in the shape `to`.
    fn reshaped(&mut self, indices: &[Id], to: &[i64], from: &[i64]) -> Option<Indices> {
        from.iter().chain(to).all(|&size| size > 0).then_some(())?;
        let (mut found, mut first) = (Indices::new(), 0);
        while found.len() < from.len() {
            // The next dimensions on both sides that have the same elements.
            let (mut ends, mut counts) = ([found.len() + 1, first], [from[found.len()], 1]);
            while counts[0] != counts[1] {
                let side = usize::from(counts[1] < counts[0]);
                counts[side] = counts[side].checked_mul(*[from, to][side].get(ends[side])?)?;
                ends[side] += 1;
            }
            let (flat, mut stride) =
                (self.flat(&indices[first..ends[1]], &to[first..ends[1]]), counts[0]);
            for &size in &from[found.len()..ends[0]] {
                let is_major = stride == counts[0];
                stride /= size;
                let above = self.with(Function::Divide, flat, stride);
                found.push(if is_major {
                    above
                } else {
                    self.with(Function::Remainder, above, size)
                });
            }
            first = ends[1];
        }
        Some(found)
    }

    /// The element at `indices` of `parts`, one after the other along `axis`.
    fn joined(
        &mut self,
        body: &Body,
        facts: &Facts,
        parts: &[ValueId],
        (indices, axis): (&[Id], usize),
        ty: Scalar,
    ) -> Option<Id> {
        let (mut start, mut joined, mut shifted) = (0, None, Indices::from_slice(indices));
        for &part in parts {
            shifted[axis] = self.with(Function::Add, *indices.get(axis)?, -start);
            let (element, first) =
                (self.element(body, facts, part, &shifted), self.number(start as f64));
            joined = Some(joined.map_or(element, |earlier| {
                let is_earlier =
                    self.apply(Function::Less, Scalar::Int(1), &[indices[axis], first]);
                self.apply(Function::Select, ty, &[is_earlier, earlier, element])
            }));
            start += Some(body.shape(part)[axis]).filter(|&len| len > 0)?;
        }
        joined
    }
}
