//! Ops that pass because one of the same form has, with other sizes.
//!
//! The check of most signatures asks of a size only whether it is dynamic, 0 or 1, and whether it
//! equals another, and never needs two sizes to differ. So it passes an op that has the form of one
//! that it has passed, if the sizes that were equal there are equal here.

use smallvec::SmallVec;

use super::linalg;
use super::site::{Check, Site};
use super::types::check_limits;
use crate::{DYNAMIC, DenseMap, Family, Form, OpKind, Pooled, Table, TypeId};

/// The newest op of each form that has passed.
#[derive(Default)]
pub(super) struct Precedents<'a> {
    /// One for each type of the table, once any is needed.
    summaries: Vec<Summary<'a>>,
    by_form: DenseMap<Form, Pooled>,
    /// Pairs of places that had one size.
    ties: Vec<[Place; 2]>,
}

#[derive(Clone, Copy)]
struct Summary<'a> {
    /// All that a tensor type within the limits says, but for sizes above 1.
    class: Option<u32>,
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
            return check();
        }
        if self.summaries.is_empty() {
            self.prepare(body.table());
        }
        let summaries = &self.summaries[..];
        let found = Form::of(body, op, body.results(op), |ty| summaries[ty.index()].class);
        let Some((form, types)) = found else { return check() };
        let size = |Place { position, dim }| {
            summaries[types[position as usize].index()].shape[dim as usize]
        };
        let ties = self.by_form.get(&form).map(|ties| ties.of(&self.ties));
        if ties.is_some_and(|ties| ties.iter().all(|&[one, other]| size(one) == size(other))) {
            return Ok(());
        }
        check()?;
        self.add(site, form, &types);
        Ok(())
    }

    #[inline(never)]
    fn prepare(&mut self, table: &'a Table) {
        const FORMS: usize = 32;
        self.by_form.reserve(FORMS);
        self.ties.reserve(2 * FORMS);
        self.summaries.extend(table.type_ids().map(|ty| Summary {
            class: class(table, ty),
            shape: table.shaped(ty).map_or(&[], |shaped| &shaped.shape),
        }));
    }

    #[inline(never)]
    fn add(&mut self, site: Site, form: Form, types: &[TypeId]) {
        if site.kind().is_structured() && !linalg::only_compares_sizes(site) {
            return;
        }
        let (start, mut seen) = (self.ties.len(), SmallVec::<[(i64, Place); 8]>::new());
        // The form ties the sizes of equal types.
        for (position, ty) in types.iter().enumerate().filter(|it| !types[..it.0].contains(it.1)) {
            let sizes = self.summaries[ty.index()].shape.iter().enumerate();
            for (dim, &size) in sizes.filter(|entry| *entry.1 > 1) {
                let place = Place { position: position as u8, dim: dim as u8 };
                match seen.iter().find(|entry| entry.0 == size) {
                    Some(&(_, first)) => self.ties.push([first, place]),
                    None => seen.push((size, place)),
                }
            }
        }
        self.by_form.insert(form, Pooled::between(start, self.ties.len()));
    }
}

/// Whether the check of such an op does no arithmetic on sizes, and holds none against an attribute.
/// For a structured op that also [depends on its maps](linalg::only_compares_sizes).
#[inline]
fn only_compares_sizes(kind: OpKind) -> bool {
    kind.is_structured()
        || kind.is_arithmetic()
        || matches!(kind.family(), Family::TosaElementwise | Family::TosaReduction)
        || matches!(kind, OpKind::TosaMatmul | OpKind::TensorEmpty | OpKind::ShardShard)
}

/// The element type, and a digit in base 4 for each dimension.
fn class(table: &Table, ty: TypeId) -> Option<u32> {
    const MOST_DIMENSIONS: usize = 7;
    let tensor = table.tensor(ty)?;
    let digit = |size| match size {
        DYNAMIC => Some(1),
        1 => Some(2),
        2.. => Some(3),
        _ => None,
    };
    (tensor.encoding.is_none() && tensor.shape.len() <= MOST_DIMENSIONS).then_some(())?;
    let digits =
        tensor.shape.iter().try_fold(0, |digits, &size| Some(4 * digits + digit(size)?))?;
    let class = u64::from(tensor.element.0) << (2 * MOST_DIMENSIONS) | digits;
    (class < Form::CLASSES.into() && check_limits(table, ty).is_ok()).then_some(class as u32)
}
