//! Elements that follow from their indices, such as the positions that a lookup reads.
//!
//! A formula is only written down. It is evaluated where a rule asks which indices a position can reach.

mod arithmetic;
mod ranges;
mod scalars;
mod tensors;

use std::sync::Arc;

use shardwright_ir::Scalar;
use shardwright_sharding::Spans;
use smallvec::SmallVec;

use ranges::{Function, Range};
pub(crate) use scalars::in_body;
pub(super) use tensors::derive;

/// The most terms of a formula. Whatever would take more is unknown.
const MOST_TERMS: usize = 96;
/// The most positions for which one is evaluated.
const MOST_POSITIONS: i64 = 1 << 18;

/// The number of a term. [`UNKNOWN`] is that of any value of any type.
type Id = u8;
const UNKNOWN: Id = 0;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Term {
    Unknown,
    /// The bits of an `f64`, which holds the number exactly.
    Constant(u64),
    /// The index along a dimension or a loop.
    Index(u8),
    /// The entry of a list at a position.
    Entry(Arc<[i64]>, Id),
    /// A function with the type of its result. The operands that it lacks are unknown.
    Apply(Function, Scalar, [Id; 3]),
    /// A float that a compiler may compute in another order, and so round otherwise.
    Loose(Id),
}

impl Term {
    fn operands_mut(&mut self) -> &mut [Id] {
        match self {
            Term::Entry(_, only) | Term::Loose(only) => std::slice::from_mut(only),
            Term::Apply(_, _, operands) => operands,
            _ => &mut [],
        }
    }
}

/// What is known of each element of a tensor, given its indices. The last term is the element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula(Arc<[Term]>);

impl Formula {
    /// This formula where dimension `dim` has this `index`.
    pub(crate) fn at(&self, dim: usize, index: i64) -> Option<Formula> {
        let mut terms = Terms::default();
        let (mut indices, index) = (terms.indices(self.rank()), terms.number(index as f64));
        indices.get_mut(dim).into_iter().for_each(|slot| *slot = index);
        let root = terms.embed(self, &indices);
        terms.finish(root)
    }

    /// For each index of dimension `along`, the least and the greatest element, clamped to `bounds`. `None` if
    /// they do not depend on it.
    pub(crate) fn spans(&self, shape: &[i64], along: usize, bounds: [i64; 2]) -> Option<Spans> {
        let count = Some(shape[along]).filter(|count| (2..=MOST_POSITIONS).contains(count))?;
        (self.0.contains(&Term::Index(along as u8)) && bounds[0] < bounds[1]).then_some(())?;
        let mut ranges = Vec::new();
        let span = |position: i64| {
            let index = |dim: usize| match dim == along {
                true => Range::point(position as f64),
                false => Range::below(shape[dim]),
            };
            self.range(index, &mut ranges).clamped(bounds)
        };
        Some((0..count).map(span).collect())
    }

    /// The element, if it is one number from 0 to `most` throughout a tensor of this `shape`.
    pub(crate) fn constant(&self, shape: &[i64], most: i64) -> Option<i64> {
        let range = self.range(|dim| Range::below(shape[dim]), &mut Vec::new());
        let [least, greatest] = range.clamped([-1, most + 1]);
        (least == greatest && (0..=most).contains(&least)).then_some(least)
    }

    /// That of the element, where each dimension has this range of indices. `ranges` is room for those of the terms.
    fn range(&self, index: impl Fn(usize) -> Range, ranges: &mut Vec<Range>) -> Range {
        ranges.clear();
        for term in &*self.0 {
            let of = |id: Id| ranges[usize::from(id)];
            let range = match *term {
                Term::Unknown => Range::ANY,
                Term::Constant(bits) => Range::point(f64::from_bits(bits)),
                Term::Index(dim) => index(usize::from(dim)),
                Term::Entry(ref list, at) => of(at).entries(list),
                Term::Apply(function, ty, operands) => function.apply(operands.map(of), ty),
                Term::Loose(exact) => of(exact).loosened(),
            };
            ranges.push(range);
        }
        ranges[ranges.len() - 1]
    }

    /// One more than the last dimension that it depends on.
    fn rank(&self) -> usize {
        let end = |term: &Term| if let &Term::Index(dim) = term { usize::from(dim) + 1 } else { 0 };
        self.0.iter().map(end).max().unwrap_or(0)
    }
}

/// A formula that is being written. Each term comes after its operands, and only once.
struct Terms(Vec<Term>);

impl Default for Terms {
    fn default() -> Terms {
        Terms(vec![Term::Unknown])
    }
}

impl Terms {
    fn add(&mut self, term: Term) -> Id {
        match self.0.iter().position(|known| *known == term) {
            Some(known) => known as Id,
            None if self.0.len() == MOST_TERMS => UNKNOWN,
            None => {
                self.0.push(term);
                (self.0.len() - 1) as Id
            }
        }
    }

    fn number(&mut self, number: f64) -> Id {
        if number.abs() < Range::EXACT {
            self.add(Term::Constant(number.to_bits()))
        } else {
            UNKNOWN
        }
    }

    fn indices(&mut self, rank: usize) -> SmallVec<[Id; 6]> {
        (0..rank).map(|dim| self.add(Term::Index(dim as u8))).collect()
    }

    fn apply(&mut self, function: Function, ty: Scalar, given: &[Id]) -> Id {
        if given.iter().all(|&id| id == UNKNOWN) || !function.bounds() && given.contains(&UNKNOWN) {
            return UNKNOWN;
        }
        let operands = std::array::from_fn(|at| given.get(at).copied().unwrap_or(UNKNOWN));
        self.add(Term::Apply(function, ty, operands))
    }

    /// `function` of an index and a constant.
    fn with(&mut self, function: Function, index: Id, number: i64) -> Id {
        if let (Function::Add, 0) | (Function::Multiply | Function::Divide, 1) = (function, number)
        {
            return index;
        }
        let number = self.number(number as f64);
        self.apply(function, Scalar::Index, &[index, number])
    }

    /// The row-major position of `indices` in `shape`.
    fn flat(&mut self, indices: &[Id], shape: &[i64]) -> Id {
        let long = indices.iter().zip(shape).filter(|pair| *pair.1 != 1);
        let flat = long.fold(None, |above, (&index, &size)| {
            let Some(above) = above else { return Some(index) };
            let above = if size > 0 { self.with(Function::Multiply, above, size) } else { UNKNOWN };
            Some(self.apply(Function::Add, Scalar::Index, &[above, index]))
        });
        flat.unwrap_or_else(|| self.number(0.0))
    }

    /// The element of `formula` at `indices`.
    fn embed(&mut self, formula: &Formula, indices: &[Id]) -> Id {
        let mut ids = SmallVec::<[Id; MOST_TERMS]>::new();
        for mut term in formula.0.iter().cloned() {
            term.operands_mut().iter_mut().for_each(|id| *id = ids[usize::from(*id)]);
            ids.push(match term {
                Term::Index(dim) => indices[usize::from(dim)],
                term => self.add(term),
            });
        }
        ids[ids.len() - 1]
    }

    /// The formula of `root`, without the terms that it does not need. `None` if nothing is known.
    fn finish(mut self, root: Id) -> Option<Formula> {
        (root != UNKNOWN).then_some(())?;
        let mut is_needed = [false; MOST_TERMS];
        (is_needed[usize::from(UNKNOWN)], is_needed[usize::from(root)]) = (true, true);
        for (id, term) in self.0.iter_mut().enumerate().rev() {
            if is_needed[id] {
                term.operands_mut()
                    .iter()
                    .for_each(|&operand| is_needed[usize::from(operand)] = true);
            }
        }
        let (mut ids, mut kept) = ([UNKNOWN; MOST_TERMS], Vec::new());
        for (id, mut term) in self.0.into_iter().enumerate().filter(|entry| is_needed[entry.0]) {
            term.operands_mut()
                .iter_mut()
                .for_each(|operand| *operand = ids[usize::from(*operand)]);
            ids[id] = kept.len() as Id;
            kept.push(term);
        }
        Some(Formula(kept.into()))
    }
}
