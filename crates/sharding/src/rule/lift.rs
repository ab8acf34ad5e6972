//! From the layout of a port to an option.

use shardwright_ir::DYNAMIC;
use smallvec::SmallVec;

use super::{Access, Factor, Passing, Port, Rule, ShardingOption, Tilings};
use crate::{Axes, Axis, Dim, EVEN, Layout, Partial, Split, Splits, Tiling};

impl Rule {
    /// Adds to `option` as much as it can take of the splits that `layout` has on `port`.
    ///
    /// What `option` already has stays, so the order of calls decides conflicts. Returns whether it
    /// has them all now.
    pub fn absorb(&self, option: &mut ShardingOption, port: usize, layout: &Layout) -> bool {
        let inside = self.manual.as_ref().map(|manual| without(layout, &manual.axes));
        let (port, layout, mut has_all) =
            (&self.ports[port], inside.as_ref().unwrap_or(layout), true);
        let pieces = layout.pieces();
        for splits in layout.splits.by_place() {
            if let Some(pieces) = pieces.filter(|pieces| pieces.groups == splits[0].place) {
                has_all &= self.absorb_pieces(option, port, pieces);
                continue;
            }
            let is_done = matches!(splits, [split] if layout.tilings.is_empty() && self.absorb_unchanged(option, port, split));
            has_all &= is_done || self.absorb_dim(option, port, layout, splits);
        }
        has_all
    }

    /// The common case: `option` has `split` already, or can take it as it is. Returns whether it was that.
    #[inline]
    fn absorb_unchanged(
        &self,
        option: &mut ShardingOption,
        port: &Port,
        split: &Split<Dim>,
    ) -> bool {
        let (true, &Access::Factor(factor)) = (self.is_plain, &port.dims[split.place.index()])
        else {
            return false;
        };
        if self.size(factor) == DYNAMIC || !option.tilings.is_empty() {
            return false;
        }
        let split = split.on(factor);
        let is_in_way =
            |other: &&Split<Factor>| other.place == factor || other.axis.overlaps(split.axis);
        if let Some(other) = option.splits.iter().find(is_in_way) {
            return *other == split;
        }
        let fits = option.passing.is_none() && self.factor_allows(&[split]);
        if fits {
            option.splits.insert(split);
        }
        fits
    }

    /// Absorbs `splits`, which `layout` has on one dimension.
    #[inline(never)]
    fn absorb_dim(
        &self,
        option: &mut ShardingOption,
        port: &Port,
        layout: &Layout,
        splits: &[Split<Dim>],
    ) -> bool {
        let dim = splits[0].place;
        let (access, size) = (port.dims[dim.index()], self.shape(port)[dim.index()]);
        let Some(lifted) = self.lift(splits, access, size) else { return false };
        let factor = lifted[0].place;
        let was_free = option.splits.of(factor).is_empty();
        if option.splits.of(factor) == &lifted[..] {
            return true;
        }
        self.add_splits(option, &lifted);
        if let Some(tiling) = layout.tiling(dim)
            && was_free
            && matches!(access, Access::Factor(_))
            && option.splits.of(factor) == &lifted[..]
            && self.computes_in(tiling)
        {
            option.tilings.push((factor, tiling.clone()));
            option.tilings.sort_by_key(|entry| entry.0);
        }
        lifted.iter().all(|split| option.splits.contains(split))
    }

    /// The options that are `option` with `partial` flowing through `port`, on the axes that it leaves free.
    pub fn passing(
        &self,
        option: &ShardingOption,
        port: usize,
        partial: &Partial,
    ) -> impl Iterator<Item = ShardingOption> {
        let is_free = |&axis: &Axis| option.axes().all(|other| !other.overlaps(axis));
        let partial = if option.passing.is_some() || self.linear.is_empty() {
            None
        } else if partial.axes().iter().all(is_free) {
            Some(partial.clone())
        } else {
            Partial::new(
                partial.combiner,
                partial.axes().iter().flat_map(|&axis| free_parts(axis, option)),
            )
        };
        self.linear.iter().filter_map(move |&way| {
            let partial = partial.as_ref()?;
            let holds = way.combiner.is_none_or(|combiner| combiner == partial.combiner);
            (holds && (port >= self.operand_count || way.includes(port))).then(|| ShardingOption {
                passing: Some(Passing { partial: partial.clone(), way }),
                splits: option.splits.clone(),
                tilings: option.tilings.clone(),
            })
        })
    }

    fn computes_in(&self, tiling: &Tiling) -> bool {
        self.tilings == Tilings::Any || self.tilings == Tilings::Windows && tiling.is_window()
    }

    /// The splits of one dimension, as splits of the factor that it follows.
    pub(super) fn lift(
        &self,
        splits: &[Split<Dim>],
        access: Access,
        size: i64,
    ) -> Option<Splits<Factor>> {
        let factor = access.factor()?;
        let factor_size = self.size(factor);
        let axes = splits.iter().map(|split| split.axis);
        let (stride, major) = match access {
            Access::Digit { stride, major, .. } => (stride, major),
            _ => (1, true),
        };
        let mut lifted = Splits::default();
        let is_even = || Split::are_contiguous(splits, size) && !Split::pad(splits, size);
        if matches!(access, Access::Window { .. } | Access::Spaced { .. } | Access::Listed { .. })
            || factor_size == DYNAMIC && major && is_even()
        {
            lifted.insert_standard(factor, factor_size, axes);
            return Some(lifted);
        }
        let becomes_padded = (!major || factor_size == DYNAMIC) && Split::pad(splits, size);
        if stride == DYNAMIC || becomes_padded || !major && splits[0].block == EVEN {
            return None;
        }
        for split in splits {
            lifted.insert(Split { block: split.block.checked_mul(stride)?, ..split.on(factor) });
        }
        Some(lifted)
    }

    /// Adds `splits`, all of one factor, to `option`, or else what fits of each.
    pub fn add_splits(&self, option: &mut ShardingOption, splits: &[Split<Factor>]) {
        let is_free = |split: &Split<Factor>| option.axes().all(|axis| !axis.overlaps(split.axis));
        if splits.first().is_none_or(|first| option.tiling(first.place).is_some())
            || splits.iter().all(is_free) && self.try_add(option, splits)
        {
            return;
        }
        for &split in splits {
            for part in free_parts(split.axis, option) {
                let added =
                    major_parts(part).any(|part| self.try_add(option, &[split.restricted(part)]));
                if !added {
                    self.try_append(option, split.place, part);
                }
            }
        }
    }

    fn try_add(&self, option: &mut ShardingOption, splits: &[Split<Factor>]) -> bool {
        if option.splits.of(splits[0].place).is_empty() {
            let admitted = self.admits(splits);
            splits.iter().filter(|_| admitted).for_each(|&split| option.splits.insert(split));
            return admitted;
        }
        let mut extended = option.splits.clone();
        splits.iter().for_each(|&split| extended.insert(split));
        let admitted = self.admits(extended.of(splits[0].place));
        if admitted {
            option.splits = extended;
        }
        admitted
    }

    /// Cuts a factor that has no split yet in standard shards, when it cannot keep the operand's blocks.
    fn try_append(&self, option: &mut ShardingOption, factor: Factor, axis: Axis) {
        if option.splits.of(factor).is_empty() {
            let mut standard = Splits::default();
            standard.insert_standard(factor, self.size(factor), [axis].into_iter());
            self.try_add(option, &standard);
        }
    }
}

/// The splits of `layout` on other than `axes`.
#[cold]
fn without(layout: &Layout, axes: &[Axis]) -> Layout {
    let mut rest = Layout::default();
    for split in layout.splits.iter() {
        split
            .axis
            .without_all(axes)
            .into_iter()
            .for_each(|part| rest.splits.insert(split.restricted(part)));
    }
    rest
}

/// The parts of `axis` that `option` does not use.
fn free_parts(axis: Axis, option: &ShardingOption) -> Axes {
    match option.axes().find(|other| other.overlaps(axis)) {
        None => Axes::from_slice(&[axis]),
        Some(other) if other == axis => Axes::new(),
        Some(_) => axis.without_all(&option.axes().collect::<SmallVec<[Axis; 4]>>()),
    }
}

/// `axis`, and then ever smaller most significant parts of it.
fn major_parts(axis: Axis) -> impl Iterator<Item = Axis> {
    const LARGEST_DIVISOR: u32 = 64;
    let divisors =
        (1..axis.size.min(LARGEST_DIVISOR)).filter(|&below| axis.size.is_multiple_of(below));
    divisors
        .map(|below| axis.part(below, axis.size / below))
        .collect::<SmallVec<[Axis; 4]>>()
        .into_iter()
}
