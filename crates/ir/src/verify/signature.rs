//! The checks that read only an op's kind, attributes and types.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::forms::{Class, Need, form};
use super::site::{Check, Site, ensure};
use super::types::{Shown, check_limits};
use super::{arith, control, linalg, shard, tensor, tosa};
use crate::{Attr, Family, Table, Type, TypeId};

/// Remembers which signatures have passed.
#[derive(Default)]
pub(super) struct Signatures {
    passed: FxHashSet<[u64; 4]>,
}

impl Signatures {
    #[inline]
    pub(super) fn check(&mut self, site: Site) -> Check {
        let Some(key) = packed(site) else { return check(site) };
        if !self.passed.contains(&key) {
            check(site)?;
            self.passed.insert(key);
        }
        Ok(())
    }
}

/// The signature in four words, if it has at most six types.
#[inline]
fn packed(site: Site) -> Option<[u64; 4]> {
    let op = &site.body[site.op];
    let (operands, results) = (site.operands(), site.body.results(site.op));
    let regions = site.body.regions(site.op).len();
    if operands.len() + results.len() > 6 || regions > 0xFF {
        return None;
    }
    let counts = regions << 8 | operands.len() << 4 | results.len();
    let mut key = [u64::from(op.attrs.0) << 32 | (op.kind as u64) << 16 | counts as u64, 0, 0, 0];
    for (index, value) in operands.iter().copied().chain(results).enumerate() {
        key[1 + index / 2] |= u64::from(site.body.ty(value).0) << (index % 2 * 32);
    }
    Some(key)
}

fn check(site: Site) -> Check {
    let (table, kind) = (site.table(), site.kind());
    let operands: SmallVec<[TypeId; 8]> = site.types(site.operands()).collect();
    let results: SmallVec<[TypeId; 4]> = site.result_types().collect();
    operands.iter().chain(&results).try_for_each(|&ty| check_limits(table, ty))?;
    let Some(form) = form(kind) else { return Ok(()) };
    check_list(table, "operand", form.operands, &operands)?;
    check_list(table, "result", form.results, &results)?;
    let regions = site.body.regions(site.op).len();
    let expected = form.regions.unwrap_or(regions);
    ensure!(regions == expected, "needs {expected} regions, but has {regions}");
    form.attrs.iter().try_for_each(|&need| check_attr(site, need))?;
    match kind.name().split('.').next() {
        _ if kind.family() == Family::Control => control::signature(site),
        Some("arith" | "math" | "index" | "affine") => arith::signature(site),
        Some("tensor") => tensor::signature(site),
        Some("linalg") => linalg::signature(site),
        Some("tosa") => tosa::signature(site),
        Some("shard") => shard::signature(site),
        _ => control::signature(site),
    }
}

/// `types` fit one of `patterns`, in the notation of [`Form`](super::forms::Form).
fn check_list(table: &Table, noun: &str, patterns: &str, types: &[TypeId]) -> Check {
    let mut mismatch = None;
    for pattern in patterns.split('|') {
        let Some(letters) = letters(pattern, types.len()) else { continue };
        let mut entries = letters.zip(types).enumerate();
        let Some((index, (letter, &ty))) =
            entries.find(|&(_, (letter, &ty))| !type_class(table, letter, ty).0)
        else {
            return Ok(());
        };
        let wanted = type_class(table, letter, ty).1;
        mismatch = Some(format!("needs {wanted} as {noun} {index}, but has {}", Shown(table, ty)));
    }
    Err(mismatch.unwrap_or_else(|| {
        let count = |pattern: &str| match pattern.contains('*') {
            true => format!("at least {}", pattern.len() - 2),
            false => pattern.len().to_string(),
        };
        let counts: std::collections::BTreeSet<_> = patterns.split('|').map(count).collect();
        let counts = Vec::from_iter(counts).join(" or ");
        format!("has {} {noun}s, but needs {counts}", types.len())
    }))
}

/// The letter of each of `count` entries, if the pattern allows that many.
fn letters(pattern: &str, count: usize) -> Option<impl Iterator<Item = u8>> {
    let bytes = pattern.as_bytes();
    let (head, repeated, tail) = match pattern.find('*') {
        Some(star) => (&bytes[..star - 1], Some(bytes[star - 1]), &bytes[star + 1..]),
        None => (bytes, None, &bytes[..0]),
    };
    let repeats = count.checked_sub(head.len() + tail.len())?;
    let middle = std::iter::repeat_n(repeated.or((repeats == 0).then_some(b'_'))?, repeats);
    Some(head.iter().copied().chain(middle).chain(tail.iter().copied()))
}

/// Whether `ty` is of the class `letter`, and the name of that class.
fn type_class(table: &Table, letter: u8, ty: TypeId) -> (bool, &'static str) {
    const RANKS: [&str; 5] = [
        "a tensor of rank 1",
        "a tensor of rank 2",
        "a tensor of rank 3",
        "a tensor of rank 4",
        "a tensor of rank 5",
    ];
    let rank = table.tensor(ty).map(|tensor| tensor.shape.len());
    let is_unranked = matches!(table[ty], Type::UnrankedTensor(_));
    match letter {
        b'i' => (ty == TypeId::INDEX, "an index"),
        b'b' => (ty == TypeId::BOOL, "an i1"),
        b'l' => (table[ty] == Type::Scalar(crate::Scalar::Int(64)), "an i64"),
        b's' => (ty == TypeId::SHARDING, "a sharding"),
        b'p' => (matches!(table[ty], Type::TosaShape(_)), "a `!tosa.shape`"),
        b't' => (rank.is_some() || is_unranked, "a tensor"),
        b'r' => (rank.is_some(), "a ranked tensor"),
        b'n' => (rank > Some(0), "a tensor of rank 1 or more"),
        b'm' => (table.rank(ty).is_some(), "a ranked tensor or a memref"),
        b'1'..=b'5' => {
            let wanted = usize::from(letter - b'0');
            (rank == Some(wanted) || is_unranked, RANKS[wanted - 1])
        }
        _ => (true, "a value"),
    }
}

fn check_attr(site: Site, need: Need) -> Check {
    let (Need::Must(key, class) | Need::May(key, class)) = need;
    let name = site.key_name(key).trim_start_matches('\0');
    let Some(attr) = site.body.attr(site.op, key) else {
        ensure!(matches!(need, Need::May(..)), "needs the attribute `{name}`");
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
    };
    ensure!(fits, "needs `{name}` to be {wanted}");
    Ok(())
}
