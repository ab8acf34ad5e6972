//! Integers as functions of the device and of loop counters.
//!
//! Equal terms have one id, so what every layer of a model repeats is evaluated once.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_interpreter::ScalarFunction;
use shardwright_ir::{IntPredicate, OpKind, Scalar};
use shardwright_sharding::Axis;
use smallvec::SmallVec;

/// A term of a [`Terms`]. Its operands have smaller ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct TermId(u32);

impl TermId {
    pub(super) const ZERO: TermId = TermId(0);
    pub(super) const ONE: TermId = TermId(1);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A bit pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Constant(u64),
    /// Where the device is along an axis.
    Coordinate(Axis),
    /// The counter of the loop at this depth.
    Counter(u32),
    Apply(ScalarFunction, SmallVec<[TermId; 3]>),
    /// An entry of a constant list.
    Entry(Rc<[u64]>, TermId),
    /// The product of two amounts, which saturates.
    Product([TermId; 2]),
    /// The sum of an amount over the iterations of a loop.
    Sum(Loop, TermId),
}

/// A loop whose counter is `start + n * step` for each `n` below `trips`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Loop {
    pub(super) depth: u32,
    pub(super) start: TermId,
    pub(super) step: TermId,
    pub(super) trips: TermId,
}

impl Loop {
    /// Loops inside this many others have no counter.
    pub(super) const MOST_DEPTH: u32 = u64::BITS;
}

impl Term {
    /// The terms that must be evaluated first, which the body of a sum is not.
    pub(super) fn operands(&self) -> SmallVec<[TermId; 3]> {
        match *self {
            Term::Constant(_) | Term::Coordinate(_) | Term::Counter(_) => SmallVec::new(),
            Term::Apply(_, ref operands) => operands.clone(),
            Term::Entry(_, index) => SmallVec::from_slice(&[index]),
            Term::Product(factors) => SmallVec::from_slice(&factors),
            Term::Sum(Loop { start, step, trips, .. }, _) => [start, step, trips].into(),
        }
    }
}

/// The interned terms of one trace.
pub(super) struct Terms {
    terms: IndexSet<Term, FxBuildHasher>,
    /// For each term, one bit for each counter that it depends on.
    counters: Vec<u64>,
}

impl Default for Terms {
    fn default() -> Terms {
        let terms = [Term::Constant(0), Term::Constant(1)].into_iter().collect();
        Terms { terms, counters: vec![0; 2] }
    }
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, term: TermId) -> &Term {
        &self.terms[term.index()]
    }
}

impl Terms {
    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn intern(&mut self, term: Term) -> TermId {
        let of = |operand: TermId| self.counters[operand.index()];
        let own = match term {
            Term::Counter(depth) => 1 << depth,
            Term::Sum(Loop { depth, .. }, body) => of(body) & !(1 << depth),
            _ => 0,
        };
        let counters = term.operands().into_iter().fold(own, |all, operand| all | of(operand));
        let (index, is_new) = self.terms.insert_full(term);
        self.counters.extend(is_new.then_some(counters));
        TermId(index as u32)
    }

    pub(super) fn constant(&mut self, value: i64) -> TermId {
        self.intern(Term::Constant(value as u64))
    }

    /// The value of `term`, if it is the same everywhere.
    pub(super) fn value(&self, term: TermId) -> Option<i64> {
        match self[term] {
            Term::Constant(bits) => Some(bits as i64),
            _ => None,
        }
    }

    /// `None` if the result is undefined everywhere.
    pub(super) fn apply(
        &mut self,
        function: ScalarFunction,
        operands: &[TermId],
    ) -> Option<TermId> {
        let words = operands.iter().map(|&operand| Some(self.value(operand)? as u64));
        Some(match words.collect::<Option<SmallVec<[u64; 3]>>>() {
            Some(words) => self.intern(Term::Constant(function.apply(&words)?)),
            None => self.intern(Term::Apply(function, operands.into())),
        })
    }

    /// An arith op on indices. What is undefined counts as 0.
    pub(super) fn index_op(&mut self, kind: OpKind, operands: &[TermId]) -> TermId {
        ScalarFunction::new(kind, Scalar::Index)
            .and_then(|function| self.apply(function, operands))
            .unwrap_or(TermId::ZERO)
    }

    pub(super) fn add(&mut self, a: TermId, b: TermId) -> TermId {
        if a == TermId::ZERO { b } else { self.index_op(OpKind::ArithAddi, &[a, b]) }
    }

    /// 1 where the comparison holds, and 0 elsewhere.
    pub(super) fn test(&mut self, predicate: IntPredicate, a: TermId, b: TermId) -> TermId {
        self.apply(ScalarFunction::comparison(predicate), &[a, b]).unwrap_or(TermId::ZERO)
    }

    /// The product of two amounts.
    pub(super) fn product(&mut self, a: TermId, b: TermId) -> TermId {
        match (a.min(b), a.max(b)) {
            (TermId::ZERO, _) => TermId::ZERO,
            (TermId::ONE, other) => other,
            (a, b) => match self.value(a).zip(self.value(b)) {
                Some((a, b)) => self.intern(Term::Constant(amount_product(a as u64, b as u64))),
                None => self.intern(Term::Product([a, b])),
            },
        }
    }

    /// The sum of `amount` over the iterations of a loop.
    pub(super) fn sum(&mut self, over: Loop, amount: TermId) -> TermId {
        if self.counters[amount.index()].unbounded_shr(over.depth) & 1 == 0 {
            return self.product(over.trips, amount);
        }
        self.intern(Term::Sum(over, amount))
    }

    /// The device's position in the group that spans `axes`.
    pub(super) fn position(&mut self, axes: &[Axis]) -> TermId {
        axes.iter().fold(TermId::ZERO, |above, &axis| {
            let (size, own) =
                (self.constant(axis.size.into()), self.intern(Term::Coordinate(axis)));
            let above = self.product(above, size);
            self.add(above, own)
        })
    }
}

/// A size or a count. One that a program computes as negative counts as 0.
pub(super) fn amount(bits: u64) -> u64 {
    (bits as i64).max(0) as u64
}

pub(super) fn amount_product(a: u64, b: u64) -> u64 {
    (amount(a) as i64).saturating_mul(amount(b) as i64) as u64
}
