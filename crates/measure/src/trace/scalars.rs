//! The integers that ops give.

use shardwright_interpreter::ScalarFunction;
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    AffineExpr, AffineOperator, Attr, DYNAMIC, Elements, Family, IntPredicate, Key, Mixed, OpId,
    OpKind, ValueId,
};
use shardwright_sharding::Axis;
use smallvec::{SmallVec, smallvec};

use super::terms::{Term, TermId};
use super::walk::Walk;
use super::{Guess, Known};
use crate::program::is_stored;

type Numbers = SmallVec<[Option<TermId>; 2]>;

impl Walk<'_, '_, '_> {
    pub(super) fn number(&self, value: ValueId) -> Option<TermId> {
        self.values[value].number
    }

    pub(super) fn mixed(&mut self, mixed: Mixed) -> Option<TermId> {
        match mixed {
            Mixed::Static(constant) => Some(self.tracer.terms.constant(constant)),
            Mixed::Dynamic(value) => self.number(value),
        }
    }

    /// The grid that a shard op names.
    pub(super) fn grid(&mut self, op: OpId) -> Option<Grid> {
        let grid = self.tracer.program.grid(self.at(op))?;
        self.tracer.guesses.extend(grid.shape.contains(&DYNAMIC).then_some(Guess::GridSize));
        Some(grid)
    }

    /// The integer of each result of `op`. Those at the end may be left out.
    pub(super) fn numbers(&mut self, op: OpId) -> Numbers {
        let body = self.body;
        let is_integer = |value| body.table().scalar(body.ty(value)).is_some_and(|s| !s.is_float());
        match body.kind(op).family() {
            _ if !body.results(op).any(is_integer) => Numbers::new(),
            Family::GridQuery => self.grid_query(op).unwrap_or_default(),
            _ if body.kind(op) == OpKind::StablehloOptimizationBarrier => {
                body.operands(op).iter().map(|&operand| self.number(operand)).collect()
            }
            Family::Hlo | Family::HloElementwise | Family::HloCollective
                if body.results(op).len() == 1 =>
            {
                smallvec![self.hlo_number(op)]
            }
            _ if body.kind(op) == OpKind::LinalgGeneric => self.generic(op).unwrap_or_default(),
            _ if body.kind(op) == OpKind::AffineDelinearizeIndex => Numbers::new(),
            _ => smallvec![self.single(op)],
        }
    }

    fn single(&mut self, op: OpId) -> Option<TermId> {
        use OpKind::*;
        let (body, operands) = (self.body, self.body.operands(op));
        match body.kind(op) {
            kind if kind.family() == Family::Constant && !is_stored(body, op) => {
                let bits = self.elements(op)?.splat()?;
                Some(self.tracer.terms.intern(Term::Constant(bits)))
            }
            TensorDim => {
                let dim = self.tracer.terms.value(self.number(operands[1])?)?;
                self.size(operands[0], dim.try_into().ok()?)
            }
            TensorExtract => self.number(operands[0]).or_else(|| self.entry(operands)),
            TensorCast | TensorCollapseShape | TensorExpandShape | TensorSplat => {
                self.number(operands[0])
            }
            TensorFromElements if operands.len() == 1 => self.number(operands[0]),
            LinalgFill if body.ty(operands[0]) == body.table().element(body.ty(operands[1])) => {
                self.number(operands[0])
            }
            AffineApply | AffineMin | AffineMax => self.affine(op),
            TosaAdd | TosaSub | TosaGreater | TosaGreaterEqual => self.tosa(op),
            _ => {
                let terms = operands.iter().map(|&operand| self.number(operand));
                let terms: SmallVec<[TermId; 3]> = terms.collect::<Option<_>>()?;
                self.tracer.terms.apply(ScalarFunction::of(body, op, 0)?, &terms)
            }
        }
    }

    fn elements(&self, op: OpId) -> Option<Elements> {
        let table = self.body.table();
        table
            .entries(self.body[op].attrs)
            .iter()
            .find_map(|entry| Elements::of(table, entry.1).ok())
    }

    /// An entry of a constant list, such as the offsets of shards.
    pub(super) fn entry(&mut self, operands: &[ValueId]) -> Option<TermId> {
        let &[list, index] = operands else { return None };
        let index = self.number(index)?;
        let op = self.body.defining_op(list).filter(|&op| is_stored(self.body, op))?;
        let (bits, terms) = (self.elements(op)?.bits, &mut self.tracer.terms);
        let term = match terms.value(index) {
            Some(index) => Term::Constant(*bits.get(index as usize)?),
            None => Term::Entry(bits.into(), index),
        };
        Some(terms.intern(term))
    }

    /// The ops that count the iterations of a TOSA loop, on numbers that are not negative.
    fn tosa(&mut self, op: OpId) -> Option<TermId> {
        let &[a, b] = self.body.operands(op) else { return None };
        let scalar = self.body.table().scalar(self.body.ty(a))?;
        let function = match self.body.kind(op) {
            OpKind::TosaAdd => ScalarFunction::new(OpKind::ArithAddi, scalar)?,
            OpKind::TosaSub => ScalarFunction::new(OpKind::ArithSubi, scalar)?,
            OpKind::TosaGreater => ScalarFunction::comparison(IntPredicate::Sgt),
            _ => ScalarFunction::comparison(IntPredicate::Sge),
        };
        let operands = [self.number(a)?, self.number(b)?];
        let is_plain = |&term: &TermId| {
            self.tracer.terms.value(term).is_some_and(|bits| scalar.int_value(bits as u64) >= 0)
        };
        operands.iter().all(is_plain).then(|| self.tracer.terms.apply(function, &operands))?
    }

    /// A `linalg.generic` without loops, which is how JAX computes with scalars.
    fn generic(&mut self, op: OpId) -> Option<Numbers> {
        let body = self.body;
        let block = body.region_entry(op, 0)?;
        body.list_attr(op, Key::ITERATOR_TYPES).is_empty().then_some(())?;
        for (&argument, &operand) in body.arguments(block).iter().zip(body.operands(op)) {
            self.values[argument] = Known { number: self.number(operand), ..Known::default() };
        }
        Some(self.block(block).iter().map(|known| known.number).collect())
    }

    fn affine(&mut self, op: OpId) -> Option<TermId> {
        let Attr::Map(map) = self.body.attr(op, Key::MAP)? else { return None };
        let (dims, symbols) = self.body.operands(op).split_at_checked(map.dims as usize)?;
        let results = map.results.iter().map(|result| self.expression(result, dims, symbols));
        let results: SmallVec<[TermId; 2]> = results.collect::<Option<_>>()?;
        let is_min = self.body.kind(op) == OpKind::AffineMin;
        let kind = if is_min { OpKind::ArithMinsi } else { OpKind::ArithMaxsi };
        results.into_iter().reduce(|a, b| self.tracer.terms.index_op(kind, &[a, b]))
    }

    fn expression(
        &mut self,
        expression: &AffineExpr,
        dims: &[ValueId],
        symbols: &[ValueId],
    ) -> Option<TermId> {
        let (operator, sides) = match *expression {
            AffineExpr::Dim(number) => return self.number(*dims.get(number as usize)?),
            AffineExpr::Symbol(number) => return self.number(*symbols.get(number as usize)?),
            AffineExpr::Constant(constant) => return Some(self.tracer.terms.constant(constant)),
            AffineExpr::Binary(operator, ref sides) => (operator, sides),
        };
        let left = self.expression(&sides[0], dims, symbols)?;
        let sides = [left, self.expression(&sides[1], dims, symbols)?];
        let terms = &mut self.tracer.terms;
        Some(match operator {
            AffineOperator::Add => terms.index_op(OpKind::ArithAddi, &sides),
            AffineOperator::Mul => terms.index_op(OpKind::ArithMuli, &sides),
            AffineOperator::FloorDiv => terms.index_op(OpKind::ArithFloordivsi, &sides),
            AffineOperator::CeilDiv => terms.index_op(OpKind::ArithCeildivsi, &sides),
            AffineOperator::Mod => {
                let quotient = terms.index_op(OpKind::ArithFloordivsi, &sides);
                let whole = terms.index_op(OpKind::ArithMuli, &[quotient, sides[1]]);
                terms.index_op(OpKind::ArithSubi, &[left, whole])
            }
        })
    }

    fn grid_query(&mut self, op: OpId) -> Option<Numbers> {
        let grid = self.grid(op)?;
        let axes: Vec<Option<Axis>> = match self.body.array_attr(op, Key::AXES) {
            [] => (0..grid.shape.len()).map(|index| Axis::of(&grid, index)).collect(),
            chosen => chosen.iter().map(|&index| Axis::of(&grid, index as usize)).collect(),
        };
        let terms = &mut self.tracer.terms;
        Some(match self.body.kind(op) {
            OpKind::ShardProcessMultiIndex => {
                axes.iter().map(|axis| Some(terms.position(axis.as_slice()))).collect()
            }
            OpKind::ShardGridShape => {
                axes.iter().map(|&axis| Some(terms.constant(Axis::group_size(axis)))).collect()
            }
            OpKind::ShardProcessLinearIndex => {
                smallvec![Some(terms.position(&Axis::merge(axes.into_iter().flatten())))]
            }
            _ => return None,
        })
    }
}
