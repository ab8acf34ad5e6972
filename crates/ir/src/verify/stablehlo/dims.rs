//! The vocabulary of the checks of StableHLO.

use crate::verify::shown::{show_list, show_size};
use crate::verify::site::{Check, Site, ensure, shapes_fit, sizes_fit};
use crate::{Type, TypeId, ValueId};

/// `lists` together name dimensions below `rank`, each at most once.
pub(super) fn distinct(what: &str, rank: usize, lists: &[&[usize]]) -> Check {
    let mut seen = 0u64;
    for &dim in lists.iter().copied().flatten() {
        ensure!(
            dim < rank && seen & 1 << dim == 0,
            "needs distinct dimensions below {rank} in {what}"
        );
        seen |= 1 << dim;
    }
    Ok(())
}

/// The dimensions of `a` and `b` that stand in the same places of two lists have the same sizes.
pub(super) fn paired(
    site: Site,
    what: &str,
    a: (ValueId, &[usize]),
    b: (ValueId, &[usize]),
) -> Check {
    let agree =
        |(&one, &other): (&usize, &usize)| sizes_fit(site.shape(a.0)[one], site.shape(b.0)[other]);
    ensure!(
        a.1.len() == b.1.len() && a.1.iter().zip(b.1).all(agree),
        "needs {what} dimensions of equal sizes in {} and {}",
        site.show(a.0),
        site.show(b.0)
    );
    Ok(())
}

pub(super) fn has_shape(site: Site, value: ValueId, shape: &[i64]) -> Check {
    ensure!(
        shapes_fit(site.shape(value), shape),
        "needs the shape [{}], but has {}",
        show_list(shape.iter().map(|&size| show_size(size))),
        site.show(value)
    );
    Ok(())
}

pub(super) fn same_shapes(site: Site, model: ValueId, values: &[ValueId]) -> Check {
    values.iter().try_for_each(|&value| site.compatible_shapes(model, value))
}

/// Quantized types may differ in their scales, and are opaque to us.
pub(super) fn same_elements(site: Site, model: ValueId, values: &[ValueId]) -> Check {
    let is_known = |value| !matches!(site.table()[site.element(value)], Type::Opaque(_));
    let mut known = values.iter().filter(|&&value| is_known(model) && is_known(value));
    known.try_for_each(|&value| site.same_element(model, value))
}

/// Two lists of values have the same types, apart from sizes that only one of them knows.
pub(super) fn all_alike(
    site: Site,
    some: &[ValueId],
    others: impl ExactSizeIterator<Item = ValueId>,
) -> Check {
    ensure!(some.len() == others.len(), "has {} values where {} belong", some.len(), others.len());
    some.iter().zip(others).try_for_each(|(&one, other)| {
        match site.body.tensor(one).and(site.body.tensor(other)) {
            Some(_) => {
                site.compatible_shapes(one, other).and_then(|()| same_elements(site, one, &[other]))
            }
            None => site.same_type(one, other),
        }
    })
}

pub(super) fn boolean(site: Site, value: ValueId) -> Check {
    ensure!(site.element(value) == TypeId::BOOL, "needs i1, but has {}", site.show(value));
    Ok(())
}

pub(super) fn integers(site: Site, values: &[ValueId]) -> Check {
    for &value in values {
        let is_integer = site.table().scalar(site.body.ty(value)).is_some_and(|it| !it.is_float());
        ensure!(is_integer, "needs integers as indices, but has {}", site.show(value));
    }
    Ok(())
}
