//! Ops that pass because one of the same form has, with other sizes.
//!
//! The check of most signatures asks of a size only whether it is dynamic, 0 or 1, and whether it
//! equals another, and never needs two sizes to differ. So it passes an op that has the form of one
//! that it has passed, if the sizes that were equal there are equal here. That op may be in any
//! body that the thread has verified.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::linalg;
use super::site::{Check, Site};
use super::types::check_limits;
use crate::{
    DYNAMIC, DenseMap, Family, OpForm, OpFormCache, OpKind, Table, TensorClass, TypeId, copy_few,
};

/// Pairs of places that had one size.
type Ties = SmallVec<[[Place; 2]; 6]>;

thread_local! {
    /// The precedents of earlier bodies.
    static EARLIER: RefCell<OpFormCache<Ties>> = RefCell::default();
}

/// The newest op of each form that has passed.
#[derive(Default)]
pub(super) struct Precedents<'a> {
    /// One for each type of the table, once any is needed.
    summaries: Vec<Summary<'a>>,
    by_form: DenseMap<OpForm, Ties>,
}

#[derive(Clone, Copy)]
struct Summary<'a> {
    /// All that a tensor type within the limits says, but for sizes above 1.
    class: Option<TensorClass>,
    shape: &'a [i64],
}

/// A dimension of one of the types of a form.
#[derive(Clone, Copy)]
struct Place {
    position: u8,
    dim: u8,
}

impl<'a> Precedents<'a> {
    /// Runs `check`, which checks the signature of the op, unless there is a precedent.
    #[inline]
    pub(super) fn check(&mut self, site: Site<'a>, check: impl FnOnce() -> Check) -> Check {
        let Site { body, op } = site;
        if !only_compares_sizes(site.kind()) {
            return if body.plain_constant(op).is_some() { Ok(()) } else { check() };
        }
        if self.summaries.is_empty() {
            self.prepare(body.table());
        }
        let summaries = &self.summaries[..];
        let found = OpForm::of(body, op, body.results(op), |ty| summaries[ty.index()].class);
        let Some((form, types)) = &found else { return check() };
        if self.by_form.get(form).is_some_and(|ties| self.hold(ties, types)) {
            return Ok(());
        }
        self.check_novel(site, form, types, check)
    }

    #[inline(always)]
    fn hold(&self, ties: &Ties, types: &[TypeId]) -> bool {
        let size = |Place { position, dim }| {
            self.summaries[types[position as usize].index()].shape[dim as usize]
        };
        ties.iter().fold(true, |hold, &[one, other]| hold & (size(one) == size(other)))
    }

    #[inline(never)]
    fn prepare(&mut self, table: &'a Table) {
        const FORMS: usize = 16;
        self.by_form.reserve(FORMS);
        self.summaries.extend(table.type_ids().map(|ty| match table.shaped(ty) {
            Some(shaped) => Summary { class: class(table, ty), shape: &shaped.shape },
            None => Summary { class: None, shape: &[] },
        }));
    }

    /// [`Precedents::check`] for an op that has no precedent in its own body.
    #[inline(never)]
    fn check_novel(
        &mut self,
        site: Site,
        form: &OpForm,
        types: &[TypeId],
        check: impl FnOnce() -> Check,
    ) -> Check {
        EARLIER.with_borrow_mut(|earlier| {
            let ties = match earlier.entry(0, form, site.table()) {
                Some(Some(ties)) if self.hold(ties, types) => copy_few(ties),
                entry => {
                    check()?;
                    if site.kind().is_structured() && !linalg::only_compares_sizes(site) {
                        return Ok(());
                    }
                    let ties = self.ties(types);
                    if let Some(entry) = entry {
                        *entry = Some(ties.clone());
                    }
                    ties
                }
            };
            self.by_form.insert(*form, ties);
            Ok(())
        })
    }

    fn ties(&self, types: &[TypeId]) -> Ties {
        let (mut ties, mut seen) = (Ties::new(), SmallVec::<[(i64, Place); 8]>::new());
        // The form ties the sizes of equal types.
        for (position, ty) in types.iter().enumerate().filter(|it| !types[..it.0].contains(it.1)) {
            let sizes = self.summaries[ty.index()].shape.iter().enumerate();
            for (dim, &size) in sizes.filter(|entry| *entry.1 > 1) {
                let place = Place { position: position as u8, dim: dim as u8 };
                match seen.iter().find(|entry| entry.0 == size) {
                    Some(&(_, first)) => ties.push([first, place]),
                    None => seen.push((size, place)),
                }
            }
        }
        ties
    }
}

/// Whether the check of such an op does no arithmetic on sizes, and holds none against an attribute.
/// For a structured op that also [depends on its maps](linalg::only_compares_sizes).
#[inline]
fn only_compares_sizes(kind: OpKind) -> bool {
    use OpKind::*;
    kind.is_structured()
        || kind.is_arithmetic()
        || matches!(kind.family(), Family::TosaElementwise | Family::TosaReduction)
        || matches!(kind, TosaMatmul | TensorEmpty | ShardShard | ShardSharding)
        || matches!(kind, FuncReturn | LinalgYield | ScfYield)
}

/// The element type, and a digit in base 4 for each dimension.
#[inline]
fn class(table: &Table, ty: TypeId) -> Option<TensorClass> {
    const MOST_DIMENSIONS: usize = TensorClass::DETAIL_BITS as usize / 2;
    let tensor = table.tensor(ty)?;
    let digit = |size| match size {
        2.. => Some(3),
        1 => Some(2),
        DYNAMIC => Some(1),
        _ => None,
    };
    (tensor.encoding.is_none() && tensor.shape.len() <= MOST_DIMENSIONS).then_some(())?;
    let digits =
        tensor.shape.iter().try_fold(0, |digits, &size| Some(4 * digits + digit(size)?))?;
    TensorClass::new(tensor.element, digits).filter(|_| check_limits(table, ty).is_ok())
}
