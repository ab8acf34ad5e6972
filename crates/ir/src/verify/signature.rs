//! The checks that read only an op's kind, attributes and types.

use std::collections::BTreeSet;

use super::shown::Shown;
use super::site::{Check, Site, ensure};
use super::types::check_limits;
use super::{arith, control, linalg, linalg_ext, sdy, shard, stablehlo, tensor, tosa};
use crate::op::{Class, Need};
use crate::{Attr, Body, Family, Scalar, Table, Type, TypeId};

/// Remembers which types have passed.
pub(super) struct Signatures {
    /// Whether each type is known to be within the limits.
    is_within_limits: Vec<bool>,
}

impl Signatures {
    pub(super) fn for_body(body: &Body) -> Signatures {
        Signatures { is_within_limits: vec![false; body.table().type_count()] }
    }

    pub(super) fn check(&mut self, site: Site) -> Check {
        for value in site.operands().iter().copied().chain(site.body.results(site.op)) {
            let ty = site.body.ty(value);
            if !self.is_within_limits[ty.index()] {
                check_limits(site.table(), ty)?;
                self.is_within_limits[ty.index()] = true;
            }
        }
        check(site)
    }
}

fn check(site: Site) -> Check {
    let (table, kind) = (site.table(), site.kind());
    let form = kind.declaration();
    check_list(table, "operand", form.operands, site.types(site.operands()))?;
    check_list(table, "result", form.results, site.result_types())?;
    let regions = site.body.regions(site.op).len();
    let expected = form.regions.unwrap_or(regions);
    ensure!(regions == expected, "needs {expected} regions, but has {regions}");
    form.attrs.iter().try_for_each(|&need| check_attr(site, need))?;
    sdy::annotations(site)?;
    match kind.dialect() {
        "stablehlo" | "chlo" | "check" => stablehlo::signature(site),
        "sdy" => sdy::signature(site),
        _ if kind.family() == Family::Control => control::signature(site),
        "linalg" => linalg::signature(site),
        "tm_tensor" | "iree_linalg_ext" => linalg_ext::signature(site),
        "tensor" => tensor::signature(site),
        "tosa" => tosa::signature(site),
        "shard" => shard::signature(site),
        "arith" | "math" | "index" | "affine" => arith::signature(site),
        _ => control::signature(site),
    }
}

/// `types` fit one of `patterns`, in the notation of [`Declaration`](crate::Declaration).
#[inline]
fn check_list(
    table: &Table,
    noun: &str,
    patterns: &str,
    types: impl ExactSizeIterator<Item = TypeId> + Clone,
) -> Check {
    if patterns == "_*" {
        return Ok(());
    }
    let mut mismatch = None;
    for pattern in patterns.as_bytes().split(|&byte| byte == b'|') {
        let Some(letter) = letters(pattern, types.len()) else { continue };
        let misfits = |&(index, ty): &(usize, TypeId)| !is_of_class(table, letter(index), ty);
        let Some((index, ty)) = types.clone().enumerate().find(misfits) else { return Ok(()) };
        mismatch = Some((letter(index), index, ty));
    }
    Err(match mismatch {
        Some((letter, index, ty)) => {
            format!("needs {} as {noun} {index}, but has {}", class_name(letter), Shown(table, ty))
        }
        None => format!("has {} {noun}s, but needs {}", types.len(), allowed_counts(patterns)),
    })
}

#[cold]
fn allowed_counts(patterns: &str) -> String {
    let count = |pattern: &str| match pattern.contains('*') {
        true => format!("at least {}", pattern.len() - 2),
        false => pattern.len().to_string(),
    };
    Vec::from_iter(patterns.split('|').map(count).collect::<BTreeSet<_>>()).join(" or ")
}

/// The letter for each of `count` entries, if the pattern allows that many.
#[inline]
fn letters(pattern: &[u8], count: usize) -> Option<impl Fn(usize) -> u8> {
    let (head, tail) = match pattern.iter().position(|&byte| byte == b'*') {
        Some(star) if count + 2 >= pattern.len() => (star - 1, pattern.len() - star - 1),
        None if count == pattern.len() => (count, 0),
        _ => return None,
    };
    Some(move |index: usize| match count - index {
        left if left <= tail => pattern[pattern.len() - left],
        _ => pattern[index.min(head)],
    })
}

#[inline]
fn is_of_class(table: &Table, letter: u8, ty: TypeId) -> bool {
    letter == b'_'
        || match (letter, &table[ty]) {
            (b'i', _) => ty == TypeId::INDEX,
            (b'b', _) => ty == TypeId::BOOL,
            (b's', _) => ty == TypeId::SHARDING,
            (b'l', Type::Scalar(Scalar::Int(64))) | (b'p', Type::TosaShape(_)) => true,
            (b't' | b'r' | b'm', Type::Tensor(_)) => true,
            (b't' | b'0'..=b'5', Type::UnrankedTensor(_)) => true,
            (b'n', Type::Tensor(tensor)) => !tensor.shape.is_empty(),
            (b'0'..=b'5', Type::Tensor(tensor)) => tensor.shape.len() == usize::from(letter - b'0'),
            (b'm', _) => table.rank(ty).is_some(),
            _ => false,
        }
}

fn class_name(letter: u8) -> String {
    match letter {
        b'i' => "an index",
        b'b' => "an i1",
        b'l' => "an i64",
        b's' => "a sharding",
        b'p' => "a `!tosa.shape`",
        b't' => "a tensor",
        b'r' => "a ranked tensor",
        b'n' => "a tensor of rank 1 or more",
        b'm' => "a ranked tensor or a memref",
        rank => return format!("a tensor of rank {}", char::from(rank)),
    }
    .to_owned()
}

fn check_attr(site: Site, need: Need) -> Check {
    let (Need::Must(key, class) | Need::May(key, class)) = need;
    let name = || site.key_name(key).trim_start_matches('\0');
    let Some(attr) = site.body.attr(site.op, key) else {
        ensure!(matches!(need, Need::May(..)), "needs the attribute `{}`", name());
        return Ok(());
    };
    let is_integers = matches!(attr, Attr::Array(ty, _) if !ty.is_float());
    let (fits, wanted) = match class {
        Class::Any => (true, "anything"),
        Class::Integer => (site.body.int_attr(site.op, key).is_some(), "an integer"),
        Class::Text => (matches!(attr, Attr::String(_)), "a string"),
        Class::Symbol => (matches!(attr, Attr::Symbol(_)), "a plain symbol, such as `@name`"),
        Class::Integers => (is_integers, "an array of integers"),
        Class::Bounded(length, least) => {
            site.array_length(key, length)?;
            let is_within = |entry: &i64| (least..=i32::MAX.into()).contains(entry);
            (is_integers && site.array(key).iter().all(is_within), "within its range")
        }
        Class::List => (matches!(attr, Attr::List(_)), "a list"),
        Class::Map => (matches!(attr, Attr::Map(_)), "an affine map"),
        Class::TypeAttr => (matches!(attr, Attr::Type(_)), "a type"),
        Class::AxisLists => (matches!(attr, Attr::AxisLists(_)), "a list of lists of axes"),
        Class::Reduction => (matches!(attr, Attr::Reduction(_)), "a reduction kind"),
        Class::Case(cases) => {
            let is_known = matches!(attr, Attr::Enum { case, .. } if cases.contains(&&**case));
            ensure!(is_known, "needs `{}` to be one of {}", name(), cases.join(", "));
            return Ok(());
        }
        Class::Only(fits, wanted) => (fits(attr), wanted),
    };
    ensure!(fits, "needs `{}` to be {wanted}", name());
    Ok(())
}
