//! Integers in the body of a structured op that follow one of its loops.

use std::borrow::Cow;
use std::cell::Cell;

use shardwright_ir::structured::Loops;
use shardwright_ir::{
    AffineMap, Attr, Body, DYNAMIC, IntPredicate, Key, LinearExpr, OpId, OpKind, ValueId,
};

use super::Facts;

/// How many ops are looked at for one index, which keeps the time linear in the body.
const FUEL: u32 = 64;

/// `stride * loop + offset`, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Index {
    /// The loop's number and the stride, which is not 0.
    pub(crate) term: Option<(usize, i64)>,
    pub(crate) offset: i64,
}

impl Index {
    fn constant(offset: i64) -> Index {
        Index { term: None, offset }
    }

    pub(crate) fn of_loop(position: usize) -> Index {
        Index { term: Some((position, 1)), offset: 0 }
    }

    /// The loop whose index this is.
    pub(crate) fn as_loop(self) -> Option<usize> {
        self.term.map(|term| term.0).filter(|&position| self == Index::of_loop(position))
    }

    fn plus(self, other: Index) -> Option<Index> {
        (self.term.is_none() || other.term.is_none()).then_some(())?;
        Some(Index {
            term: self.term.or(other.term),
            offset: self.offset.checked_add(other.offset)?,
        })
    }

    fn times(self, factor: i64) -> Option<Index> {
        let term = match self.term.filter(|_| factor != 0) {
            Some((position, stride)) => Some((position, stride.checked_mul(factor)?)),
            None => None,
        };
        Some(Index { term, offset: self.offset.checked_mul(factor)? })
    }
}

/// Works out the [`Index`] of values in the body of one op.
pub(crate) struct Indices<'a> {
    body: &'a Body,
    facts: &'a Facts,
    op: OpId,
    maps: &'a [Cow<'a, AffineMap>],
    sizes: &'a [i64],
    fuel: Cell<u32>,
}

impl<'a> Indices<'a> {
    pub(crate) fn new(
        body: &'a Body,
        facts: &'a Facts,
        op: OpId,
        loops: &'a Loops,
        sizes: &'a [i64],
    ) -> Self {
        Indices { body, facts, op, maps: &loops.maps, sizes, fuel: Cell::new(0) }
    }

    pub(crate) fn of(&self, value: ValueId) -> Option<Index> {
        self.fuel.set(FUEL);
        self.evaluate(value)
    }

    fn evaluate(&self, value: ValueId) -> Option<Index> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        let index = self
            .facts
            .int(self.body, value)
            .map(Index::constant)
            .or_else(|| self.compute(value))?;
        // A narrow integer must not wrap around. No dynamic size is taken to pass 2^31.
        let width = self
            .body
            .table()
            .scalar(self.body.ty(value))
            .filter(|scalar| !scalar.is_float())?
            .width();
        let (least, most) = self.range(index);
        let limit = 1i128 << width.checked_sub(1)?;
        let is_unbounded = least == i64::MIN || most == i64::MAX;
        (if is_unbounded {
            width >= 32
        } else {
            -limit <= least.into() && i128::from(most) < limit
        })
        .then_some(index)
    }

    fn compute(&self, value: ValueId) -> Option<Index> {
        let Some(op) = self.body.defining_op(value) else { return self.element(value) };
        let operands = self.body.operands(op);
        let operand = |index: usize| self.evaluate(operands[index]);
        match self.body.kind(op) {
            OpKind::LinalgIndex => {
                let position = usize::try_from(self.body.int_attr(op, Key::DIM)?).ok()?;
                (position < self.sizes.len()).then(|| Index::of_loop(position))
            }
            OpKind::ArithIndexCast
            | OpKind::ArithExtsi
            | OpKind::ArithTrunci
            | OpKind::IndexCasts => operand(0),
            OpKind::ArithAddi | OpKind::IndexAdd => operand(0)?.plus(operand(1)?),
            OpKind::ArithSubi | OpKind::IndexSub => operand(0)?.plus(operand(1)?.times(-1)?),
            OpKind::ArithMuli | OpKind::IndexMul => match (operand(0)?, operand(1)?) {
                (index, Index { term: None, offset }) | (Index { term: None, offset }, index) => {
                    index.times(offset)
                }
                _ => None,
            },
            kind @ (OpKind::ArithMaxsi | OpKind::ArithMinsi) => {
                let (left, right) = (operand(0)?, operand(1)?);
                let left_is_larger = self
                    .is_at_least(left, right)
                    .or_else(|| self.is_at_least(right, left).map(|holds| !holds))?;
                Some(if left_is_larger == (kind == OpKind::ArithMaxsi) { left } else { right })
            }
            OpKind::ArithSelect => operand(if self.holds(operands[0])? { 1 } else { 2 }),
            OpKind::TensorDim => {
                let size = *self
                    .body
                    .shape(operands[0])
                    .get(usize::try_from(self.facts.int(self.body, operands[1])?).ok()?)?;
                (size != DYNAMIC).then(|| Index::constant(size))
            }
            OpKind::TensorExtract => match self.facts.of(operands[0]).and_then(|fact| fact.iota) {
                Some(dim) => operand(1 + dim.index()),
                None => self.facts.int(self.body, operands[0]).map(Index::constant),
            },
            OpKind::AffineApply => {
                let Some(Attr::Map(map)) = self.body.attr(op, Key::MAP) else { return None };
                sum(&map.results.first()?.linear()?, |dim| self.evaluate(*operands.get(dim)?))
            }
            _ => None,
        }
    }

    /// The element of an input that counts along one of its dimensions, or is one number throughout.
    fn element(&self, argument: ValueId) -> Option<Index> {
        let arguments = self.body.arguments(self.body.region_entry(self.op, 0)?);
        let inputs = shardwright_ir::structured::inputs_and_inits(self.body, self.op).0;
        let number = arguments.iter().take(inputs.len()).position(|&other| other == argument)?;
        match self.facts.of(inputs[number])?.iota {
            Some(dim) => sum(&self.maps[number].results[dim.index()].linear()?, |position| {
                Some(Index::of_loop(position))
            }),
            None => self.facts.int(self.body, inputs[number]).map(Index::constant),
        }
    }

    /// The outcome of a signed comparison, if it is the same in every iteration.
    fn holds(&self, condition: ValueId) -> Option<bool> {
        let op = self
            .body
            .defining_op(condition)
            .filter(|&op| self.body.kind(op) == OpKind::ArithCmpi)?;
        let [left, right] = [0, 1].map(|side| self.evaluate(self.body.operands(op)[side]));
        match IntPredicate::from_number(self.body.int_attr(op, Key::PREDICATE)?)? {
            IntPredicate::Sge => self.is_at_least(left?, right?),
            IntPredicate::Sle => self.is_at_least(right?, left?),
            IntPredicate::Slt => self.is_at_least(left?, right?).map(|holds| !holds),
            IntPredicate::Sgt => self.is_at_least(right?, left?).map(|holds| !holds),
            _ => None,
        }
    }

    fn is_at_least(&self, left: Index, right: Index) -> Option<bool> {
        let (left, right) = (self.range(left), self.range(right));
        (left.0 >= right.1).then_some(true).or((left.1 < right.0).then_some(false))
    }

    /// The least and the greatest value.
    fn range(&self, index: Index) -> (i64, i64) {
        let Some((position, stride)) = index.term else { return (index.offset, index.offset) };
        let end = match self.sizes[position] {
            DYNAMIC if stride > 0 => i64::MAX,
            DYNAMIC => i64::MIN,
            size => (size - 1).max(0).saturating_mul(stride).saturating_add(index.offset),
        };
        (index.offset.min(end), index.offset.max(end))
    }
}

fn sum(expr: &LinearExpr, variable: impl Fn(usize) -> Option<Index>) -> Option<Index> {
    let add =
        |sum: Index, &(dim, factor): &(u32, i64)| sum.plus(variable(dim as usize)?.times(factor)?);
    expr.terms.iter().try_fold(Index::constant(expr.constant), add)
}
