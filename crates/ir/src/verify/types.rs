//! Types: their limits, their equality across tables and their text in messages.

use std::fmt::{self, Display};

use super::site::{Check, ensure, show_size};
use crate::{DYNAMIC, Scalar, Shaped, Table, Type, TypeId, limits};

/// `ty` is within the limits.
#[inline(always)]
pub(super) fn check_limits(table: &Table, ty: TypeId) -> Check {
    // Most types are so small that a glance at them is enough.
    const SMALL: u32 = limits::ELEMENTS.ilog2() / 4;
    let is_small = |it: &Shaped| {
        let sizes = it.shape.iter().fold(0, |bits, size| bits | size);
        it.element.is_common() && it.shape.len() <= 4 && sizes >> SMALL == 0
    };
    if ty.is_common() || table.tensor(ty).is_some_and(is_small) {
        return Ok(());
    }
    check_any(table, ty)
}

fn check_any(table: &Table, ty: TypeId) -> Check {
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
        (x, y) => x == y,
    }
}

/// A type in a message.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a>(pub(super) &'a Table, pub(super) TypeId);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inner = |ty| Shown(self.0, ty);
        let shaped = |shaped: &Shaped| {
            let sizes: String = shaped.shape.iter().map(|&size| show_size(size) + "x").collect();
            format!("{sizes}{}", inner(shaped.element))
        };
        let list = |types: &[TypeId]| show_list(types.iter().copied().map(inner));
        match &self.0[self.1] {
            Type::Scalar(Scalar::Int(width)) => write!(f, "i{width}"),
            Type::Scalar(Scalar::Signed(width)) => write!(f, "si{width}"),
            Type::Scalar(Scalar::Unsigned(width)) => write!(f, "ui{width}"),
            Type::Scalar(Scalar::Index) => f.write_str("index"),
            Type::Scalar(Scalar::Bf16) => f.write_str("bf16"),
            Type::Scalar(float) => write!(f, "f{}", float.width()),
            Type::Tensor(tensor) => write!(f, "tensor<{}>", shaped(tensor)),
            Type::Vector(vector) => write!(f, "vector<{}>", shaped(vector)),
            Type::UnrankedTensor(element) => write!(f, "tensor<*x{}>", inner(*element)),
            Type::Function { inputs, results } => {
                write!(f, "({}) -> ({})", list(inputs), list(results))
            }
            Type::Sharding => f.write_str("!shard.sharding"),
            Type::TosaShape(rank) => write!(f, "!tosa.shape<{rank}>"),
            Type::Opaque(text) => f.write_str(text),
        }
    }
}

pub(super) fn show_list(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
