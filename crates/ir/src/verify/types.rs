//! Types: their limits, and their equality across tables.

use super::shown::Shown;
use super::site::{Check, ensure};
use crate::{DYNAMIC, Table, Type, TypeId, limits};

/// `ty` is within the limits.
pub(super) fn check_limits(table: &Table, ty: TypeId) -> Check {
    match &table[ty] {
        Type::Tensor(shaped) | Type::Vector(shaped) => {
            let (rank, most) = (shaped.shape.len(), limits::RANK);
            ensure!(rank <= most, "has a type of rank {rank}, but at most {most} is supported");
            let mut sizes = shaped.shape.iter().filter(|&&size| size != DYNAMIC);
            // A size of 0 counts as 1, so that no part of the product overflows either.
            let count =
                sizes.try_fold(1u64, |count, &size| count.checked_mul((size as u64).max(1)));
            ensure!(
                count.is_some_and(|count| count <= limits::ELEMENTS),
                "has the type {}, but at most 2^{} elements are supported",
                Shown(table, ty),
                limits::ELEMENTS.ilog2()
            );
            let is_nested = matches!(
                table[shaped.element],
                Type::Tensor(_) | Type::UnrankedTensor(_) | Type::Function { .. }
            );
            ensure!(!is_nested, "has the type {}, whose elements are invalid", Shown(table, ty));
            Ok(())
        }
        Type::Function { inputs, results } => {
            inputs.iter().chain(results).try_for_each(|&ty| check_limits(table, ty))
        }
        Type::Tuple(items) => items.iter().try_for_each(|&ty| check_limits(table, ty)),
        &Type::TosaShape(rank) => {
            ensure!(rank as usize <= 2 * limits::RANK, "has a shape of {rank} entries: too many");
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Whether two types of different tables are the same.
pub(super) fn equal(a: (&Table, TypeId), b: (&Table, TypeId)) -> bool {
    let inner = |x, y| equal((a.0, x), (b.0, y));
    let lists = |x: &[TypeId], y: &[TypeId]| {
        x.len() == y.len() && x.iter().zip(y).all(|(&x, &y)| inner(x, y))
    };
    match (&a.0[a.1], &b.0[b.1]) {
        (Type::Tensor(x), Type::Tensor(y)) | (Type::Vector(x), Type::Vector(y)) => {
            x.shape == y.shape
                && x.encoding.is_some() == y.encoding.is_some()
                && inner(x.element, y.element)
        }
        (&Type::UnrankedTensor(x), &Type::UnrankedTensor(y)) => inner(x, y),
        (Type::Function { inputs, results }, Type::Function { inputs: i, results: r }) => {
            lists(inputs, i) && lists(results, r)
        }
        (Type::Tuple(x), Type::Tuple(y)) => lists(x, y),
        (x, y) => x == y,
    }
}
