//! Slices that are too short to pay for a call of `memcpy` or `memcmp`.

use smallvec::{Array, SmallVec};

/// A copy of `items`.
#[inline(always)]
pub fn copy_few<T: Copy, const N: usize>(items: &[T]) -> SmallVec<[T; N]>
where
    [T; N]: Array<Item = T>,
{
    match *items {
        [] => SmallVec::new(),
        [.., last] if items.len() <= N => {
            let buffer = std::array::from_fn(|index| items.get(index).copied().unwrap_or(last));
            SmallVec::from_buf_and_len(buffer, items.len())
        }
        _ => SmallVec::from_slice(items),
    }
}

/// Whether two slices are equal.
///
/// Prefer this to `==` where they are often empty. An empty slice may point to no memory, and the
/// masked loads of a `memcmp` for AVX-512 then take hundreds of cycles.
#[inline(always)]
pub(crate) fn same_few<T: PartialEq>(one: &[T], other: &[T]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one == other)
}

/// [`same_few`] for lists of lists.
#[inline]
pub(crate) fn same_lists(one: &[Box<[i64]>], other: &[Box<[i64]>]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same_few(one, other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_any_length_is_the_same_as_its_source_alone() {
        let items = [7, 1, 8, 2, 8];
        for len in 0..=items.len() {
            let copy = copy_few::<_, 3>(&items[..len]);
            assert_eq!((&copy[..], copy.spilled()), (&items[..len], len > 3));
            for (start, end) in (0..=items.len()).flat_map(|end| [(0, end), (end / 2, end)]) {
                assert_eq!(same_few(&copy, &items[start..end]), copy[..] == items[start..end]);
            }
        }
    }
}
