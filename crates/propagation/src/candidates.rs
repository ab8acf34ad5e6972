//! The options that the layouts around an op suggest.

use shardwright_sharding::{Axis, Dim, Layout, Role, Rule, ShardingOption, Split};
use smallvec::SmallVec;

/// The most split dimensions around an op whose orders are tried.
const MOST_PROPOSALS: usize = 6;

/// How a choice is changed to suit a layout at one port.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Adapt {
    /// It keeps what it has, and adds what it can of the layout.
    Add,
    /// It gives up what it has on that port, and whatever else is in the way.
    Replace,
    /// Likewise, and it computes in the layout's windows if it can.
    ReplaceWithWindows,
}

/// Adds to the empty list `options` those that take as many of the `known` layouts of ports as go together.
pub(crate) fn combinations(
    rule: &Rule,
    known: &[(usize, &Layout)],
    options: &mut Vec<ShardingOption>,
) {
    let absorb_all = |option: &mut ShardingOption| {
        let mut has_all = true;
        for &(port, layout) in known {
            has_all &= rule.absorb(option, port, layout);
        }
        drop_windows(option);
        has_all
    };
    if !absorb_all(options.push_mut(ShardingOption::default())) {
        // Each pair of split dimensions gets to go first.
        let proposals = known.iter().flat_map(|&(port, layout)| {
            layout.splits.by_place().map(move |splits| (port, only(layout, splits)))
        });
        let proposals: Vec<(usize, Layout)> = proposals.take(MOST_PROPOSALS).collect();
        for first in &proposals {
            for second in &proposals {
                let mut option = ShardingOption::default();
                for (port, layout) in [first, second] {
                    rule.absorb(&mut option, *port, layout);
                }
                absorb_all(&mut option);
                if !options.contains(&option) {
                    options.push(option);
                }
            }
        }
    }
    for index in 0..options.len() {
        if rule.results().first().is_some_and(|result| result.combiner.is_none()) {
            options.extend(unreduced(rule, &options[index]));
        }
        for &(port, layout) in known {
            if let Some(partial) = &layout.partial
                && rule.ports[port].role != Role::Destination
            {
                let option = options[index].clone();
                options.extend(rule.passing(&option, port, partial));
            }
        }
    }
}

/// `option` without the splits of a reduction that the op finishes itself, if that takes whole results.
/// Gathering the operands may send less, and no wire would show it.
fn unreduced(rule: &Rule, option: &ShardingOption) -> Option<ShardingOption> {
    rule.reduced_axes(option).next()?;
    rule.spanned_dim(&rule.results()[0]).is_none().then_some(())?;
    let mut kept = ShardingOption::default();
    keep_rest(rule, &mut kept, option, |axis| rule.reduced_axes(option).any(|it| it == axis));
    Some(kept)
}

/// Adds to the empty list `options` those that are `current`, changed to suit `layout` at a port
/// where it `had` another.
pub(crate) fn adaptations(
    rule: &Rule,
    (current, had): (&ShardingOption, &Layout),
    (port, layout): (usize, &Layout),
    how: Adapt,
    options: &mut Vec<ShardingOption>,
) {
    let mut option = if how == Adapt::Add { current.clone() } else { ShardingOption::default() };
    rule.absorb(&mut option, port, layout);
    if how != Adapt::ReplaceWithWindows {
        drop_windows(&mut option);
    }
    if how == Adapt::Add {
        return options.push(option);
    }
    if let Some(partial) = &layout.partial {
        options.extend(rule.passing(&option, port, partial));
    }
    let on_port = |axis| is_on_port(had, axis);
    options.iter_mut().for_each(|passing| keep_rest(rule, passing, current, on_port));
    // A result or an accumulator can also be partial because the op's own reduction is split.
    keep_rest(rule, &mut option, current, |axis| on_port(axis) && !is_partial(layout, axis));
    options.push(option);
}

/// A bound on the number of devices that share the work under any of the [`adaptations`] that replace.
pub(crate) fn most_devices((current, had): (&ShardingOption, &Layout), layout: &Layout) -> f64 {
    let is_kept = |&axis: &Axis| !is_on_port(had, axis) || is_partial(layout, axis);
    let size = |axis: Axis| f64::from(axis.size);
    let kept: f64 = current.splits.axes().filter(is_kept).map(size).product();
    kept * layout.splits.axes().map(size).product::<f64>()
}

#[inline]
fn is_on_port(had: &Layout, axis: Axis) -> bool {
    had.splits.axes().any(|other| other.overlaps(axis)) || is_partial(had, axis)
}

#[inline]
fn is_partial(layout: &Layout, axis: Axis) -> bool {
    layout.partial_axes().iter().any(|other| other.overlaps(axis))
}

/// Adds to `option` what it can take of the splits of `old` whose axes are not `dropped`.
fn keep_rest(
    rule: &Rule,
    option: &mut ShardingOption,
    old: &ShardingOption,
    dropped: impl Fn(Axis) -> bool,
) {
    let pieces = old.pieces();
    if let Some(pieces) = pieces.filter(|pieces| !dropped(pieces.axis)) {
        rule.add_pieces(option, pieces);
    }
    for splits in
        old.splits.by_place().filter(|it| pieces.is_none_or(|of| of.groups != it[0].place))
    {
        let mut kept = SmallVec::<[_; 2]>::new();
        splits.iter().filter(|split| !dropped(split.axis)).for_each(|&split| kept.push(split));
        if !kept.is_empty() {
            rule.add_splits(option, &kept);
        }
    }
}

fn drop_windows(option: &mut ShardingOption) {
    if !option.tilings.is_empty() {
        option.tilings.retain(|(_, tiling)| !tiling.is_window());
    }
}

/// The part of `layout` that is `splits`, which are those of one dimension.
fn only(layout: &Layout, splits: &[Split<Dim>]) -> Layout {
    let mut kept = Layout::default();
    splits.iter().for_each(|&split| kept.splits.insert(split));
    if layout.pieces().is_some_and(|pieces| pieces.groups == splits[0].place) {
        kept.tilings.extend(layout.tilings.iter().filter(|it| it.1.is_of_pieces()).cloned());
    }
    kept
}
