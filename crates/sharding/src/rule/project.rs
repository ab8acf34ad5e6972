//! From an option to the layouts of its ports.

use shardwright_ir::DYNAMIC;
use smallvec::SmallVec;

use super::{Access, Factor, FactorKind, Port, Role, Rule, ShardingOption};
use crate::{Axis, Dim, EVEN, Layout, LayoutId, Layouts, Partial, Pieces, Split, Splits, Tiling};

impl Rule {
    /// The layout of every port under `option`, or `None` if the op cannot be split that way.
    pub fn layouts(&self, option: &ShardingOption) -> Option<SmallVec<[Layout; 4]>> {
        (0..self.ports.len())
            .map(|port| self.layout(option, port).filter(|_| self.allows(option)))
            .collect()
    }

    /// The same, as ids in `layouts`. Ports that are alike are worked out once.
    pub fn layout_ids(
        &self,
        option: &ShardingOption,
        layouts: &mut Layouts,
    ) -> Option<SmallVec<[LayoutId; 4]>> {
        let mut ids = match self.ports.len() {
            count @ ..=4 => SmallVec::from_buf_and_len([LayoutId::WHOLE; 4], count),
            count => SmallVec::from_elem(LayoutId::WHOLE, count),
        };
        if self.manual.is_some() {
            return Some(
                self.layouts(option)?.iter().map(|layout| layouts.intern(layout)).collect(),
            );
        }
        if option.is_whole() {
            return Some(ids);
        }
        self.allows(option).then_some(())?;
        let is_finished = option.passing.is_none() && self.reduced_axes(option).next().is_none();
        let (slots, mut layout) = (&mut ids[..], Layout::default());
        for (index, port) in self.ports.iter().enumerate() {
            if let Some(earlier) = port.alike.filter(|_| is_finished) {
                slots[index] = slots[usize::from(earlier)];
                continue;
            }
            layout.splits.clear();
            if !layout.tilings.is_empty() {
                layout.tilings.clear();
            }
            if !is_finished {
                layout.partial = self.partial(option, index)?;
            }
            self.split(option, port, &mut layout)?;
            slots[index] = layouts.intern(&layout);
        }
        Some(ids)
    }

    #[inline]
    fn allows(&self, option: &ShardingOption) -> bool {
        option.splits.by_place().all(|splits| self.factor_allows(splits))
            && option.pieces().is_none_or(|pieces| self.allows_pieces(pieces))
    }

    /// The layout of one port under `option`.
    pub fn layout(&self, option: &ShardingOption, port: usize) -> Option<Layout> {
        let mut layout = Layout { partial: self.partial(option, port)?, ..Layout::default() };
        self.split(option, &self.ports[port], &mut layout)?;
        if let Some(manual) = self.manual.as_ref().filter(|manual| manual.port == port) {
            manual.layout.splits.iter().for_each(|&split| layout.splits.insert(split));
            layout.partial.clone_from(&manual.layout.partial);
        }
        Some(layout)
    }

    /// Gives `layout` the splits and the tilings of `port`.
    #[inline(always)]
    fn split(&self, option: &ShardingOption, port: &Port, layout: &mut Layout) -> Option<()> {
        let splits = &option.splits[..];
        if !splits.is_empty() && (!self.is_plain || !option.tilings.is_empty()) {
            return self.project_all(option, port, layout);
        }
        for (dim, access) in port.dims.iter().enumerate() {
            let &Access::Factor(factor) = access else { continue };
            for split in splits {
                if split.place == factor {
                    layout.splits.insert(split.on(Dim::new(dim)));
                }
            }
        }
        Some(())
    }

    #[inline(never)]
    fn project_all(&self, option: &ShardingOption, port: &Port, layout: &mut Layout) -> Option<()> {
        for (dim, &access) in port.dims.iter().enumerate() {
            if let Access::Row { sum, position, .. } = access {
                [sum, position]
                    .iter()
                    .any(|&factor| option.splits.of(factor).is_empty())
                    .then_some(())?;
            }
            let access = access.under(option);
            let Some(factor) = access.factor() else { continue };
            let (splits, tiling) = (option.splits.of(factor), option.tiling(factor));
            if !splits.is_empty() {
                self.project(splits, tiling, port, Dim::new(dim), access, layout)?;
            } else if !matches!(access, Access::Digit { major: false, .. }) {
                layout.tilings.extend(tiling.map(|piece| (Dim::new(dim), piece.clone())));
            }
        }
        let pairs = layout.tilings.iter().filter(|it| matches!(it.1, Tiling::Pieces { .. }));
        (pairs.count() <= 1).then_some(())
    }

    /// Whether the op can run with `splits`, all of one factor, whatever its other factors have.
    pub(super) fn admits(&self, splits: &[Split<Factor>]) -> bool {
        let projects = |port: &Port, (dim, &access): (usize, &Access)| match access {
            _ if access.factor() != Some(splits[0].place) => true,
            Access::Factor(factor) | Access::Row { sum: factor, .. }
                if self.size(factor) == self.shape(port)[dim] =>
            {
                true
            }
            _ => self
                .project(splits, None, port, Dim::new(dim), access, &mut Layout::default())
                .is_some(),
        };
        let suits = |port: &Port| port.dims.iter().enumerate().all(|dim| projects(port, dim));
        self.factor_allows(splits) && (self.is_plain || self.ports.iter().all(suits))
    }

    #[inline(always)]
    pub(super) fn factor_allows(&self, splits: &[Split<Factor>]) -> bool {
        let (factor, size) = (&self.factors[splits[0].place.index()], self.size(splits[0].place));
        factor.kind != FactorKind::Fixed
            && Split::fit(splits, size)
            && !(factor.exact && Split::pad(splits, size))
            && (!factor.contiguous || Split::are_contiguous(splits, size))
            && (factor.unit == 1 || splits[splits.len() - 1].block % factor.unit == 0)
            && self.manual.as_ref().is_none_or(|it| {
                splits.iter().all(|split| it.axes.iter().all(|axis| !axis.overlaps(split.axis)))
            })
    }

    /// The outer `None` means that two different combiners meet.
    #[inline(always)]
    fn partial(&self, option: &ShardingOption, index: usize) -> Option<Option<Partial>> {
        let port = &self.ports[index];
        let is_result = index >= self.operand_count;
        let passing =
            option.passing.as_ref().filter(|passing| is_result || passing.way.includes(index));
        let passing = passing.map(|passing| &passing.partial);
        let reduced = self.reduced_axes(option);
        if !is_result && port.role != Role::Accumulator || reduced.clone().next().is_none() {
            return Some(passing.cloned());
        }
        match (port.combiner, passing) {
            (None, None) => Some(None),
            (Some(combiner), None) => Some(Partial::new(combiner, reduced)),
            (Some(combiner), Some(passing)) if passing.combiner == combiner => {
                Some(Partial::new(combiner, reduced.chain(passing.axes().iter().copied())))
            }
            (_, Some(_)) => None,
        }
    }

    fn project(
        &self,
        splits: &[Split<Factor>],
        tiling: Option<&Tiling>,
        port: &Port,
        dim: Dim,
        access: Access,
        layout: &mut Layout,
    ) -> Option<()> {
        let (factor_size, size) = (self.size(splits[0].place), self.shape(port)[dim.index()]);
        match access {
            Access::Whole | Access::Row { .. } => {}
            Access::Factor(_) if factor_size == size => {
                splits.iter().for_each(|split| layout.splits.insert(split.on(dim)));
                layout.tilings.extend(tiling.map(|tiling| (dim, tiling.clone())));
            }
            Access::Window { .. } | Access::Spaced { .. } | Access::Listed { .. } => {
                let is_static = size != DYNAMIC && splits[0].block != EVEN;
                (is_static && Split::are_contiguous(splits, factor_size)).then_some(())?;
                let block = splits[splits.len() - 1].block;
                let positions = match tiling {
                    None => (0, block, block),
                    Some(&Tiling::Window { start, step, len }) => (start, step, len),
                    Some(_) => return None,
                };
                layout.splits.insert_standard(dim, size, splits.iter().map(|split| split.axis));
                let standard = layout.shard_size(dim, size);
                let devices = Axis::group_size(splits.iter().map(|split| split.axis));
                let mut window = match access {
                    Access::Window { stride, offset, extent, .. } => {
                        window(positions, stride, offset, extent)?
                    }
                    Access::Listed { spans, .. } => {
                        self.spans[usize::from(spans)].windows(positions, devices, standard)?
                    }
                    Access::Spaced { stride, offset, extent, .. } => {
                        let read = (positions.0, positions.1, positions.2.checked_add(extent - 1)?);
                        spaced(read, stride, offset, devices)?
                    }
                    _ => return None,
                };
                if window != (Tiling::Window { start: 0, step: standard, len: standard }) {
                    // No result is a window.
                    self.results().iter().all(|it| !it.dims.contains(&access)).then_some(())?;
                    // Devices that compute only padding are sent nothing.
                    if let (Tiling::Window { start, step, .. }, None) = (&mut window, tiling)
                        && factor_size <= block
                    {
                        *step = size.checked_add(start.checked_abs()?)?;
                    }
                    layout.tilings.push((dim, window));
                }
            }
            _ if tiling.is_some() => return None,
            Access::Factor(_) => digit(splits, 1, true, (dim, size), &mut layout.splits)?,
            // That the whole range divides by a dynamic axis says nothing about a static digit.
            Access::Digit { major: true, .. }
                if size != DYNAMIC && Split::have_dynamic_axis(splits) =>
            {
                return None;
            }
            Access::Digit { stride, major, .. } => {
                let straddling = splits.iter().find_map(|it| self.straddled(port, it));
                let Some(pieces @ Pieces { groups, members, count, .. }) = straddling else {
                    return digit(splits, stride, major, (dim, size), &mut layout.splits);
                };
                let rest: SmallVec<[_; 2]> =
                    splits.iter().filter(|split| split.axis != pieces.axis).copied().collect();
                digit(&rest, stride, major, (dim, size), &mut layout.splits)?;
                let is_free = layout.splits.of(dim).is_empty();
                (is_free || dim != groups && Some(dim) != members).then_some(())?;
                if dim == groups {
                    Pieces { members: None, ..pieces }
                        .add_to(&mut layout.splits, &mut layout.tilings);
                } else if Some(dim) == members {
                    layout.tilings.push((dim, Tiling::Piece { count }));
                }
            }
        }
        Some(())
    }
}

/// The indices that are read by `len` positions from `start + p * step`.
fn window(
    (start, step, len): (i64, i64, i64),
    stride: i64,
    offset: i64,
    extent: i64,
) -> Option<Tiling> {
    let lowest = if stride > 0 { start } else { start.checked_add(len - 1)? };
    Some(Tiling::Window {
        start: lowest.checked_mul(stride)?.checked_add(offset)?,
        step: step.checked_mul(stride)?,
        len: (len - 1).checked_mul(stride.checked_abs()?)?.checked_add(extent)?,
    })
}

/// Windows with every `i` for which `stride * i + offset` is among the `len` positions from
/// `start + p * step`. Unless `stride` divides `step` they drift, and are longer to make up for it.
fn spaced(
    (start, step, len): (i64, i64, i64),
    stride: i64,
    offset: i64,
    devices: i64,
) -> Option<Tiling> {
    let own_step = step.checked_add((stride - 1) / 2)?.div_euclid(stride);
    let drift = step.checked_sub(own_step.checked_mul(stride)?)?.checked_mul(devices - 1)?;
    let first = start.checked_sub(offset)?;
    let lowest = first.checked_add(drift.min(0))?.checked_add(stride - 1)?.div_euclid(stride);
    let highest = first.checked_add(drift.max(0))?.checked_add(len - 1)?.div_euclid(stride);
    Some(Tiling::Window { start: lowest, step: own_step, len: (highest - lowest + 1).max(1) })
}

/// Adds the parts of `splits` that fall on one digit. An axis that spans two digits is cut.
fn digit(
    splits: &[Split<Factor>],
    stride: i64,
    major: bool,
    (dim, size): (Dim, i64),
    out: &mut Splits<Dim>,
) -> Option<()> {
    let (even, fixed) = splits.split_at(splits.partition_point(|split| split.block == EVEN));
    if major && !even.is_empty() {
        let axes = even.iter().map(|split| split.axis);
        (size == DYNAMIC || size % Axis::group_size(axes.clone()) == 0).then_some(())?;
        out.insert_standard(dim, size, axes);
    }
    if stride == DYNAMIC {
        // The fixed splits lie below a dynamic digit, which has checked them.
        return Some(());
    }
    for split in fixed {
        if stride % split.period() == 0 {
            continue;
        }
        // Nothing is known to divide a dynamic size, unless the other side's digits say so.
        (size != DYNAMIC || major).then_some(())?;
        let end = if major { None } else { Some(stride.checked_mul(size)?) };
        if end.is_some_and(|end| split.block % end == 0) {
            continue;
        }
        let low = split.block.max(stride);
        let high = end.map_or(split.period(), |end| end.min(split.period()));
        let nested = low < high && low % split.block == 0 && low % stride == 0 && high % low == 0;
        (nested && split.period() % high == 0 && end.is_none_or(|end| end % high == 0))
            .then_some(())?;
        let axis = split.axis.part((low / split.block) as u32, (high / low) as u32);
        out.insert(Split { place: dim, axis, block: low / stride });
    }
    Split::fit(out.of(dim), size).then_some(())
}
