//! One op under inspection, and the vocabulary of checks.

use crate::{BlockId, Body, DYNAMIC, Key, OpId, OpKind, Problem, Table, TypeId, ValueId};

use super::shown::{Shown, show_list, show_size};

/// The cause of a failed check. It continues a sentence that starts with the op's name.
pub(super) type Check<T = ()> = Result<T, String>;

/// Fails the check with a formatted cause unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($cause:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($cause)*));
        }
    };
}
pub(super) use ensure;

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) body: &'a Body,
    pub(super) op: OpId,
}

impl<'a> Site<'a> {
    pub(super) fn problem(self, check: Check) -> Option<Problem> {
        let cause = check.err()?;
        Some(Problem::error(self.op, format!("`{}` {cause}", self.body.op_name(self.op))))
    }

    pub(super) fn kind(self) -> OpKind {
        self.body.kind(self.op)
    }

    pub(super) fn table(self) -> &'a Table {
        self.body.table()
    }

    pub(super) fn operands(self) -> &'a [ValueId] {
        self.body.operands(self.op)
    }

    pub(super) fn operand(self, index: usize) -> ValueId {
        self.operands()[index]
    }

    pub(super) fn result(self) -> ValueId {
        self.body.result(self.op)
    }

    pub(super) fn result_count(self) -> usize {
        self.body.results(self.op).len()
    }

    pub(super) fn result_types(self) -> impl ExactSizeIterator<Item = TypeId> + Clone {
        self.body.results(self.op).map(move |result| self.body.ty(result))
    }

    pub(super) fn types(self, values: &[ValueId]) -> impl ExactSizeIterator<Item = TypeId> + Clone {
        values.iter().map(move |&value| self.body.ty(value))
    }

    pub(super) fn shape(self, value: ValueId) -> &'a [i64] {
        self.body.shape(value)
    }

    pub(super) fn element(self, value: ValueId) -> TypeId {
        self.table().element(self.body.ty(value))
    }

    pub(super) fn has(self, key: Key) -> bool {
        self.body.attr_id(self.op, key).is_some()
    }

    pub(super) fn array(self, key: Key) -> &'a [i64] {
        self.body.array_attr(self.op, key)
    }

    pub(super) fn key_name(self, key: Key) -> &'a str {
        self.table().key_name(key)
    }

    pub(super) fn show(self, value: ValueId) -> Shown<'a> {
        Shown(self.table(), self.body.ty(value))
    }

    /// The integer attribute under `key`, which must be one of `rank` dimensions.
    pub(super) fn dimension(self, key: Key, rank: usize) -> Check<usize> {
        let (name, dim) = (self.key_name(key), self.body.int_attr(self.op, key).unwrap_or(-1));
        ensure!((0..rank as i64).contains(&dim), "has `{name} = {dim}`, but the rank is {rank}");
        Ok(dim as usize)
    }

    /// The array under `key` lists dimensions below `rank`, each at most once.
    pub(super) fn distinct_dimensions(self, key: Key, rank: usize) -> Check {
        let dims = self.array(key);
        ensure!(
            dims.iter().all(|dim| (0..rank as i64).contains(dim)) && repeated(dims).is_none(),
            "needs distinct dimensions below {rank} in `{}`",
            self.key_name(key)
        );
        Ok(())
    }

    pub(super) fn array_length(self, key: Key, expected: usize) -> Check {
        let (name, found) = (self.key_name(key), self.array(key).len());
        ensure!(found == expected, "needs {expected} entries in `{name}`, but has {found}");
        Ok(())
    }

    /// `values` fill the dynamic places of the array under `key`.
    pub(super) fn dynamic_entries(self, key: Key, values: &[ValueId]) -> Check {
        let (places, found) = (dynamic_count(self.array(key)), values.len());
        let name = self.key_name(key);
        ensure!(places == found, "has {places} dynamic entries in `{name}`, but {found} values");
        Ok(())
    }

    /// `operandSegmentSizes` divides the operands into `N` groups.
    pub(super) fn groups<const N: usize>(self) -> Check<[&'a [ValueId]; N]> {
        let (sizes, mut rest) = (self.array(Key::OPERAND_SEGMENT_SIZES), self.operands());
        let mut groups = [&rest[..0]; N];
        let take = |(group, &size): (&mut &'a [ValueId], &i64)| {
            rest.split_off(..usize::try_from(size).ok()?).map(|taken| *group = taken)
        };
        let fits = sizes.len() == N && groups.iter_mut().zip(sizes).try_for_each(take).is_some();
        ensure!(
            fits && rest.is_empty(),
            "needs an `operandSegmentSizes` that divides its operands into {N} groups"
        );
        Ok(groups)
    }

    pub(super) fn same_type(self, a: ValueId, b: ValueId) -> Check {
        self.agree(self.body.ty(a) == self.body.ty(b), "type", a, b)
    }

    pub(super) fn same_element(self, a: ValueId, b: ValueId) -> Check {
        self.agree(self.element(a) == self.element(b), "element type", a, b)
    }

    /// The shapes may be equal at run time. An unranked tensor fits any.
    pub(super) fn compatible_shapes(self, a: ValueId, b: ValueId) -> Check {
        let shaped = |value| self.table().shaped(self.body.ty(value));
        let fits = shaped(a).zip(shaped(b)).is_none_or(|(a, b)| shapes_fit(&a.shape, &b.shape));
        self.agree(fits, "shape", a, b)
    }

    fn agree(self, agrees: bool, what: &str, a: ValueId, b: ValueId) -> Check {
        ensure!(agrees, "needs one {what}, but has {} and {}", self.show(a), self.show(b));
        Ok(())
    }

    /// The result may have the shape `expected` at run time.
    pub(super) fn result_shape(self, expected: &[i64]) -> Check {
        let result = self.result();
        ensure!(
            self.body.tensor(result).is_none_or(|tensor| shapes_fit(&tensor.shape, expected)),
            "gives the shape [{}], but its result is {}",
            show_list(expected.iter().map(|&size| show_size(size))),
            self.show(result)
        );
        Ok(())
    }

    /// Two lists of types are equal. `what` names the first.
    pub(super) fn expect_types(
        self,
        what: &str,
        found: impl Iterator<Item = TypeId> + Clone,
        expected: impl Iterator<Item = TypeId> + Clone,
    ) -> Check {
        let shown = |ty| Shown(self.table(), ty);
        ensure!(
            found.clone().eq(expected.clone()),
            "needs ({}) as {what}, but has ({})",
            show_list(expected.map(shown)),
            show_list(found.map(shown))
        );
        Ok(())
    }
}

pub(super) fn single_block(site: Site, region: usize) -> Check<BlockId> {
    match *site.body.blocks(site.body.regions(site.op)[region]) {
        [block] => Ok(block),
        _ => Err(format!("needs exactly one block in region {region}")),
    }
}

/// The operands of the last op of `block`, which must be of `kind`.
pub(super) fn terminated(site: Site<'_>, block: BlockId, kind: OpKind) -> Check<&[ValueId]> {
    let last = site.body.ops(block).last().filter(|&&last| site.body.kind(last) == kind);
    let last = last.ok_or_else(|| format!("needs a region that ends in `{}`", kind.name()))?;
    Ok(site.body.operands(*last))
}

pub(super) fn sizes_fit(a: i64, b: i64) -> bool {
    a == b || a == DYNAMIC || b == DYNAMIC
}

pub(super) fn shapes_fit(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| sizes_fit(a, b))
}

pub(super) fn dynamic_count(sizes: &[i64]) -> usize {
    sizes.iter().filter(|&&size| size == DYNAMIC).count()
}

/// The product, which is dynamic if a factor is.
pub(super) fn product(sizes: impl IntoIterator<Item = i64>) -> i64 {
    combine(sizes, 1, i64::saturating_mul)
}

/// The sum, which is dynamic if a term is.
pub(super) fn sum(sizes: impl IntoIterator<Item = i64>) -> i64 {
    combine(sizes, 0, i64::saturating_add)
}

fn combine(sizes: impl IntoIterator<Item = i64>, first: i64, step: fn(i64, i64) -> i64) -> i64 {
    let next = |total, size| (size != DYNAMIC).then(|| step(total, size).max(DYNAMIC + 1));
    sizes.into_iter().try_fold(first, next).unwrap_or(DYNAMIC)
}

/// A number that occurs twice.
pub(super) fn repeated(numbers: &[i64]) -> Option<i64> {
    let mut sorted = crate::Shape::from_slice(numbers);
    sorted.sort_unstable();
    sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
