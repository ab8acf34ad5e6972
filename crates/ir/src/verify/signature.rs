//! The checks that read only an op's kind, attributes and types.

use rustc_hash::FxHashSet;

use super::forms::{Class, Need, form};
use super::site::{Check, Site, ensure};
use super::types::{Shown, check_limits};
use super::{arith, control, linalg, shard, tensor, tosa};
use crate::{Attr, Body, Family, SignatureKey, Table, Type, TypeId};

/// Remembers which types and signatures have passed.
pub(super) struct Signatures {
    /// Only of ops with regions. Any other that repeats a signature is known as a twin.
    passed: FxHashSet<SignatureKey>,
    /// Whether each type is known to be within the limits.
    is_within_limits: Vec<bool>,
}

impl Signatures {
    pub(super) fn for_body(body: &Body) -> Signatures {
        let is_within_limits = vec![false; body.table().type_count()];
        Signatures { passed: FxHashSet::default(), is_within_limits }
    }

    #[inline]
    pub(super) fn check(&mut self, site: Site) -> Check {
        if site.body.regions(site.op).is_empty() {
            return self.check_new(site);
        }
        let key = site.body.signature_key(site.op);
        if !key.is_some_and(|key| self.passed.contains(&key)) {
            self.check_new(site)?;
            self.passed.extend(key);
        }
        Ok(())
    }

    fn check_new(&mut self, site: Site) -> Check {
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
    let Some(form) = form(kind) else { return Ok(()) };
    check_list(table, "operand", form.operands, site.types(site.operands()))?;
    check_list(table, "result", form.results, site.result_types())?;
    let regions = site.body.regions(site.op).len();
    let expected = form.regions.unwrap_or(regions);
    ensure!(regions == expected, "needs {expected} regions, but has {regions}");
    form.attrs.iter().try_for_each(|&need| check_attr(site, need))?;
    let is_of = |dialect: &str| kind.name().starts_with(dialect);
    match kind.family() {
        Family::Control => control::signature(site),
        _ if is_of("linalg.") => linalg::signature(site),
        _ if is_of("tensor.") => tensor::signature(site),
        _ if is_of("tosa.") => tosa::signature(site),
        _ if is_of("shard.") => shard::signature(site),
        _ if ["arith.", "math.", "index.", "affine."].into_iter().any(is_of) => {
            arith::signature(site)
        }
        _ => control::signature(site),
    }
}

/// `types` fit one of `patterns`, in the notation of [`Form`](super::forms::Form).
#[inline]
fn check_list(
    table: &Table,
    noun: &str,
    patterns: &str,
    types: impl ExactSizeIterator<Item = TypeId> + Clone,
) -> Check {
    // Most forms leave every type to the checks of their dialect.
    if patterns == "_*" {
        return Ok(());
    }
    let mut mismatch = None;
    for pattern in patterns.as_bytes().split(|&byte| byte == b'|') {
        let Some(letters) = letters(pattern, types.len()) else { continue };
        let mut entries = letters.zip(types.clone()).enumerate();
        let Some((index, (letter, ty))) =
            entries.find(|&(_, (letter, ty))| !type_class(table, letter, ty).0)
        else {
            return Ok(());
        };
        let wanted = type_class(table, letter, ty).1;
        mismatch = Some((wanted, index, ty));
    }
    let explain = |(wanted, index, ty)| {
        format!("needs {wanted} as {noun} {index}, but has {}", Shown(table, ty))
    };
    Err(mismatch.map(explain).unwrap_or_else(|| {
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
fn letters(bytes: &[u8], count: usize) -> Option<impl Iterator<Item = u8>> {
    let (head, repeated, tail) = match bytes.iter().position(|&byte| byte == b'*') {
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
    if letter == b'_' {
        return (true, "a value");
    }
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
    };
    ensure!(fits, "needs `{}` to be {wanted}", name());
    Ok(())
}
