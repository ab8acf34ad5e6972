//! Indices that are known for each position of a factor, though no linear formula gives them.

use std::sync::Arc;

use crate::Tiling;

/// For each index of a factor, the least and the greatest index of a dimension that it reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spans(Arc<[[i64; 2]]>);

impl FromIterator<[i64; 2]> for Spans {
    fn from_iter<I: IntoIterator<Item = [i64; 2]>>(spans: I) -> Spans {
        Spans(spans.into_iter().collect())
    }
}

impl Spans {
    /// Whether each of `size` positions reads its own index.
    pub fn is_identity(&self, size: i64) -> bool {
        self.0.iter().copied().eq((0..size).map(|index| [index; 2]))
    }

    /// Whether a run of positions reads only a part of `size` indices, which moves steadily with it.
    pub fn is_local(&self, size: i64) -> bool {
        /// Into how many runs the positions are cut to tell.
        const RUNS: usize = 8;
        let block = self.0.len().div_ceil(RUNS) as i64;
        let windows = self.windows((0, block, block), RUNS as i64, 0);
        self.0.len() > 1
            && matches!(windows, Some(Tiling::Window { len, .. }) if len <= (size + 1) / 2)
    }

    /// Whether each position reads only its own share of `size` indices, whatever even parts both are cut in.
    pub fn is_proportional(&self, size: i64) -> bool {
        let (count, size) = (self.0.len() as i128, i128::from(size));
        (0..).zip(&*self.0).all(|(position, &[least, most])| {
            position * size < (i128::from(least) + 1) * count
                && i128::from(most) * count < (position + 1) * size
        })
    }

    /// The shortest windows with all that is read by `len` positions from `start + p * step`, for each of
    /// `devices`. They are the blocks of the size `standard`, if those will do.
    pub(super) fn windows(
        &self,
        (start, step, len): (i64, i64, i64),
        devices: i64,
        standard: i64,
    ) -> Option<Tiling> {
        let read_by = |device: i64| {
            let first = start.saturating_add(device.saturating_mul(step));
            let [first, end] = [first, first.saturating_add(len)]
                .map(|position| position.clamp(0, self.0.len() as i64) as usize);
            let hull = |a: [i64; 2], b: [i64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
            let span = self.0[first..end].iter().copied().reduce(hull)?;
            Some((i128::from(device), span.map(i128::from)))
        };
        let read = Vec::from_iter((0..devices).filter_map(read_by));
        let fitted = |step: i128| {
            let start = read.iter().map(|(device, span)| span[0] - device * step).min()?;
            let last = read.iter().map(|(device, span)| span[1] - device * step).max()?;
            Some((start, step, last + 1 - start))
        };
        let (own, (first, last)) = (fitted(standard.into())?, (read.first()?, read.last()?));
        if own.0 >= 0 && own.0 + own.2 <= own.1 {
            return Some(Tiling::Window { start: 0, step: standard, len: standard });
        }
        let slope = |side: usize| (last.1[side] - first.1[side]) / (last.0 - first.0).max(1);
        let steps = [0, 1].into_iter().flat_map(|side| [-1, 0, 1].map(|more| slope(side) + more));
        let (start, step, len) =
            [own].into_iter().chain(steps.filter_map(fitted)).min_by_key(|windows| windows.2)?;
        let [start, step, len] = [start, step, len].map(|it| i64::try_from(it).ok());
        Some(Tiling::Window { start: start?, step: step?, len: len? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(count: i64, index: impl Fn(i64) -> i64) -> Spans {
        (0..count).map(|position| [index(position); 2]).collect()
    }

    #[test]
    fn a_reflection_needs_halos_and_a_repetition_none() {
        let mirrored = spans(18, |it| 15 - (15 - (it - 1).abs()).abs());
        let halos = Tiling::Window { start: -1, step: 4, len: 6 };
        assert_eq!(mirrored.windows((0, 4, 6), 4, 4), Some(halos));
        let (repeated, blocks) =
            (spans(24, |it| it / 3), Tiling::Window { start: 0, step: 2, len: 2 });
        assert_eq!(repeated.windows((0, 6, 6), 4, 2), Some(blocks));
        assert!(repeated.is_proportional(8) && !mirrored.is_proportional(16));
        assert!(mirrored.is_local(16) && !spans(16, |it| it * 7 % 16).is_local(16));
    }
}
